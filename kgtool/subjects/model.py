"""A model that suggests subjects: its sources propose and describe candidates, and its ranker scores them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from operator import attrgetter

import numpy as np

from kgtool.formats.records.record import Record, subject_key
from kgtool.formats.records.results import Result, Suggestion
from kgtool.parallel import in_batches
from kgtool.subjects.analysis import MAX_CHARACTERS, cross_sections
from kgtool.subjects.arrays import Flags, Floats, Rows
from kgtool.subjects.candidates import NONE, Candidates, Opinion, fused, reciprocal_ranks
from kgtool.subjects.corpus import Lexicon, Query
from kgtool.subjects.ranker import Examples, Ranker, probabilities
from kgtool.subjects.sources import Source
from kgtool.subjects.sparse import with_values

CANDIDATES = 160
RECORDS_A_BATCH = 200
_LONGEST_CUT = 15
_SCORE = attrgetter("score")


@dataclass(frozen=True)
class Inquiry:
    """What the sources said about a batch."""

    opinions: list[Opinion]
    candidates: Candidates
    names: list[str]
    #: By record, candidate and name.
    features: Floats


@dataclass(frozen=True)
class SubjectModel:
    """Holds no state between calls, so threads may share it."""

    lexicon: Lexicon
    #: In the order in which they explain a suggestion.
    sources: tuple[Source, ...]
    ranker: Ranker
    #: Which subjects may be suggested.
    allowed: Flags
    #: How many subjects are weighed for a record, unless more are asked for.
    candidates: int = CANDIDATES

    def without(self, blocked: Iterable[str]) -> "SubjectModel":
        """The same model, which never suggests these IRIs."""
        allowed = self.allowed.copy()
        for iri in blocked:
            if (number := self.lexicon.subjects.numbers.get(subject_key(iri))) is not None:
                allowed[number] = False
        return replace(self, allowed=allowed)

    def suggest(
        self,
        records: Sequence[Record],
        *,
        limit: int = 20,
        threshold: float = 0,
        language: str = "",
        explain: bool = True,
    ) -> list[Result]:
        """Each record's best subjects, with labels in `language` if they have one. Nothing is stored."""
        short = [record for record in records if len(record.abstract) <= MAX_CHARACTERS]
        answers = iter(self._ranked(short, limit, threshold, language, explain) if short else ())
        results = [
            next(answers)
            if len(record.abstract) <= MAX_CHARACTERS
            else self._averaged(record, limit, threshold, language, explain)
            for record in records
        ]
        return list(map(self.lexicon.subjects.with_notations, results))

    def _averaged(self, record: Record, limit: int, threshold: float, language: str, explain: bool) -> Result:
        """For a long text. A subject's evidence is that of the cross-section in which it scores highest."""
        sections, found = cross_sections(record), defaultdict[str, list[Suggestion]](list)
        for batch in in_batches(sections, RECORDS_A_BATCH):
            for result in self._ranked(batch, max(limit, self.candidates), 0, language, explain):
                for each in result.suggestions:
                    found[each.uri].append(each)
        means = [
            max(own, key=_SCORE)._replace(score=round(sum(map(_SCORE, own)) / len(sections), 5))
            for own in found.values()
        ]
        best = sorted(means, key=_SCORE, reverse=True)[:limit]
        return scored_result(
            record, [each for each in best if each.score >= threshold], sum(map(_SCORE, means))
        )

    def _ranked(
        self, records: Sequence[Record], limit: int, threshold: float, language: str, explain: bool
    ) -> list[Result]:
        query = Query(records, self.lexicon)
        inquiry = self.inquire(query, limit)
        worded = np.array([bool(a or b) for a, b in zip(query.titles, query.abstracts, strict=True)], bool)
        scores = probabilities(self.ranker.log_odds(inquiry.names, inquiry.features))
        scores = np.where(inquiry.candidates.present & worded[:, None], scores.astype(float).round(5), -1)
        sizes = scores.clip(0).sum(axis=1).tolist()
        order = np.argsort(-scores, axis=1, kind="stable")[:, :limit]
        scores = np.take_along_axis(scores, order, axis=1)
        subjects = np.take_along_axis(inquiry.candidates.subjects, order, axis=1)
        chosen = Candidates(np.where(scores >= max(threshold, 0), subjects, NONE))
        evidence = iter(_evidence(inquiry.opinions if explain else [], chosen))
        known = self.lexicon.subjects
        return [
            scored_result(
                record,
                [
                    Suggestion(known.iris[subject], known.label(subject, language)[0], score, why)
                    for subject, score, why in zip(row, row_scores, evidence, strict=False)
                    if subject != NONE
                ],
                size,
            )
            for record, row, row_scores, size in zip(
                records, chosen.subjects.tolist(), scores.tolist(), sizes, strict=True
            )
        ]

    def inquire(self, query: Query, at_least: int = 0) -> Inquiry:
        proposals: dict[str, Rows] = {}
        opinions = []
        for source in self.sources:
            opinions.append(source.consult(query, proposals))
            proposals.update(opinions[-1].proposals)
        lists = [each for opinion in opinions for each in opinion.weight * [*opinion.proposals.values()]]
        width = max(self.candidates, min(at_least, CANDIDATES))
        best = fused(lists, width, self.allowed)
        candidates = Candidates.from_rows(best, width)
        features = {"fused": np.sqrt(candidates.values(best))}
        for name, ranked in proposals.items():
            features[f"{name}: rank"] = candidates.values(with_values(ranked, reciprocal_ranks(ranked)))
        for opinion in opinions:
            features.update(opinion.features(candidates))
        table = np.moveaxis(np.stack(list(features.values()), dtype=np.float32), 0, -1)
        # So that an empty place says nothing to the ranker, whichever subject its number happened to reach.
        table[~candidates.present] = 0
        return Inquiry(opinions, candidates, list(features), table)

    def examples(self, records: Sequence[Record], right: Rows) -> Examples:
        inquiry = self.inquire(Query(records, self.lexicon))
        candidates, features = inquiry.candidates, inquiry.features.astype(np.float16, order="C")
        return Examples(
            inquiry.names, features, candidates.present, candidates.values(right) > 0, np.diff(right.indptr)
        )


def scored_result(record: Record, suggestions: list[Suggestion], size: float) -> Result:
    """`size` is the sum of all candidates' scores, and so the number of subjects that the record will have.

    Each right one of the first k adds 2 / (k + size) to F1, and counts in that size as 1, not as its score.
    """
    scores = np.array([each.score for each in suggestions[:_LONGEST_CUT]])
    gains = 2 * scores / (np.arange(1, len(scores) + 1)[:, None] + (size + 1 - scores))
    expected = float(gains.cumsum(axis=1).diagonal().max(initial=0))
    return Result(record, suggestions, expected_f1=round(expected, 3), expected_count=size)


def _evidence(opinions: list[Opinion], chosen: Candidates) -> list[str]:
    """For each slot, the first reason that a source gives, and those that are always given."""
    reasons = [""] * chosen.subjects.size
    unexplained = chosen.subjects.copy()
    for opinion in opinions:
        asked = chosen if opinion.always_explains else Candidates(unexplained.copy())
        if asked.present.any():
            explained = dict(opinion.reasons(asked))
            for slot, sentence in explained.items():
                reasons[slot] = f"{reasons[slot]} {sentence}" if reasons[slot] else sentence
            unexplained.flat[list(explained)] = NONE
    return reasons
