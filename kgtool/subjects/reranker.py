"""Re-ranking by a large model, which chooses among the candidates of the least sure records."""

import pickle
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from operator import attrgetter
from tempfile import TemporaryFile

import numpy as np

from kgtool.errors import KgtoolError
from kgtool.formats.records.results import Result, Suggestion
from kgtool.models.large_model import Answer, Form, LargeModel, Question
from kgtool.models.model_files import is_adapter
from kgtool.models.spec import is_batch, is_server, open_llm
from kgtool.progress import Progress
from kgtool.store.folder import StoreFolder
from kgtool.subjects.analysis import title_and_abstract
from kgtool.subjects.arrays import Flags, Floats
from kgtool.subjects.indexer import Settings
from kgtool.subjects.model import scored_result
from kgtool.subjects.ranker import probabilities
from kgtool.subjects.runs import replayed
from kgtool.subjects.vocabulary import Subjects, Vocabulary
from kgtool.terms import folded

_SHARE = 0.6
_SHOWN, _ABSTRACT_WORDS, _MOST_CHARACTERS = 30, 120, 1200
_FORM = Form(
    "You are a library's subject cataloguer. Each item is a work, with candidate subjects from the library's "
    "controlled vocabulary, in the order that a statistical model gives them. As choices, name the subjects "
    "that the library most probably assigned, likeliest first: about five, and eight at most. Cataloguers "
    "give a work few subjects, the most specific that cover it as a whole, and combine them to express a "
    "compound topic. Copy candidates exactly. Where a subject is missing, name it too, as this vocabulary "
    'would word it. The verdict is "indexed", or "unclear" if the item does not tell what the work is about.',
    ("indexed", "unclear"),
    choosing=("indexed",),
    most_choices=8,
    chooses_several=True,
    items_a_request=10,
)
#: The weights of `features`, as benchmarks/subjects_reranker.py fits them.
_WEIGHTS = (-1.37, 0.8, 2.73, -0.35, -1.27, 1.4)
_LEAST_SCORE = 1e-4


@dataclass(frozen=True)
class Reranker:
    model: LargeModel
    share: float
    #: As the user gave them.
    settings: Settings

    @property
    def first_stage(self) -> Settings:
        return replace(self.settings, llm=None, limit=max(self.settings.limit, _SHOWN), threshold=0)

    @property
    def provenance(self) -> dict[str, str]:
        """To be laid over the first stage's, whose model stays the run's model."""
        own = self.model.provenance(_FORM) | {"share": str(self.share), "weights": str(_WEIGHTS)}
        cut = {"limit": str(self.settings.limit), "threshold": str(float(self.settings.threshold))}
        return {"prompt_hash": own.pop("prompt_hash")} | {f"llm_{key}": own[key] for key in own} | cut

    def reranked(self, results: Iterable[Result], choices: "Choices", total: int) -> Iterator[Result]:
        for result, answer in self.answered(results, choices, total):
            suggestions = _blended(result, answer, choices) if answer else result.suggestions
            change = sum(each.score for each in suggestions) - sum(each.score for each in result.suggestions)
            kept = [each for each in suggestions if each.score >= self.settings.threshold]
            yield choices.subjects.with_notations(
                scored_result(result.record, kept[: self.settings.limit], result.expected_count + change)
            )

    def answered(
        self, results: Iterable[Result], choices: "Choices", total: int | None = None
    ) -> Iterator[tuple[Result, Answer | None]]:
        """Which records are least sure is known only after the last, so they wait on disk."""
        with TemporaryFile() as spool:
            expected: list[float | None] = []
            progress = Progress("Finding the least sure records", total)
            for result in results:
                progress.add()
                pickle.dump(result, spool)
                expected.append(result.expected_f1 if result.suggestions else None)
            doubtful = sorted((f1, at) for at, f1 in enumerate(expected) if f1 is not None)
            asked = {at for _, at in doubtful[: max(1, int(round(self.share * len(expected), 6)))]}
            questions = {
                at: choices.question(result) for at, result in enumerate(replayed(spool)) if at in asked
            }
            given = zip(questions, self.model.ask([*questions.values()]), strict=True)
            answers = {at: answer for at, answer in given if answer.verdict == "indexed"}
            yield from ((result, answers.get(at)) for at, result in enumerate(replayed(spool)))


def open_reranker(settings: Settings, share: float | None) -> Reranker | None:
    """None where there is no language model, or the job is for the sampling pipeline."""
    llm, is_tuned = settings.llm or "", is_adapter(StoreFolder(settings.store), settings.model)
    # Beside a trained model, only the pipeline has a use for an encoder.
    is_sampled = is_tuned or settings.llm_options or (settings.model and settings.encoder)
    if share is None:
        if is_sampled or not (is_batch(llm) or (is_server(llm) and settings.model)):
            return None
    elif is_sampled or not llm:
        raise KgtoolError("--llm-share needs --llm, and neither a fine-tuned model nor options of sampling.")
    elif not 0 < share <= 1:
        raise KgtoolError("--llm-share must be above 0, and at most 1.")
    return Reranker(LargeModel(open_llm(llm)), float(share or _SHARE), settings)


@dataclass(frozen=True)
class Choices:
    """The subjects that a large model may name, whether it was shown them or not."""

    subjects: Subjects
    allowed: Flags
    language: str

    def question(self, result: Result) -> Question:
        title, abstract = title_and_abstract(result.record)
        # Captions repeat within a classification, and the notation tells them apart.
        names = {
            self.subjects.places[iri]: f"{result.notations.get(iri, '')} {label}".strip()
            for iri, label, *_ in result.suggestions[:_SHOWN]
        }
        item = {
            "title": title[:_MOST_CHARACTERS],
            "type": result.record.type,
            "text": " ".join(abstract[:_MOST_CHARACTERS].split()[:_ABSTRACT_WORDS]),
            "candidates": list(dict.fromkeys(names.values())),
        }
        return Question(_FORM, item, partial(self._find, names))

    def _find(self, shown: dict[int, str], name: str) -> int | None:
        for number, text in shown.items():
            if folded(name) in (folded(text), folded(self.subjects.label(number, self.language)[0])):
                return number
        other = self._vocabulary.number(name)
        return other if other is not None and self.allowed[other] else None

    @cached_property
    def _vocabulary(self) -> Vocabulary:
        return Vocabulary(self.subjects, self.subjects.names(), {})

    def candidates(self, result: Result, answer: Answer) -> list[tuple[Suggestion, int]]:
        """Each with its place among the choices, or 0. One that the first stage did not list scores 0."""
        places = {number: place for place, number in enumerate(answer.choices, 1)}
        listed = [(each, places.pop(self.subjects.places[each.uri], 0)) for each in result.suggestions]
        return listed + [
            (Suggestion(self.subjects.iris[number], self.subjects.label(number, self.language)[0], 0), place)
            for number, place in places.items()
        ]


def features(candidates: Sequence[tuple[Suggestion, int]]) -> Floats:
    """The stated confidence is left out: it added nothing, and each model has its own scale."""
    scores, places = np.array([(each.score, place) for each, place in candidates]).T
    chosen = places > 0
    unshown = chosen & ((np.arange(len(scores)) >= _SHOWN) | (scores == 0))
    scores = np.where(unshown, scores[:_SHOWN].min(), scores).clip(_LEAST_SCORE, 1 - _LEAST_SCORE)
    odds = np.log(scores / (1 - scores))
    return np.column_stack([np.ones(len(odds)), odds, chosen, odds * chosen, np.log(places.clip(1)), unshown])


def _blended(result: Result, answer: Answer, choices: Choices) -> list[Suggestion]:
    candidates = choices.candidates(result, answer)
    scores = probabilities(features(candidates) @ _WEIGHTS).round(5).tolist()
    reason = f": {answer.reason.rstrip('.')}." if answer.reason else "."

    def evidence(suggestion: Suggestion, place: int) -> str:
        verdict = f"Choice {place} of the language model{reason}" if place else ""
        return f"{verdict} {suggestion.evidence}".strip()

    blended = (
        each._replace(score=score, evidence=evidence(each, place))
        for (each, place), score in zip(candidates, scores, strict=True)
    )
    return sorted(blended, key=attrgetter("score"), reverse=True)
