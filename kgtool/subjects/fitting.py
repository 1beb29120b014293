"""Fitting a model: the sources on all records, and the ranker on records that the sources had not seen."""

import heapq
import logging
import math
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np

from kgtool.errors import KgtoolError
from kgtool.formats.records.record import Record
from kgtool.subjects.analysis import Analyser, Batch, has_stemmer, title_and_abstract, words_of
from kgtool.subjects.arrays import Integers
from kgtool.subjects.cores import in_batches, in_threads
from kgtool.subjects.corpus import BATCH_SIZE, Corpus, Lexicon, TermSpace
from kgtool.subjects.model import RECORDS_A_BATCH, SubjectModel
from kgtool.subjects.names import NameIndex
from kgtool.subjects.pieces import PieceSpace, PretrainedPieces, Tokens
from kgtool.subjects.ranker import Examples, Ranker
from kgtool.subjects.sources import Source
from kgtool.subjects.sources.classifiers import Classifiers
from kgtool.subjects.sources.habits import Companions, Usage, commonest
from kgtool.subjects.sources.meanings import NearRecords, NearSubjects, TunedEncoder
from kgtool.subjects.sources.mentions import PartsOfNames, WholeNames
from kgtool.subjects.sources.neighbours import Catalogue, Neighbours, postings
from kgtool.subjects.sources.profiles import Profiles
from kgtool.subjects.spaces import Space
from kgtool.subjects.vocabulary import Vocabulary

MAX_RECORDS = 2_000_000
#: Terms and their weights come from so many records, which are all that is ever held as text.
_SAMPLE = 120_000
_FOLDS = 6
_RANKER_RECORDS, _ENOUGH_RANKER_RECORDS = 16_000, 3_000
_CALIBRATING_ONE_IN = 8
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
    #: The records on which the ranker was fitted, and those on which it was only calibrated.
    ranking: Examples | None
    calibrating: Examples | None


def title_key(record: Record) -> int:
    """Editions share a title, and so a key: they are held out together or not at all."""
    return zlib.crc32(" ".join(words_of(title_and_abstract(record)[0])).casefold().encode())


def stemmed_languages(record_languages: Iterable[str], vocabulary: Vocabulary) -> list[str]:
    """The main languages of the records, then that of the labels. English goes last, as it cuts deepest."""
    counts = Counter(record_languages)
    main = [tag for tag, count in counts.most_common(3) if count >= _LANGUAGE_SHARE * counts.total()]
    tags = {tag.partition("-")[0] for tag in [*main, *list(vocabulary.subjects.labels)[:1]]}
    return sorted(filter(has_stemmer, tags), key=lambda tag: (tag == "en", tag))


def fit_model(records: Records, vocabulary: Vocabulary, pieces: PretrainedPieces | None) -> Fitted:
    """The fast profile or, with an encoder's pieces, the best."""
    sample, keys = _sample(records)
    log.info("Reading the words of %s records", f"{len(keys):,}")
    lexicon = _lexicon(sample, vocabulary, pieces)
    fit_sources = _SourceFitter(sample, lexicon, vocabulary, pieces)
    if len(keys) > len(sample):
        taken = set(np.argsort(keys, kind="stable")[: len(sample)].tolist())
        others = np.array([row for row in range(len(keys)) if row not in taken])
        rest = (record for row, record in enumerate(records()) if row not in taken)
        corpus = Corpus.build(chain(sample, rest), len(keys), lexicon, vocabulary)
        keys = np.concatenate([np.sort(keys)[: len(sample)], keys[others]])
    else:
        corpus, keys = Corpus.build(sample, len(keys), lexicon, vocabulary), np.sort(keys)
    folds = list(_folds(keys[: len(sample)]))
    del sample[folds[-1].stop if folds else 0 :]
    untrained = SubjectModel(lexicon, (), Ranker([]), np.ones(len(lexicon.subjects), bool))
    held_out = []
    for number, fold in enumerate(folds, 1):
        log.info(
            "Fitting the sources without %s records (round %s of %s)", f"{len(fold):,}", number, len(folds)
        )
        others = np.flatnonzero(~np.isin(keys, keys[fold.start : fold.stop]))
        held_out += _examples(
            replace(untrained, sources=fit_sources(corpus.only(others))), sample, corpus, fold
        )
    ranker, ranking, calibrating = untrained.ranker, None, None
    if held_out and (examples := Examples.joined(held_out)).present.any():
        held_out.clear()
        log.info("Fitting the ranker")
        cut = max(1, len(examples.subjects) // _CALIBRATING_ONE_IN)
        ranking, calibrating = examples[cut:], examples[:cut]
        ranker = Ranker.fit(ranking, calibrating)
    log.info("Fitting the sources on all records")
    model = replace(untrained, sources=fit_sources(corpus), ranker=ranker)
    return Fitted(model, corpus.frequencies, len(corpus), ranking, calibrating)


def _sample(records: Records) -> tuple[list[Record], Integers]:
    """The records with the lowest keys, in that order, and the keys of all in theirs."""
    keys: list[int] = []

    def noted_key(record: Record) -> int:
        if len(keys) == MAX_RECORDS:
            raise KgtoolError(
                f"The corpus is over the limit of {MAX_RECORDS:,} records. Train on a part of it."
            )
        keys.append(title_key(record))
        return keys[-1]

    return heapq.nsmallest(_SAMPLE, records(), key=noted_key), np.array(keys)


def _lexicon(sample: list[Record], vocabulary: Vocabulary, pieces: PretrainedPieces | None) -> Lexicon:
    analyser = Analyser(stemmed_languages((record.language for record in sample), vocabulary))

    tokens = Tokens(pieces.tokenizer, len(pieces.vectors)) if pieces else None

    def census(records: list[Record]) -> tuple[Any, ...]:
        batch = Batch(records, analyser)
        return (
            Space.census("text", batch),
            Space.census("title", batch),
            tokens and PieceSpace.census(tokens, batch),
        )

    text, title, by_piece = zip(*in_threads(census, in_batches(sample, BATCH_SIZE)), strict=True)
    spaces: list[TermSpace] = [Space.fit("text", text, len(sample)), Space.fit("title", title, len(sample))]
    if tokens:
        spaces.append(PieceSpace.fit(tokens, analyser, by_piece, len(sample)))
    return Lexicon(vocabulary.subjects, analyser, NameIndex.build(vocabulary, analyser), tuple(spaces))


def _folds(keys: Integers) -> Iterator[range]:
    """Stretches of the ascending keys. A small corpus is held out part by part, all of it in turn."""
    size = min(math.ceil(len(keys) / _FOLDS), _RANKER_RECORDS)
    start = 0
    while start < min(len(keys), _ENOUGH_RANKER_RECORDS) and keys[0] != keys[-1]:
        stop = int(np.searchsorted(keys, keys[min(start + size, len(keys)) - 1], "right"))
        if (start, stop) == (0, len(keys)):
            stop = int(np.searchsorted(keys, keys[-1]))
        yield range(start, min(stop, start + _RANKER_RECORDS))
        start = stop


def _examples(model: SubjectModel, sample: list[Record], corpus: Corpus, fold: range) -> list[Examples]:
    def examples(rows: list[int]) -> Examples:
        # One record in ten is shown without type and language, as plain text comes.
        records = [sample[row] if row % 10 else replace(sample[row], type="", language="") for row in rows]
        return model.examples(records, corpus.subjects[rows])

    return list(in_threads(examples, in_batches(fold, RECORDS_A_BATCH)))


class _SourceFitter:
    def __init__(
        self, sample: list[Record], lexicon: Lexicon, vocabulary: Vocabulary, pieces: PretrainedPieces | None
    ) -> None:
        self._types = commonest([record.type for record in sample])
        self._languages = commonest([record.language for record in sample])
        self._encoder = None
        if pieces and isinstance(space := lexicon.spaces[-1], PieceSpace):
            preferred = [[name for name in names if names[name]] or names for names in vocabulary.names]
            self._encoder = space, pieces.vectors, space.name_vectors(preferred)

    def __call__(self, corpus: Corpus) -> tuple[Source, ...]:
        catalogue = Catalogue(corpus.titles, corpus.subjects)
        neighbours = Neighbours(postings(corpus.vectors["text"]), catalogue)
        text, title = Profiles.fit(corpus, "text"), Profiles.fit(corpus, "title")
        sources: list[Source] = [WholeNames.fit(corpus), neighbours, text, title, PartsOfNames()]
        sources.append(Classifiers.fit(corpus, neighbours.postings, text))
        sources.append(Classifiers.fit(corpus, postings(corpus.vectors["title"]), title))
        if self._encoder:
            encoder = TunedEncoder.fit(corpus, *self._encoder)
            sources += [NearRecords(encoder, catalogue), NearSubjects(encoder)]
        return *sources, Usage.fit(corpus, self._types, self._languages), Companions.fit(corpus)
