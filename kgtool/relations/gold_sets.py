"""Balanced gold sets of pairs, drawn from a vocabulary."""

import logging
import random
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from kgtool.errors import KgtoolError
from kgtool.formats.file_sets import replacing_together
from kgtool.formats.table_writer import TABLE_EXTENSIONS, write_table
from kgtool.graphs.inputs import GraphInput, PathLike, as_stated, one_or_more
from kgtool.graphs.open_graph import open_graph
from kgtool.graphs.outputs import check_output
from kgtool.relations.classify import PairsInput, open_pairs
from kgtool.relations.sampling import Kind, PairSampler, reverse, term_keys
from kgtool.store.folder import StoreFolder, StorePath
from kgtool.terms import Pair

#: The smallest draws first: each bars its terms from those that follow.
_SPLITS = {"val": 0.1, "test": 0.2, "train": 0.7}
_WHOLE = {"all": 1.0}

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class GoldSet:
    #: `all`, or else `train`, `val` or `test`.
    split: str
    pairs: list[Pair]
    file: Path | None


def sample(
    vocab: GraphInput,
    *,
    output: PathLike | None = None,
    size: int = 1000,
    hard: bool = False,
    split: bool = False,
    exclude: PathLike | Sequence[PairsInput] = (),
    seed: int = 0,
    language: str | None = None,
    from_format: str | None = None,
    encoding: str | None = None,
    store: StorePath = None,
) -> list[GoldSet]:
    """Draw equally many pairs of each relation, `size` in all or as many as the vocabulary allows.

    `other` pairs are random, or with `hard` siblings and related terms. `split` makes three sets that share
    no term, and writes them beside `output`, as NAME-train, NAME-val and NAME-test.
    """
    vocab = as_stated(vocab, from_format, encoding)
    if size < 4:
        raise KgtoolError("The size must be 4 or more: one pair for each relation.")
    folder, shares = StoreFolder(store), _SPLITS if split else _WHOLE
    files = {name: _file(Path(output), name) if output else None for name in shares}
    for file in filter(None, files.values()):
        check_output(file, TABLE_EXTENSIONS, inputs=[vocab, *one_or_more(exclude)])
    barred = excluded_terms(exclude, folder)
    with open_graph(vocab, store=folder.path, language=language) as opened:
        sampler = PairSampler(opened, language, seed=seed)
    pools = _pools(sampler, size // 4, hard, barred)
    if not pools["broader"]:
        raise KgtoolError("The vocabulary has no broader or narrower link to draw.")
    if not pools["other"]:
        raise KgtoolError(
            f"The vocabulary has no {'siblings or related' if hard else 'unlinked'} terms to draw."
        )
    if not pools["same-as"]:
        log.warning("The vocabulary has no synonyms to draw, so there are no same-as pairs.")
    relations = [relation for relation, pool in pools.items() if pool]
    each = min(len(pools[relation]) for relation in relations)
    while not (drawn := _draw(sampler, shares, each, relations, hard, barred)):
        if not (each := each * 9 // 10):
            raise KgtoolError("The vocabulary is too small for three sets that share no term.")
    if each < size // 4:
        log.warning("The vocabulary allows only about %d pairs of each relation.", each)
    for pairs in drawn.values():
        random.Random(seed).shuffle(pairs)
    # A new training set beside an old test set would share terms with it.
    named = {name: path for name, path in files.items() if path}
    with replacing_together(list(named.values())) as drafts:
        for name, draft in zip(named, drafts, strict=True):
            rows = [(pair.subject, pair.object, str(pair.relation)) for pair in drawn[name]]
            write_table(draft, ["subject", "object", "relation"], rows)
    return [GoldSet(name, drawn[name], files[name]) for name in sorted(drawn, key=lambda name: -shares[name])]


def excluded_terms(lists: PathLike | Sequence[PairsInput], folder: StoreFolder) -> set[str]:
    return term_keys(pair for each in one_or_more(lists) for pair in open_pairs(each, folder)[1])


def _file(output: Path, split: str) -> Path:
    return output if split in _WHOLE else output.with_name(f"{output.stem}-{split}{output.suffix}")


def _draw(
    sampler: PairSampler,
    shares: dict[str, float],
    each: int,
    relations: list[str],
    hard: bool,
    barred: Collection[str],
) -> dict[str, list[Pair]] | None:
    """None if the vocabulary runs out."""
    drawn: dict[str, list[Pair]] = {}
    for name, share in shares.items():
        count = max(1, round(each * share))
        pools = _pools(sampler, count, hard, barred)
        if any(len(pools[relation]) < count for relation in relations):
            return None
        drawn[name] = [pair for relation in relations for pair in pools[relation]]
        barred = {*barred, *term_keys(drawn[name])}
    return drawn


def _pools(sampler: PairSampler, count: int, hard: bool, barred: Collection[str]) -> dict[str, list[Pair]]:
    links = sampler.draw(Kind.HIERARCHY, 2 * count, barred=barred)
    synonyms = sampler.draw(Kind.SYNONYM, count, barred=barred)
    others = (
        sampler.draw_near(count, barred=barred) if hard else sampler.draw(Kind.RANDOM, count, barred=barred)
    )
    return {
        "broader": links[::2],
        "narrower": [reverse(link) for link in links[1::2]],
        # Else the preferred label would always come first.
        "same-as": [reverse(pair) if place % 2 else pair for place, pair in enumerate(synonyms)],
        "other": others,
    }
