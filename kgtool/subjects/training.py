"""The `subjects train` verb."""

import hashlib
import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from kgtool.errors import KgtoolError
from kgtool.formats.records.record import Record, records_from, subject_key
from kgtool.graphs.inputs import GraphInput, PathLike
from kgtool.graphs.opening import OpenGraph
from kgtool.graphs.records import RecordsInput, open_records
from kgtool.models.encoders import MULTILINGUAL_ENCODER
from kgtool.namespaces import DCTERMS
from kgtool.store.decisions import in_force, read_decisions
from kgtool.store.folder import StoreFolder, StorePath
from kgtool.store.models import check_destination
from kgtool.subjects.blocking import blocked_iris
from kgtool.subjects.fitting import fit_model
from kgtool.subjects.model_files import save_model
from kgtool.subjects.pieces import PretrainedPieces
from kgtool.subjects.runs import TASK
from kgtool.subjects.vocabulary import Vocabulary, read_vocabulary

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Training:
    model: str
    profile: str
    records: int
    #: Of those, the records whose subjects were changed or given in review.
    reviewed: int
    #: The vocabulary's live subjects, and those of them that a training record has.
    subjects: int
    trained_subjects: int
    #: Records that neither the sources nor the ranker had seen, and the model's nDCG on them.
    held_out: int
    ndcg_at_5: float | None
    ndcg_at_20: float | None
    #: What was wrong with each record or file that could not be read.
    skipped: list[str]


def train(
    corpus: RecordsInput,
    *,
    vocab: GraphInput,
    model: str,
    profile: Literal["best", "fast"] = "best",
    encoder: str | None = None,
    block: PathLike | Sequence[PathLike] = (),
    language: str | None = None,
    machine_subjects: bool = False,
    reviewed: bool = True,
    store: StorePath = None,
) -> Training:
    """Train a model on indexed records, and keep it in the store or, if `model` is a path, in that folder.

    The `best` profile fine-tunes the word pieces of `encoder`; `fast` uses none. `language` is that of
    records and labels that name none. With `reviewed`, subjects accepted in this store are learnt too.
    """
    folder = StoreFolder(store)
    if profile not in ("best", "fast"):
        raise KgtoolError(f"There is no profile {profile!r}. Choose best or fast.")
    if encoder and profile == "fast":
        raise KgtoolError(
            "The fast profile uses no encoder. Leave out --encoder, or choose the best profile."
        )
    check_destination(folder, model, TASK)
    with open_records(corpus, folder, language=language, machine_subjects=machine_subjects) as opened:
        vocabulary = read_vocabulary(vocab, language=language, store=store)
        blocked = blocked_iris(block, vocabulary.subjects)
        pieces = (
            PretrainedPieces.open(encoder or MULTILINGUAL_ENCODER, log.info) if profile == "best" else None
        )
        lessons = _Lessons(opened.records, vocabulary, _review(folder) if reviewed else {})
        fitted = fit_model(lessons.__iter__, vocabulary, pieces)
    fitted = replace(fitted, model=fitted.model.without(blocked))
    held_out = fitted.calibrating
    scores = fitted.model.ranker.log_odds_of(held_out) if held_out else None
    ndcg = [held_out.ndcg(scores, k) if held_out and scores is not None else None for k in (5, 20)]
    provenance = {
        "profile": profile,
        "corpus": opened.name,
        "corpus_digest": lessons.digest,
        "records": str(fitted.records),
        "reviewed_records": str(lessons.counts["reviewed"]),
        "vocabulary": vocab if isinstance(vocab, str) and vocab in folder.catalogue().entries else "",
        "vocabulary_digest": vocabulary.digest,
        "stemmers": ", ".join(fitted.model.lexicon.analyser.languages),
        "blocked": str(len(blocked)),
        **(pieces.provenance if pieces else {}),
    }
    save_model(fitted, model, provenance, folder)
    return Training(
        model,
        profile,
        fitted.records,
        lessons.counts["reviewed"],
        len(vocabulary.subjects),
        int((fitted.frequencies > 0).sum()),
        len(held_out.subjects) if held_out else 0,
        ndcg[0],
        ndcg[1],
        list(opened.skipped),
    )


@dataclass(frozen=True)
class _Reviewed:
    record: Record
    #: Whether each subject was added or taken away, by its key.
    verdicts: dict[str, bool]


def _review(folder: StoreFolder) -> dict[tuple[str, str, str], _Reviewed]:
    """The records that have accepted changes, in any source of the store."""
    found: dict[tuple[str, str, str], _Reviewed] = {}
    if not folder.exists():
        return found
    with folder.read() as snapshot:
        targets = {decision.target for decision in in_force(read_decisions(snapshot))}
        for entry in snapshot.catalogue.entries.values():
            if entry.content != "records" or entry.name not in targets:
                continue
            source = OpenGraph(entry.name, snapshot)
            verdicts: dict[str, dict[str, bool]] = defaultdict(dict)
            for (record, predicate, subject), removes in (each.changes[0] for each in source.accepted):
                if predicate == DCTERMS.subject:
                    verdicts[record.value][subject_key(subject.value)] = not removes
            for record in records_from(source.written()):
                if record.iri in verdicts:
                    # The subjects that the source came with stay out: they may be somebody's test data.
                    bare = _Reviewed(replace(record, subjects=()), {})
                    found.setdefault(_identity(record), bare).verdicts.update(verdicts[record.iri])
    return found


def _identity(record: Record) -> tuple[str, str, str]:
    """With the text, since two files may both have a record 1."""
    return record.iri, record.title, record.abstract


class _Lessons:
    """The records that have something to teach, with the review's verdicts applied."""

    def __init__(
        self, records: Iterable[Record], vocabulary: Vocabulary, review: dict[tuple[str, str, str], _Reviewed]
    ) -> None:
        self._records, self._vocabulary, self._review = records, vocabulary, review
        self.counts: Counter[str] = Counter()
        self.digest = ""

    def __iter__(self) -> Iterator[Record]:
        digest, counts, stranger = hashlib.sha256(), Counter[str](), ""
        for record, is_reviewed in self._curated():
            strangers = [each for each in record.subjects if self._vocabulary.number(each) is None]
            stranger = stranger or next(iter(strangers), "")
            counts["strangers"] += len(strangers)
            if len(strangers) == len(record.subjects) or not (record.title or record.abstract):
                counts["left out"] += not is_reviewed
                continue
            counts["taught"] += 1
            counts["reviewed"] += is_reviewed
            digest.update("\0".join([record.title, record.abstract, *record.subjects, ""]).encode())
            yield record
        if not counts["taught"]:
            cause = (
                f"the vocabulary has none of theirs, such as {stranger}"
                if stranger
                else "they list none, or in MARC only machine headings, which need --machine-subjects"
            )
            raise KgtoolError(f"No record has both text and a subject to learn: {cause}.")
        if counts["strangers"] and not self.digest:
            log.warning(
                "Subjects not in the vocabulary, left out: %s (%s)", f"{counts['strangers']:,}", stranger
            )
        if counts["left out"] and not self.digest:
            log.warning("Records without text or a known subject, left out: %s", f"{counts['left out']:,}")
        self.counts, self.digest = counts, digest.hexdigest()

    def _curated(self) -> Iterator[tuple[Record, bool]]:
        waiting = dict(self._review)
        for record in self._records:
            reviewed = waiting.pop(_identity(record), None) if waiting else None
            yield _with_verdicts(record, reviewed.verdicts) if reviewed else record, reviewed is not None
        yield from ((_with_verdicts(each.record, each.verdicts), True) for each in waiting.values())


def _with_verdicts(record: Record, verdicts: dict[str, bool]) -> Record:
    standing = dict.fromkeys(map(subject_key, record.subjects), True) | verdicts
    return replace(record, subjects=tuple(key for key, stands in standing.items() if stands))
