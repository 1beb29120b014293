"""Candidate pairs of concepts, and what their names and definitions say of each pair."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations, pairwise
from typing import Any, NamedTuple

import numpy as np
import Stemmer
from numpy.typing import NDArray
from rapidfuzz import fuzz
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer

from kgtool.mappings.concepts import Concept
from kgtool.mappings.names import (
    STOP_WORDS,
    as_number,
    is_mark,
    joined,
    qualified,
    respelt,
    uninverted,
    words_of,
)
from kgtool.models.encoders import Encoder

Integers = NDArray[np.intp]
Floats = NDArray[np.floating[Any]]
Stems = frozenset[str]

_MOST_NAMES, _LONGEST_TEXT = 16, 300
#: The neighbours of each name, by meaning and by spelling; and the candidates kept for each concept.
_NEIGHBOURS, _CANDIDATES = 8, 16
#: An n-gram that more names share finds no candidates, which keeps the search linear.
_MOST_SHARING = 400
_CELLS_A_BLOCK, _ROWS_A_BLOCK = 2**23, 20_000


class Side:
    """One vocabulary's names in flat arrays, a concept's together."""

    def __init__(self, concepts: Sequence[Concept], encoder: Encoder) -> None:
        self.concepts = concepts
        self.names = [name for each in concepts for name in each.names[:_MOST_NAMES]]
        self.counts = np.array([len(each.names[:_MOST_NAMES]) for each in concepts])
        self.starts = np.cumsum(self.counts) - self.counts
        self.owners = np.repeat(np.arange(len(concepts)), self.counts)
        self.preferred = np.array([name.preferred for name in self.names])
        self.languages = np.array([hash(name.language) if name.language else 0 for name in self.names])
        texts = [name.text.replace("_", " ")[:_LONGEST_TEXT] for name in self.names]
        self.vectors = _encoded(texts, encoder)
        words = [words_of(uninverted(text)) or (text,) for text in texts]
        self.spellings = [" ".join(map(respelt, each)) for each in words]
        self.stems = _stemmed(words, [name.language for name in self.names])
        bare = (words_of(qualified(text)[0]) if text[-1] in ")>]" else () for text in texts)
        #: Ever looser: the letters, the stems in any order, and the letters without a qualifier.
        self.keys = np.array(
            [
                (hash(joined(own)), hash(stems), hash(joined(short or own)))
                for own, stems, short in zip(words, self.stems, bare, strict=True)
            ]
        )
        self.parents = _incidence([each.parents for each in concepts])
        self.related = _incidence([each.related for each in concepts])

    def names_of(self, concept: int) -> range:
        return range(self.starts[concept], self.starts[concept] + self.counts[concept])


class Pairs(NamedTuple):
    #: Positions among the source's concepts and the target's.
    rows: Integers
    columns: Integers
    #: Those of the two names that are most alike.
    names: Integers
    other_names: Integers
    features: dict[str, Floats]

    def only(self, kept: NDArray[Any]) -> "Pairs":
        rows, columns, names, others = (each[kept] for each in self[:4])
        return Pairs(rows, columns, names, others, {key: each[kept] for key, each in self.features.items()})


def candidate_pairs(source: Side, target: Side, encoder: Encoder, wanted: Iterable[tuple[int, int]]) -> Pairs:
    """The likeliest few for each concept of the source, and those that are `wanted` in any case."""
    grams = TfidfVectorizer(analyzer=_ngrams, dtype=np.float32).fit_transform(
        source.spellings + target.spellings
    )
    letters, other_letters = grams[: len(source.names)], grams[len(source.names) :]
    size = len(target.concepts)
    found = [*_by_meaning(source, target), *_by_spelling(letters, other_letters), _by_key(source, target)]
    forced = np.array([row * size + column for row, column in wanted], int)
    near = np.concatenate([source.owners[a] * size + target.owners[b] for a, b in found])
    cells = np.union1d(near, forced)
    blocks = [
        _compared(source, target, letters, other_letters, *np.divmod(cells[at : at + _ROWS_A_BLOCK], size))
        for at in range(0, len(cells), _ROWS_A_BLOCK)
    ]
    rows, columns, names, others = (np.concatenate([each[part] for each in blocks]) for part in range(4))
    features = {key: np.concatenate([each.features[key] for each in blocks]) for key in blocks[0].features}
    features["found"] = np.isin(cells, near) & (ranks(rows, features["likeness"]) < _CANDIDATES)
    kept = (features["found"] > 0) | np.isin(cells, forced)
    pairs = Pairs(rows, columns, names, others, features).only(kept)
    pairs.features.update(
        _differences(source, target, pairs), definitions=_definitions(source, target, pairs, encoder)
    )
    return pairs


def ranks(groups: Integers, scores: Floats) -> Integers:
    """Each score's place in its group, from 0 for the highest."""
    order = np.lexsort((-scores, groups))
    places = np.empty(len(groups), np.intp)
    places[order] = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
    return places


def _by_meaning(source: Side, target: Side) -> Iterator[tuple[Integers, Integers]]:
    count = min(_NEIGHBOURS, len(target.names))
    step = max(64, _CELLS_A_BLOCK // len(target.names))
    for start in range(0, len(source.names), step):
        scores = source.vectors[start : start + step] @ target.vectors.T
        for _ in range(count):  # For so few, quicker than a partition.
            lines, best = np.arange(len(scores)), scores.argmax(1)
            scores[lines, best] = -2
            yield start + lines, best


def _by_spelling(letters: Any, other_letters: Any) -> Iterator[tuple[Integers, Integers]]:
    is_rare = np.bincount(other_letters.indices, minlength=letters.shape[1]) <= _MOST_SHARING
    postings = (other_letters @ sparse.diags_array(is_rare.astype(np.float32))).T.tocsr()
    postings.eliminate_zeros()
    for start in range(0, letters.shape[0], 1000):
        scores = letters[start : start + 1000] @ postings
        for line, (low, high) in enumerate(pairwise(scores.indptr), start):
            own = scores.data[low:high]
            best = own.argpartition(-_NEIGHBOURS)[-_NEIGHBOURS:] if len(own) > _NEIGHBOURS else own > 0
            yield np.full(min(len(own), _NEIGHBOURS), line), scores.indices[low:high][best]


def _by_key(source: Side, target: Side) -> tuple[Integers, Integers]:
    found = []
    for own, other in zip(source.keys.T, target.keys.T, strict=True):
        order = np.argsort(other, kind="stable")
        lows, highs = (np.searchsorted(other[order], own, side) for side in ("left", "right"))
        for name in np.flatnonzero(highs > lows):
            found += [(name, each) for each in order[lows[name] : highs[name]][: 2 * _CANDIDATES]]
    names, others = np.array(found, np.intp).reshape(-1, 2).T
    return names, others


def _compared(
    source: Side, target: Side, letters: Any, other_letters: Any, rows: Integers, columns: Integers
) -> Pairs:
    """Each name of one concept against each of the other."""
    sizes = source.counts[rows] * target.counts[columns]
    starts, pair = np.cumsum(sizes) - sizes, np.repeat(np.arange(len(rows)), sizes)
    own, other = np.divmod(np.arange(len(pair)) - starts[pair], target.counts[columns][pair])
    own, other = own + source.starts[rows][pair], other + target.starts[columns][pair]
    parts = [slice(at, at + _ROWS_A_BLOCK) for at in range(0, len(pair), _ROWS_A_BLOCK)]
    meaning = np.concatenate(
        [np.einsum("ij,ij->i", source.vectors[own[at]], target.vectors[other[at]]) for at in parts]
    )
    spelling = np.concatenate(
        [np.asarray(letters[own[at]].multiply(other_letters[other[at]]).sum(1)).ravel() for at in parts]
    )
    tags, other_tags = source.languages[own], target.languages[other]
    alike = (tags == other_tags) | (tags == 0) | (other_tags == 0)
    preferred = source.preferred[own].astype(int) + target.preferred[other]
    equality = ((source.keys[own] == target.keys[other]) * [3, 2, 1]).max(1)
    likeness = 0.65 * meaning + 0.35 * spelling + 0.1 * equality + 0.02 * preferred + 0.02 * alike
    best = np.flatnonzero(ranks(pair, likeness) == 0)

    def most(values: NDArray[Any]) -> Floats:
        return np.maximum.reduceat(values, starts).astype(np.float32)

    def mean(values: NDArray[Any], among: NDArray[Any]) -> Floats:
        return np.add.reduceat(values * among, starts) / np.add.reduceat(among * 1.0, starts)

    features = {
        "likeness": most(likeness),
        "meaning": most(meaning),
        "spelling": most(spelling),
        "preferred_meaning": most(meaning * (preferred == 2)),
        "preferred_spelling": most(spelling * (preferred == 2)),
        "mean_meaning": mean(meaning, preferred >= 0),
        "equal": most(equality * alike),
        "equal_abroad": most(equality),
        "equal_preferred": most(equality * (preferred == 2)),
        "equal_preferred_at_home": most(equality * (preferred == 2) * alike),
        "meaning_at_home": np.where(most(alike), most(meaning * alike * (preferred == 2)), np.nan),
        "mean_preferred_meaning": mean(meaning, preferred == 2),
        "equal_half_preferred": most(equality * (preferred >= 1)),
        "equal_names": np.add.reduceat((equality > 1) * 1.0, starts),
        "shared_language": most(alike),
        "best_meaning": meaning[best],
        "best_spelling": spelling[best],
        "best_preferred": preferred[best],
        "best_language": alike[best],
    }
    return Pairs(rows, columns, own[best], other[best], features)


def _differences(source: Side, target: Side, pairs: Pairs) -> dict[str, Floats]:
    """The words by which two names differ, and whether the vocabularies' own synonyms differ so."""
    frequency = Counter(stem for side in (source, target) for stems in side.stems for stem in stems)
    total = len(source.names) + len(target.names)
    weight = {stem: math.log(total / count) / math.log(total) + 0.01 for stem, count in frequency.items()}
    groups = [
        [(side.names[at].language, side.stems[at]) for at in side.names_of(concept)]
        for side in (source, target)
        for concept in range(len(side.concepts))
    ]
    is_equal = pairs.features["equal"] > 1
    synonyms = [set(each) for each in groups if len(each) > 1]
    synonyms += (
        {*groups[row], *groups[len(source.concepts) + column]}
        for row, column in zip(pairs.rows[is_equal], pairs.columns[is_equal], strict=True)
    )
    # Each difference counts once for the words around it, however many concepts and forms show it.
    seen = {
        (frozenset((one - other, other - one)), one & other)
        for group in synonyms
        for (tag, one), (other_tag, other) in combinations(group, 2)
        if tag == other_tag and one & other and 0 < len(one ^ other) <= 4
    }
    harmless = Counter(difference for difference, _ in seen)
    optional = Counter(stem for difference, _ in seen for part in difference for stem in part)
    # The target is taken to say each thing once, so what tells its concepts apart matters.
    telling = Counter[Stems]()
    for side in source, target:
        labels = {stems for stems, chosen in zip(side.stems, side.preferred, strict=True) if chosen}
        telling.update(frozenset([stem]) for each in labels for stem in each if each - {stem} in labels)

    def describe(name: int, other_name: int) -> tuple[float, ...]:
        one, other = source.stems[name], target.stems[other_name]
        text, other_text = source.spellings[name], target.spellings[other_name]
        extra, lacking = one - other, other - one
        shared, more, less = (
            math.fsum(map(weight.__getitem__, each)) for each in (one & other, extra, lacking)
        )
        difference = frozenset((extra, lacking))
        left, right = " ".join(sorted(extra)), " ".join(sorted(lacking))
        return (
            shared / (shared + more + less + 1e-9),
            max(more, less),
            min(more, less),
            len(extra) + len(lacking),
            len(one & other),
            any(map(is_mark, extra)) + any(map(is_mark, lacking)),
            harmless[difference] - ((difference, one & other) in seen),
            min(((optional[each] / (frequency[each] + 3)) for each in one ^ other), default=1),
            math.nan
            if extra and lacking
            else max((telling[frozenset([each])] / (frequency[each] + 1) for each in one ^ other), default=0),
            fuzz.ratio(left, right) if extra and lacking else math.nan,
            fuzz.ratio(text, other_text),
            min(len(text), len(other_text)),
            text in other_text or other_text in text,
            more - less,
            len(text) - len(other_text),
            text.endswith(other_text) - other_text.endswith(text),
            text.startswith(other_text) - other_text.startswith(text),
        )

    keys = "overlap more_words fewer_words differing shared marks harmless optional telling rest_ratio"
    keys += " ratio length contained surplus longer head modifier"
    described = np.array([*map(describe, pairs.names.tolist(), pairs.other_names.tolist())], np.float32)
    return dict(zip(keys.split(), described.T, strict=True))


def _definitions(source: Side, target: Side, pairs: Pairs, encoder: Encoder) -> Floats:
    """How alike they are, for the closest candidates of which both have one."""
    likeness = np.full(len(pairs.rows), np.nan, np.float32)
    near = np.flatnonzero(
        (ranks(pairs.rows, pairs.features["likeness"]) < 3) & (pairs.features["meaning"] > 0.7)
    )
    texts = {
        at: (one[:_LONGEST_TEXT], other[:_LONGEST_TEXT])
        for at in near
        if (one := source.concepts[pairs.rows[at]].definition)
        and (other := target.concepts[pairs.columns[at]].definition)
    }
    if texts:
        own, others = (_encoded(each, encoder) for each in zip(*texts.values(), strict=True))
        likeness[list(texts)] = np.einsum("ij,ij->i", own, others)
    return likeness


def _encoded(texts: Sequence[str], encoder: Encoder) -> Floats:
    first = encoder.encode(texts[:_ROWS_A_BLOCK])
    vectors = np.empty((len(texts), first.shape[1]), np.float32)
    for at in range(0, len(texts), _ROWS_A_BLOCK):
        vectors[at : at + _ROWS_A_BLOCK] = encoder.encode(texts[at : at + _ROWS_A_BLOCK]) if at else first
    return vectors


def _stemmed(words: Sequence[Sequence[str]], languages: Sequence[str]) -> list[Stems]:
    stem = {}
    for language in set(languages):
        try:
            stem[language] = Stemmer.Stemmer(language or "en").stemWord
        except KeyError:
            stem[language] = str
    return [
        frozenset([respelt(stem[language](as_number(word))) for word in own if word not in STOP_WORDS] or own)
        for own, language in zip(words, languages, strict=True)
    ]


def _ngrams(text: str) -> list[str]:
    """Runs of five letters join them, since few of those are common even in a large vocabulary."""
    padded = f" {text} "
    return [padded[at : at + size] for size in (3, 5) for at in range(len(padded) - size + 1)] or [padded]


def _incidence(links: Sequence[Sequence[int]]) -> sparse.csr_array:
    columns = np.array([other for own in links for other in own], np.intp)
    starts = np.cumsum([0, *map(len, links)])
    return sparse.csr_array((np.ones(len(columns), np.float32), columns, starts), (len(links), len(links)))
