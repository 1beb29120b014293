"""Suggesting subjects in the paper's steps: sample, extract, retrieve, re-rank."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import accumulate, chain

import numpy as np

from kgtool.errors import ModelError
from kgtool.formats.records.record import Record
from kgtool.formats.records.results import Result, Suggestion
from kgtool.models.protocol import LanguageModel, Sampling, fault_of
from kgtool.models.reply_cache import kept_replies
from kgtool.parallel import in_batches
from kgtool.subjects.analysis import title_and_abstract
from kgtool.subjects.llm import prompts
from kgtool.subjects.llm.fusion import Found, by_votes, merged, movable, reordered, terms_of
from kgtool.subjects.llm.options import ANSWER_TOKENS, RERANKINGS, LlmOptions
from kgtool.subjects.model import CANDIDATES, SubjectModel
from kgtool.subjects.sources.embeddings import EncodedLabels
from kgtool.subjects.vocabulary import Vocabulary
from kgtool.terms import folded

#: Being extracted counts as being named by this share of the samples.
_EXTRACTED_SHARE = 0.1
_TERMS_AT_ONCE, _LONGEST_TERM = 200, 200
_RERANKED_BYTES = 1200
_BYTES_A_TOKEN = 2

log = logging.getLogger(__name__)


class Pipeline:
    """Whatever the models write, it suggests only subjects that `retriever` allows, and each once."""

    def __init__(
        self,
        retriever: SubjectModel,
        vocabulary: Vocabulary,
        label_vectors: Callable[[], EncodedLabels],
        sampler: LanguageModel,
        assistant: LanguageModel,
        options: LlmOptions,
    ) -> None:
        """`vocabulary` numbers the subjects as `retriever` does."""
        self._retriever, self._vocabulary, self._label_vectors = retriever, vocabulary, label_vectors
        self._sampler, self._assistant, self._options = sampler, assistant, options
        self._subjects, self._weight = vocabulary.subjects, options.llm_weight or 0
        self._language = next(iter(self._subjects.labels), "")
        self._server_answered = self._has_named = False
        self._by_heading: dict[str, list[int]] = defaultdict(list)
        for subject in np.flatnonzero(retriever.allowed).tolist():
            self._by_heading[self._heading(subject)].append(subject)

    def suggest(
        self, records: Sequence[Record], *, limit: int = 20, threshold: float = 0, language: str = ""
    ) -> list[Result]:
        """As `SubjectModel.suggest`. No subject scores above one that stands before it."""
        worded = [record for record in records if record.title or record.abstract]
        texts = [prompts.work(record, self._options.abstract_words or 0) for record in worded]
        sampled, extracted = self._sampled(texts), self._extracted(texts)
        self._has_named |= any([*sampled, *extracted])
        if self._options.samples and self._server_answered and not self._has_named:
            raise ModelError("The language model's replies name no subject of the vocabulary.")
        steps = zip(sampled, extracted, self._retrieved(worded), strict=True)
        lists = [merged(each, blend=self._options.order == "blend") for each in steps]
        ranked = dict(zip(worded, self._reranked(texts, lists), strict=True))
        return [
            self._subjects.with_notations(
                Result(record, self._suggestions(ranked.get(record, [])[:limit], threshold, language))
            )
            for record in records
        ]

    def _suggestions(self, ranked: list[Found], threshold: float, language: str) -> list[Suggestion]:
        scores = accumulate((round(found.score, 5) for found in ranked), min)
        return [
            Suggestion(self._subjects.iris[subject], self._subjects.label(subject, language)[0], score, why)
            for (subject, _, _, why), score in zip(ranked, scores, strict=True)
            if score >= threshold
        ]

    def _sampled(self, texts: list[str]) -> list[list[Found]]:
        options = self._options
        if not options.samples:
            return [[] for _ in texts]
        sampling = Sampling(
            max_tokens=ANSWER_TOKENS,
            count=options.samples,
            temperature=options.temperature or 0,
            seed=options.seed,
            labels=tuple(self._by_heading) if options.constrain else (),
        )
        answers = [
            [*map(terms_of, each)] for each in self._ask(self._sampler, prompts.INDEXING, texts, sampling)
        ]
        meant = self._meanings(term for each in answers for answer in each for term in answer)
        votes = (
            by_votes([[s for term in answer for s in meant[term]] for answer in each]) for each in answers
        )
        return [[found._replace(score=found.score * self._weight) for found in each] for each in votes]

    def _extracted(self, texts: list[str]) -> list[list[Found]]:
        if not self._options.extract:
            return [[] for _ in texts]
        asked, greedy = [*map(prompts.extraction_of, texts)], Sampling(max_tokens=ANSWER_TOKENS)
        replies = self._ask(self._assistant, prompts.extraction(self._language), asked, greedy)
        terms = [terms_of(reply) for (reply,) in replies]
        meant = self._meanings(chain.from_iterable(terms))
        return [
            [
                Found(subject, "extracted", _EXTRACTED_SHARE * self._weight, f"Extracted as “{term}”.")
                for subject, term in {subject: term for term in each for subject in meant[term]}.items()
            ]
            for each in terms
        ]

    def _retrieved(self, records: list[Record]) -> list[list[Found]]:
        """Where a record lacks the chosen part, the other stands in."""

        def query(record: Record) -> Record:
            title, abstract = title_and_abstract(record)
            if self._options.retrieve == "title" and title:
                return replace(record, title=title, abstract="")
            return replace(record, title="") if self._options.retrieve == "abstract" and abstract else record

        results = self._retriever.suggest([*map(query, records)], limit=CANDIDATES) if records else []
        return [
            [
                Found(self._subjects.places[iri], "retrieved", score, why)
                for iri, _, score, why in each.suggestions
            ]
            for each in results
        ]

    def _reranked(self, texts: list[str], lists: list[list[Found]]) -> list[list[Found]]:
        if not (steps := RERANKINGS[self._options.rerank]):
            return lists
        depth = self._options.rerank_depth
        places = [self._fitting(each, movable(each, steps, depth)) for each in lists]
        shown = [[each[place].subject for place in own] for each, own in zip(lists, places, strict=True)]
        asked = [
            prompts.reranking_of(text, [*map(self._heading, own)])
            for text, own in zip(texts, shown, strict=True)
        ]
        greedy = Sampling(max_tokens=min(8 * depth, _RERANKED_BYTES // _BYTES_A_TOKEN))
        replies = self._ask(self._assistant, prompts.reranking(self._language), asked, greedy)
        ranked = []
        for each, own, subjects, (reply,) in zip(lists, places, shown, replies, strict=True):
            names = [folded(self._heading(subject)) for subject in subjects]
            terms = map(folded, terms_of(reply))
            wish = (
                subject
                for term in terms
                for subject, name in zip(subjects, names, strict=True)
                if name == term
            )
            ranked.append(reordered(each, own, wish))
        return ranked

    def _fitting(self, ranked: list[Found], places: list[int]) -> list[int]:
        """As many as fit a prompt, however long the vocabulary's labels are."""
        sizes = np.cumsum([len(self._heading(ranked[place].subject).encode()) + 2 for place in places])
        return places[: int(sizes.searchsorted(_RERANKED_BYTES))]

    def _meanings(self, terms: Iterable[str]) -> dict[str, list[int]]:
        """The subjects that each term stands for: by a label or synonym, or else by its nearest label."""
        meant: dict[str, list[int]] = {}
        unknown = []
        for term in dict.fromkeys(terms):
            meant[term] = self._by_heading.get(term, [])
            if not meant[term] and (subject := self._vocabulary.number(term)) is not None:
                meant[term] = [subject]
            if not meant[term] and len(term) <= _LONGEST_TERM:
                unknown.append(term)
        for some in in_batches(unknown, _TERMS_AT_ONCE):
            for term, cosines in zip(
                some, self._vectors.encoder.encode(some) @ self._vectors.labels.T, strict=True
            ):
                meant[term] = [int(cosines.argmax())] if cosines.max() >= self._options.min_similarity else []
        return {term: [each for each in own if self._retriever.allowed[each]] for term, own in meant.items()}

    @cached_property
    def _vectors(self) -> EncodedLabels:
        return self._label_vectors()

    def _heading(self, subject: int) -> str:
        return prompts.heading(self._subjects.label(subject)[0])

    def _ask(
        self, model: LanguageModel, prefix: str, texts: list[str], sampling: Sampling
    ) -> list[list[str]]:
        """A record without a reply keeps what the other steps found."""

        def ask(some: list[str]) -> list[list[str]]:
            return model.sample(prefix, some, sampling)

        if model.provenance["backend"] not in ("server", "batch"):
            return kept_replies(model, (prefix, sampling), texts, ask, chunk=max(1, len(texts)))
        # Not kept: a server may run another model tomorrow under the same name.
        replies = ask(texts)
        lost = {
            at: cause for at, each in enumerate(replies) if not any(each) and (cause := fault_of(each[0]))
        }
        self._server_answered |= any(map(any, replies))
        if lost and not self._server_answered:
            raise ModelError(f"The language model gave no usable reply. The first: {lost[0]}.")
        for at, cause in lost.items():
            log.warning(
                "No reply from the language model on %r: %s.", " ".join(texts[at].split())[:60], cause
            )
        return replies
