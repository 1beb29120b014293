"""Fitting a model: the sources on all records, and the ranker on records that the sources had not seen."""

import heapq
import logging
import math
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import chain, compress
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from kgtool.errors import KgtoolError
from kgtool.formats.records.record import Record
from kgtool.parallel import in_batches, in_threads
from kgtool.progress import Progress
from kgtool.subjects.analysis import (
    Analyser,
    Batch,
    cross_sections,
    has_stemmer,
    title_and_abstract,
    words_of,
)
from kgtool.subjects.arrays import Flags, Integers
from kgtool.subjects.corpus import Corpus, Lexicon
from kgtool.subjects.model import RECORDS_A_BATCH, SubjectModel
from kgtool.subjects.names import NameIndex, bare_name
from kgtool.subjects.ranker import Examples, Ranker
from kgtool.subjects.sources import Source
from kgtool.subjects.sources.classifiers import Classifiers
from kgtool.subjects.sources.cooccurrence import Companions, Usage, commonest
from kgtool.subjects.sources.embeddings import NearRecords, NearSubjects
from kgtool.subjects.sources.hierarchy import Hierarchy, ancestor_rows, parent_rows
from kgtool.subjects.sources.lexical import PartsOfNames, WholeNames
from kgtool.subjects.sources.neighbours import Catalogue, Neighbours, postings
from kgtool.subjects.sources.piece_matches import PieceMatches
from kgtool.subjects.sources.profiles import Profiles
from kgtool.subjects.tfidf import Space
from kgtool.subjects.tuned_encoder import TunedEncoder, Untuned
from kgtool.subjects.vocabulary import Vocabulary
from kgtool.subjects.word_pieces import PieceSpace, PretrainedPieces, Tokens
from kgtool.terms import primary_language

MAX_RECORDS = 2_000_000
#: Terms and their weights come from so many records, which are all that is ever held as text.
_SAMPLE = 120_000
_RECORDS_A_STEP, _RECORDS_A_FOLD = 1000, 16_000
#: Enough records to hold out, and the folds in all. Each fold costs a fitting of the sources.
_HELD_OUT = {"fast": (2_000, 4), "best": (20_000, 6)}
#: Above any title's key. Synthetic records are never held out, and teach only the final sources: they were
#: made from real records' subjects, and would give those away.
_SYNTHETIC_KEY = 2**32
_CALIBRATING_ONE_IN = 8
_FAST_CANDIDATES = 100
_LANGUAGE_SHARE = 0.1

#: Streams the training records anew, in the same order each time. Each has a subject of the vocabulary.
Records = Callable[[], Iterable[Record]]

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Fitted:
    model: SubjectModel
    #: How many training records each subject has.
    frequencies: Integers
    records: int
    #: Records that the sources had not seen, and on which the ranker was only calibrated.
    calibrating: Examples | None


def title_key(record: Record) -> int:
    """Editions share a title, and so a key: they are held out together or not at all."""
    return zlib.crc32(" ".join(words_of(title_and_abstract(record)[0])).casefold().encode())


def stemmed_languages(record_languages: Iterable[str], vocabulary: Vocabulary) -> list[str]:
    """The main languages of the records, then that of the labels. English goes last, as it cuts deepest."""
    counts = Counter(record_languages)
    main = [tag for tag, count in counts.most_common(3) if count >= _LANGUAGE_SHARE * counts.total()]
    tags = {primary_language(tag) for tag in [*main, *list(vocabulary.subjects.labels)[:1]] if tag}
    return sorted(filter(has_stemmer, tags), key=lambda tag: (tag == "en", tag))


def fit_model(
    records: Records, vocabulary: Vocabulary, pieces: PretrainedPieces | None, titles: bool = True
) -> Fitted:
    """The fast profile or, with an encoder's pieces, the best. `titles` are kept for the evidence."""
    sample, keys = _sample(records)
    log.info("Reading the words of %s records", f"{len(keys):,}")
    lexicon, corpus = _read_corpus(records, sample, keys, vocabulary, pieces)
    fit_sources = _SourceFitter(sample, lexicon, vocabulary, pieces)
    keys = np.concatenate([np.sort(keys)[: len(sample)], keys[~_is_sampled(keys)]])
    is_real = keys != _SYNTHETIC_KEY
    real = sum(not record.is_synthetic for record in sample)
    folds = list(_folds(keys[:real], *_HELD_OUT["best" if pieces else "fast"]))
    del sample[folds[-1].stop if folds else 0 :]
    untrained = SubjectModel(lexicon, (), Ranker([]), np.ones(len(lexicon.subjects), bool))
    untrained = untrained if pieces else replace(untrained, candidates=_FAST_CANDIDATES)

    def held_out() -> Iterator[Examples]:
        for number, fold in enumerate(folds, 1):
            log.info("Setting %s records aside to test on (%s of %s)", f"{len(fold):,}", number, len(folds))
            others = np.flatnonzero(~np.isin(keys, keys[fold.start : fold.stop]) & is_real)
            yield from _examples(
                replace(untrained, sources=fit_sources(corpus.only(others))), sample, corpus, fold
            )

    # Side by side, as the ranker keeps only one core busy.
    with threadpool_limits(1, "blas"), ThreadPoolExecutor(1) as beside:
        count = sum(map(len, folds))
        ranked = beside.submit(_fit_ranker, Examples.gathered(held_out(), count) if folds else None)
        log.info("Training on all records")
        if pieces:
            # The ranker's examples and the encoder's tuning together would take too much memory.
            ranked.result()
        sources = fit_sources(corpus, titles)
    ranker, calibrating = ranked.result()
    model = replace(untrained, sources=sources, ranker=ranker)
    frequencies = np.bincount(corpus.subjects[is_real].indices, minlength=len(lexicon.subjects))
    return Fitted(model, frequencies, len(corpus), calibrating)


def _fit_ranker(examples: Examples | None) -> tuple[Ranker, Examples | None]:
    """Also gives the records that it was calibrated on: a copy, so that the rest can be freed."""
    if not examples or not examples.present.any():
        return Ranker([]), None
    cut = max(1, len(examples.subjects) // _CALIBRATING_ONE_IN)
    return Ranker.fit(examples[cut:], examples[:cut]), examples[np.arange(cut)]


def _sample(records: Records) -> tuple[list[Record], Integers]:
    """The records with the lowest keys, in that order, and the keys of all in theirs."""
    keys: list[int] = []

    def noted_key(record: Record) -> int:
        if len(keys) == MAX_RECORDS:
            raise KgtoolError(
                f"The corpus is over the limit of {MAX_RECORDS:,} records. Train on a part of it."
            )
        keys.append(_SYNTHETIC_KEY if record.is_synthetic else title_key(record))
        return keys[-1]

    read = (cross_sections(record)[0] for record in records())
    return heapq.nsmallest(_SAMPLE, read, key=noted_key), np.array(keys)


def _is_sampled(keys: Integers) -> Flags:
    return np.isin(np.arange(len(keys)), np.argsort(keys, kind="stable")[:_SAMPLE])


def _read_corpus(
    records: Records,
    sample: list[Record],
    keys: Integers,
    vocabulary: Vocabulary,
    pieces: PretrainedPieces | None,
) -> tuple[Lexicon, Corpus]:
    """The corpus has the sample first, and then the other records."""
    analyser = Analyser(stemmed_languages((record.language for record in sample), vocabulary))

    def analysed(some: Iterable[Record]) -> Iterator[Batch]:
        return (Batch(each, analyser) for each in in_batches(some, _RECORDS_A_STEP))

    # The sample is gone through twice. A large one's words are found anew, as Python would keep their memory.
    held, later = (list(analysed(sample)), []) if len(sample) <= _RECORDS_A_FOLD else ([], sample)
    spaces = _spaces(chain(held, analysed(later)), len(sample), analyser, pieces)
    lexicon = Lexicon(vocabulary.subjects, analyser, NameIndex.build(vocabulary, analyser), spaces)
    others = compress(records(), ~_is_sampled(keys)) if len(keys) > len(sample) else ()
    return lexicon, Corpus.build(chain(held, analysed(chain(later, others))), len(keys), lexicon, vocabulary)


def _spaces(
    batches: Iterable[Batch], count: int, analyser: Analyser, pieces: PretrainedPieces | None
) -> tuple[Space | PieceSpace, ...]:
    tokens = Tokens(pieces.tokenizer, len(pieces.vectors)) if pieces else None

    def census(batch: Batch) -> tuple[Any, ...]:
        return (
            Space.census("text", batch),
            Space.census("title", batch),
            tokens and PieceSpace.census(tokens, batch),
        )

    text, title, by_piece = zip(*in_threads(census, batches), strict=True)
    spaces = Space.fit("text", text, count), Space.fit("title", title, count)
    return (*spaces, PieceSpace.fit(tokens, analyser, by_piece, count)) if tokens else spaces


def _folds(keys: Integers, enough: int, folds: int = 6) -> Iterator[range]:
    """Stretches of the ascending keys, until `enough` records have been held out, or all of them."""
    size = min(math.ceil(len(keys) / folds), _RECORDS_A_FOLD)
    start = 0
    while start < min(len(keys), enough) and keys[0] != keys[-1]:
        stop = int(np.searchsorted(keys, keys[min(start + size, len(keys)) - 1], "right"))
        if (start, stop) == (0, len(keys)):
            stop = int(np.searchsorted(keys, keys[-1]))
        yield range(start, min(stop, start + _RECORDS_A_FOLD))
        start = stop


def _examples(model: SubjectModel, sample: list[Record], corpus: Corpus, fold: range) -> Iterator[Examples]:
    def examples(rows: list[int]) -> Examples:
        # One record in ten is shown without type and language, as plain text comes.
        records = [sample[row] if row % 10 else replace(sample[row], type="", language="") for row in rows]
        return model.examples(records, corpus.subjects[rows])

    progress = Progress("Scoring held-out records", len(fold))
    for piece in in_threads(examples, in_batches(fold, RECORDS_A_BATCH)):
        progress.add(len(piece.subjects))
        yield piece


class _SourceFitter:
    def __init__(
        self, sample: list[Record], lexicon: Lexicon, vocabulary: Vocabulary, pieces: PretrainedPieces | None
    ) -> None:
        self._types = commonest([record.type for record in sample])
        self._languages = commonest([record.language for record in sample])
        self._parents = parent_rows(vocabulary)
        self._groups, self._encoder = lexicon.names.groups, None
        if pieces:
            self._encoder = Untuned.prepare(lexicon, vocabulary, pieces.vectors, ancestor_rows(self._parents))
            self._names = self._encoder.space.name_vectors(
                [[bare_name(name)] for names in vocabulary.names for name in names]
            )

    def __call__(self, corpus: Corpus, titles: bool = False) -> tuple[Source, ...]:
        catalogue = Catalogue(corpus.titles if titles else [], corpus.subjects)
        neighbours = Neighbours(postings(corpus.vectors["text"]), catalogue)
        text, title = Profiles.fit(corpus, "text"), Profiles.fit(corpus, "title")
        sources: list[Source] = [WholeNames.fit(corpus), neighbours, text, title, PartsOfNames()]
        sources.append(Classifiers.fit(corpus, neighbours.postings, text))
        sources.append(Classifiers.fit(corpus, postings(corpus.vectors["title"]), title))
        if self._encoder:
            encoder = TunedEncoder.fit(corpus, self._encoder)
            sources += [NearRecords(encoder, catalogue), NearSubjects(encoder)]
            sources.append(PieceMatches.fit(encoder, self._names, self._groups))
        if self._parents.nnz:
            sources.append(Hierarchy.fit(self._parents, corpus.frequencies))
        return *sources, Usage.fit(corpus, self._types, self._languages), Companions.fit(corpus)
