"""Fine-tuning a static encoder, so that a record's vector lies near those of its subjects' names.

A text's vector is the weighted sum of its terms' vectors. That is cheap enough to train on a whole
catalogue with a processor, which a transformer is not.
"""

import numpy as np
from scipy.sparse import hstack, vstack

from kgtool.parallel import in_threads
from kgtool.progress import Progress
from kgtool.subjects.arrays import Floats, Integers, Rows
from kgtool.subjects.sparse import Parts, as_rows, compiled, parts, row_of_each

#: A vector is made of parts that are tuned apart. Their errors differ, so they beat one part of their size.
_PARTS, _DIMENSIONS = 2, 256
_TYPICAL_PIECES = 30_000
_RECORDS_A_STEP = 1024
_PASSES, _MOST_STEPS = 4, 2000
_RANDOM_SUBJECTS = 500
_SHARPNESS = 16.0
_DROPPED = 0.3
_RATE = 0.6


def initial_vectors(pretrained: Floats, rarities: Floats, terms: int) -> Floats:
    """The pieces' vectors, cut to the main directions of the corpus's commonest. The rest start at 0."""
    common = pretrained[np.argsort(rarities[: len(pretrained)], kind="stable")[:_TYPICAL_PIECES]]
    centre = common.mean(axis=0)
    common -= centre
    directions = np.linalg.eigh(common.T @ common)[1][:, ::-1][:, :_DIMENSIONS]
    directions = directions / (np.linalg.norm(common @ directions, axis=1).mean() + 1e-9)
    vectors = np.zeros((terms, _PARTS, directions.shape[1]), np.float32)
    for start in range(0, len(pretrained), _TYPICAL_PIECES):
        block = (pretrained[start : start + _TYPICAL_PIECES] - centre) @ directions
        vectors[start : start + len(block)] = block[:, None]
    return vectors.reshape(terms, -1)


def embed(texts: Rows, vectors: Floats) -> Floats:
    sums = summed(texts, vectors)
    sums /= np.sqrt(np.einsum("ij,ij->i", sums, sums))[:, None] + np.float32(1e-9)
    return sums


def summed(texts: Rows, vectors: Floats) -> Floats:
    if texts.shape[1] != len(vectors):
        raise ValueError("The texts and vectors do not fit together.")
    return _summed(parts(texts), vectors, 0, vectors.shape[1])


def tune(vectors: Floats, records: Rows, names: Rows, subjects: Rows) -> None:
    """Each record has to pick its own subjects from those of a thousand others, and some that are random."""
    list(in_threads(lambda part: _tune_part(part, vectors, records, names, subjects), range(_PARTS)))


def _tune_part(part: int, vectors: Floats, records: Rows, names: Rows, subjects: Rows) -> None:
    random, width = np.random.default_rng(part), vectors.shape[1] // _PARTS
    squares = np.full(len(vectors), 1e-2, np.float32)
    count = records.shape[0]
    size = _step_size(count)
    steps = min(_MOST_STEPS, _PASSES * (count // size))
    order = np.concatenate([random.permutation(count) for _ in range(steps * size // count + 1)])
    progress = Progress("Tuning the encoder", None if part else steps)
    for step in range(steps):
        chosen = order[step * size : (step + 1) * size]
        given = subjects[chosen]
        offered = np.union1d(given.indices, random.integers(names.shape[0], size=_RANDOM_SUBJECTS))
        bags = records[chosen]
        bags.data *= random.random(bags.nnz, np.float32) > _DROPPED
        bags.eliminate_zeros()
        bags.resize(size, len(vectors))
        texts = vstack([bags, names[offered]], "csr")
        sums = _summed(parts(texts), vectors, part * width, width)
        lengths = np.linalg.norm(sums, axis=1, keepdims=True) + np.float32(1e-3)
        units = sums / lengths
        own = row_of_each(given), np.searchsorted(offered, given.indices)
        pulls = _errors(units[:size] @ units[size:].T, *own)
        slopes = np.concatenate([pulls @ units[size:], pulls.T @ units[:size]])
        slopes = (slopes - units * np.einsum("ij,ij->i", slopes, units)[:, None]) / lengths
        rate = np.float32(_RATE * min(1, 2 - 2 * step / steps))
        _descend(parts(texts.T.tocsr()), slopes, vectors, part * width, squares, rate)
        progress.add()


def with_own_terms(names: Rows, frequencies: Integers) -> Rows:
    """Gives each trained subject a term of its own, for what its name does not say."""
    trained = frequencies > 0
    weights = 0.5 * frequencies[trained] / (frequencies[trained] + 5)
    own = as_rows(weights, np.arange(len(weights)), np.cumsum([0, *trained]), len(weights))
    return hstack([names, own], "csr")


def offsets(frequencies: Integers, records: int) -> Floats:
    """What to add to similarities, since tuning holds a frequent subject's frequency against it."""
    offered = 1 - np.exp(-frequencies * _step_size(records) / records - _RANDOM_SUBJECTS / len(frequencies))
    added: Floats = (0.5 * np.log(offered) / _SHARPNESS).astype(np.float32)
    return added


def _step_size(records: int) -> int:
    return min(_RECORDS_A_STEP, max(1, records // 8))


def _errors(similarities: Floats, rows: Integers, columns: Integers) -> Floats:
    """The slope of a softmax loss in which a record's own subjects do not compete with each other."""
    odds = np.exp(np.multiply(similarities, _SHARPNESS, out=similarities), out=similarities)
    own = odds[rows, columns]
    odds[rows, columns] = 0
    rivals = odds.sum(axis=1)[rows]
    shares = np.bincount(rows)[rows] ** -0.5 / (own + rivals)
    odds *= np.bincount(rows, shares, len(odds)).astype(np.float32)[:, None]
    odds[rows, columns] = -rivals * shares
    return odds


@compiled
def _summed(texts: Parts, vectors: Floats, first: int, width: int) -> Floats:
    weights, terms, starts = texts
    sums = np.zeros((len(starts) - 1, width), np.float32)
    for row in range(len(sums)):
        total = sums[row]
        for at in range(starts[row], starts[row + 1]):
            weight, vector = weights[at], vectors[terms[at]][first : first + width]
            for dimension in range(len(total)):
                total[dimension] += weight * vector[dimension]
    return sums


@compiled
def _descend(
    terms: Parts, slopes: Floats, vectors: Floats, first: int, squares: Floats, rate: np.float32
) -> None:
    """A step of AdaGrad with one rate for each term, which touches only the terms that occur."""
    weights, texts, starts = terms
    slope = np.zeros(slopes.shape[1], np.float32)
    for term in range(len(vectors)):
        if starts[term] == starts[term + 1]:
            continue
        for at in range(starts[term], starts[term + 1]):
            weight, part = weights[at], slopes[texts[at]]
            for dimension in range(len(slope)):
                slope[dimension] += weight * part[dimension]
        square = np.float32(0)
        for dimension in range(len(slope)):
            square += slope[dimension] * slope[dimension]
        squares[term] += square
        step, vector = rate / np.sqrt(squares[term]), vectors[term][first : first + len(slope)]
        for dimension in range(len(slope)):
            vector[dimension] -= step * slope[dimension]
            slope[dimension] = 0
