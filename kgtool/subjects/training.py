"""The `subjects train` verb."""

import hashlib
import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from itertools import chain
from typing import Literal

from kgtool.errors import KgtoolError
from kgtool.formats.records.class_numbers import OTHER
from kgtool.formats.records.record import Record, text_digest
from kgtool.graphs.inputs import GraphInput, PathLike, as_stated
from kgtool.graphs.records import RecordsInput, open_records
from kgtool.graphs.stored_names import stored_entry
from kgtool.models.encoders import MULTILINGUAL_ENCODER
from kgtool.store.folder import StoreFolder, StorePath
from kgtool.store.models import check_destination
from kgtool.subjects.blocklist import blocked_iris
from kgtool.subjects.model_files import save_model
from kgtool.subjects.model_fit import fit_model
from kgtool.subjects.reviewed import Review, read_review, with_review
from kgtool.subjects.runs import TASK
from kgtool.subjects.vocabulary import Vocabulary, read_vocabulary
from kgtool.subjects.word_pieces import PretrainedPieces

#: Labels are shown in the language of so many of the records. Else the vocabulary's own leads.
_MAIN_SHARE = 0.7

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
    synthetic: RecordsInput | None = None,
    profile: Literal["best", "fast"] = "best",
    encoder: str | None = None,
    block: PathLike | Sequence[PathLike] = (),
    language: str | None = None,
    classification: str | None = None,
    machine_subjects: bool = False,
    reviewed: bool = True,
    titles: bool = True,
    from_format: str | None = None,
    encoding: str | None = None,
    store: StorePath = None,
) -> Training:
    """Train a model on indexed records, and keep it in the store or, if `model` is a path, in that folder.

    The `best` profile fine-tunes the word pieces of `encoder`; `fast` uses none. `language` is that of
    records and labels that name none, and of the labels shown. `classification` is the code, such as `ddc`,
    of the class numbers that `vocab` has the notations for, where its IRIs do not tell.
    With `reviewed`, this store's decisions on subjects of `vocab` are
    learnt too, and `evaluate` then scores none of those records. `synthetic` is what `synthesize` stored.
    Without `titles`, the model keeps no text of its records, and its evidence only counts the similar ones.
    """
    corpus = as_stated(corpus, from_format, encoding)
    folder = StoreFolder(store)
    if profile not in ("best", "fast"):
        raise KgtoolError(f"There is no profile {profile!r}. Choose best or fast.")
    if encoder and profile == "fast":
        raise KgtoolError(
            "The fast profile uses no encoder. Leave out --encoder, or choose the best profile."
        )
    check_destination(folder, model, TASK)
    with ExitStack() as stack:
        opened = stack.enter_context(
            open_records(corpus, folder, language=language, machine_subjects=machine_subjects)
        )
        sources = [opened]
        if synthetic:
            sources.append(stack.enter_context(open_records(synthetic, folder, language=language)))
        stored = stored_entry(vocab, folder)
        vocabulary = read_vocabulary(vocab, language=language, store=store).coded(classification)
        blocked = blocked_iris(block, vocabulary.subjects)
        pieces = PretrainedPieces.open(encoder or MULTILINGUAL_ENCODER) if profile == "best" else None
        lessons = _Lessons(
            [each.records for each in sources],
            vocabulary,
            read_review(folder, vocabulary) if reviewed else {},
        )
        fitted = fit_model(lessons.__iter__, vocabulary, pieces, titles)
    if not vocabulary.classification.code and 2 * lessons.counts["classified"] > lessons.counts["taught"]:
        vocabulary = vocabulary.coded(OTHER)
    shown = fitted.model.lexicon.subjects.led_by(language or lessons.main_language)
    lexicon = replace(fitted.model.lexicon, subjects=shown)
    fitted = replace(fitted, model=replace(fitted.model, lexicon=lexicon).without(blocked))
    held_out = fitted.calibrating
    scores = fitted.model.ranker.log_odds_of(held_out) if held_out else None
    ndcg = [held_out.ndcg(scores, k) if held_out and scores is not None else None for k in (5, 20)]
    provenance = {
        "profile": profile,
        "corpus": opened.name,
        "corpus_digest": lessons.digest,
        "records": str(fitted.records),
        "synthetic_records": str(lessons.counts["synthetic"]),
        "reviewed_records": str(lessons.counts["reviewed"]),
        "vocabulary": stored.name if stored else "",
        "vocabulary_digest": vocabulary.digest,
        "stemmers": ", ".join(fitted.model.lexicon.analyser.languages),
        "blocked": str(len(blocked)),
        **({} if titles else {"titles": "left out"}),
        **(pieces.provenance if pieces else {}),
    }
    del pieces  # Hundreds of megabytes, and saving needs the most memory.
    save_model(fitted, model, provenance, lessons.reviewed, vocabulary, folder)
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
        [fault for each in sources for fault in each.skipped],
    )


class _Lessons:
    """The records that have something to teach, with the review's verdicts applied."""

    def __init__(self, records: Sequence[Iterable[Record]], vocabulary: Vocabulary, review: Review) -> None:
        self._records, self._vocabulary, self._review = records, vocabulary, review
        self.counts: Counter[str] = Counter()
        self.digest = self.main_language = ""
        #: The `text_digest` of each record that was learnt with its review.
        self.reviewed: set[str] = set()

    def __iter__(self) -> Iterator[Record]:
        digest, counts, stranger = hashlib.sha256(), Counter[str](), ""
        sources, languages = Counter[str](), Counter[str]()
        records = map(self._vocabulary.classified, chain(*self._records))
        for record, reviewed_in in with_review(records, self._review):
            counts["numbered"] += bool(record.class_numbers)
            strangers = [each for each in record.subjects if self._vocabulary.number(each) is None]
            stranger = stranger or next(iter(strangers), "")
            counts["strangers"] += len(strangers)
            if len(strangers) == len(record.subjects) or not (record.title or record.abstract):
                counts["left out"] += not reviewed_in
                continue
            counts["taught"] += 1
            languages[record.language] += 1
            counts["classified"] += bool(self._vocabulary.classes_of(record))
            counts["synthetic"] += record.is_synthetic
            if reviewed_in:
                counts["reviewed"] += 1
                sources[reviewed_in] += 1
                self.reviewed.add(text_digest(record))
            digest.update("\0".join([record.title, record.abstract, *record.subjects, ""]).encode())
            yield record
        if not counts["taught"]:
            cause = (
                f"the vocabulary has none of theirs, such as {stranger}"
                if stranger
                else "they list none, or in MARC only machine headings, which need --machine-subjects"
            )
            raise KgtoolError(
                f"No record has both text and a subject to learn: {cause}.{self._unread(counts)}"
            )
        if not self.digest and (unread := self._unread(counts)):
            log.warning("%s", unread.strip())
        if counts["strangers"] and not self.digest:
            log.warning(
                "Subjects not in the vocabulary, left out: %s (%s)", f"{counts['strangers']:,}", stranger
            )
        if counts["left out"] and not self.digest:
            log.warning("Records without text or a known subject, left out: %s", f"{counts['left out']:,}")
        if sources and not self.digest:
            named = ", ".join(f"{count:,} of {source}" for source, count in sources.items())
            log.warning("Reviewed records that are learnt too, unless you give --no-reviewed: %s", named)
        self.counts, self.digest = counts, digest.hexdigest()
        main, count = languages.most_common(1)[0]
        self.main_language = main if count > _MAIN_SHARE * counts["taught"] else ""

    def _unread(self, counts: Counter[str]) -> str:
        if counts["classified"] or not (counts["numbered"] and self._vocabulary.subjects.notations):
            return ""
        return " To learn the records' class numbers, give the vocabulary's code, as in --classification ddc."
