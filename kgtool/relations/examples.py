"""What a relation model learns from: pair lists, vocabularies, and the review decisions about them."""

import hashlib
import logging
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from os import PathLike as AnyPath
from pathlib import Path

from kgtool.errors import KgtoolError
from kgtool.graphs.inputs import GraphInput, is_rdflib, read_input
from kgtool.graphs.open_graph import OpenGraph, open_graph
from kgtool.graphs.stored_names import stored_entry
from kgtool.namespaces import KG, SKOS
from kgtool.relations.cascade_training import Example
from kgtool.relations.classify import PairsInput, open_pairs
from kgtool.relations.probe import packaged_pairs
from kgtool.relations.sampling import Kind, PairSampler, question_of, reverse, term_keys
from kgtool.relations.short_prompt import plain_term
from kgtool.relations.verdicts import check_terms
from kgtool.store.folder import StoreFolder
from kgtool.store.graph import text_of
from kgtool.terms import Pair, Relation

#: The first stage's memory grows with the square of this number, and its training time with the cube.
MAX_PAIRS = 8000
#: With fewer pairs of some relation, the packaged pairs are learnt from too.
_LEAST_PAIRS = 20
_PACKAGED_PAIRS = 400
#: A statement's relation, from its object to its subject.
_STATED = {SKOS.broader: Relation.BROADER, KG.synonym: Relation.SAME_AS, KG.noRelation: Relation.OTHER}

log = logging.getLogger(__name__)


@dataclass
class Material:
    names: list[str] = field(default_factory=list)
    decided: list[Pair] = field(default_factory=list)
    listed: list[Pair] = field(default_factory=list)
    vocabularies: list[PairSampler] = field(default_factory=list)
    languages: Counter[str] = field(default_factory=Counter)


def read_material(
    sources: Sequence["GraphInput | PairsInput"], language: str | None, folder: StoreFolder, seed: int
) -> Material:
    material = Material()
    for source in sources:
        if (graph := _as_vocabulary(source, folder)) is None:
            name, pairs = open_pairs(source, folder)  # type: ignore[arg-type]
            if not (labelled := [pair for pair in pairs if pair.relation]):
                raise KgtoolError(f"No pair in {name} has a relation. Add a column named relation.")
            material.listed += labelled
        else:
            with open_graph(graph, store=folder.path, language=language) as opened:
                name = Path(opened.name).name
                sampler = PairSampler(opened, language, seed=seed)
                hierarchy = sampler.hierarchy
                decided = list(_decided_pairs(opened, sampler, hierarchy.language))
            if not (hierarchy.links or decided):
                raise KgtoolError(f"{name} has no broader links and no review decisions to learn from.")
            material.decided += decided
            material.vocabularies.append(sampler)
            material.languages[hierarchy.language] += len(hierarchy)
        material.names.append(name)
    check_terms([*material.decided, *material.listed])
    return material


def choose_examples(
    material: Material, barred: Collection[str], *, hard_share: float, seed: int
) -> list[Example]:
    """In random order.

    Decisions go before pair lists and those before vocabularies, where they disagree and where room runs out.
    """
    given = [Example(pair, reviewed=True) for pair in consistent(material.decided, barred)]
    given += map(Example, shuffled(consistent(material.listed, barred), seed))
    room = max(0, MAX_PAIRS - len(given)) // max(1, len(material.vocabularies))
    drawn = [pair for each in material.vocabularies for pair in _mixture(each, room, hard_share, barred)]
    examples = distinct([*given, *(Example(pair, True) for pair in consistent(drawn, barred))])
    if len(examples) > MAX_PAIRS:
        log.warning("Learning from %s of the %s pairs.", f"{MAX_PAIRS:,}", f"{len(examples):,}")
        del examples[MAX_PAIRS:]
    if not examples:
        raise KgtoolError("No pair is left to learn from: each holds an excluded term, or one term twice.")
    if scarce := _scarce(examples):
        log.warning("With so few pairs of %s, the packaged pairs are learnt from too.", ", ".join(scarce))
        packaged = consistent(packaged_pairs()[:_PACKAGED_PAIRS], barred)
        examples = distinct([*examples, *(Example(pair, packaged=True) for pair in packaged)])
        if scarce := _scarce(examples):
            raise KgtoolError(f"Too few pairs of {', '.join(scarce)} are left to learn from. Exclude less.")
    return sorted(examples, key=lambda example: _lot(example.pair, seed))


def consistent(pairs: Iterable[Pair], barred: Collection[str]) -> list[Pair]:
    """Each pair once, with plain terms; but none with a barred term, or that is given two relations."""
    answers: dict[frozenset[str], set[Pair]] = defaultdict(set)
    for pair in pairs:
        plain = Pair(plain_term(pair.subject), plain_term(pair.object), pair.relation)
        if plain.subject != plain.object and not any(key in barred for key in term_keys([plain])):
            answers[question_of(plain)].add(plain if plain.subject < plain.object else reverse(plain))
    if conflicts := sum(len(each) > 1 for each in answers.values()):
        log.warning("Pairs left out, as they are given two relations: %d", conflicts)
    return [each.pop() for each in answers.values() if len(each) == 1]


def distinct(examples: Iterable[Example]) -> list[Example]:
    """The first example of each question."""
    firsts: dict[frozenset[str], Example] = {}
    for example in examples:
        firsts.setdefault(question_of(example.pair), example)
    return list(firsts.values())


def shuffled(pairs: Iterable[Pair], seed: int) -> list[Pair]:
    return sorted(pairs, key=lambda pair: _lot(pair, seed))


def _scarce(examples: Sequence[Example]) -> list[Relation]:
    counts = Counter(example.pair.relation for example in examples)
    return [each for each in Relation if sum(counts[way] for way in {each, each.inverse}) < _LEAST_PAIRS]


def _lot(pair: Pair, seed: int) -> bytes:
    """A pair keeps its place when others come or go, so training again finds most states in the cache."""
    return hashlib.sha256("\n".join([str(seed), *sorted(question_of(pair))]).encode()).digest()


def _mixture(sampler: PairSampler, room: int, hard_share: float, barred: Collection[str]) -> list[Pair]:
    links = sampler.draw(Kind.HIERARCHY, room // 2, barred=barred)
    synonyms = sampler.draw(Kind.SYNONYM, min(room // 4, len(links)), barred=barred)
    others = min(room - len(links) - len(synonyms), len(links))
    near = sampler.draw_near(round(others * hard_share), barred=barred)
    return [*links, *synonyms, *near, *sampler.draw(Kind.RANDOM, others - len(near), barred=barred)]


def _as_vocabulary(source: "GraphInput | PairsInput", folder: StoreFolder) -> "GraphInput | None":
    """None for a pair list."""
    if is_rdflib(source):
        return source
    if not isinstance(source, str | AnyPath):
        return None
    if entry := stored_entry(source, folder):
        content = entry.content if entry.kind == "source" else entry.kind
    else:
        content = read_input(source).content
    if content not in ("graph", "pairs"):
        raise KgtoolError(f"{source} is neither a vocabulary nor a pair list.")
    return source if content == "graph" else None


def _decided_pairs(opened: OpenGraph, sampler: PairSampler, language: str) -> Iterator[Pair]:
    """A rejected link or synonym takes the relation that the curated vocabulary gives it, usually `other`."""
    for decision, stands in opened.verdicts():
        change = decision.change
        stated, ends = _STATED.get(change.lead.predicate), (change.lead.object, change.lead.subject)
        if stated is None or change.kind in ("prune", "verbatim"):
            continue
        first, second = (opened.curated.label(change.new_label(node) or node, language) for node in ends)
        if first == text_of(ends[0]) or second == text_of(ends[1]):
            continue  # The concept has gone from the vocabulary, and its label with it.
        if stands:
            yield Pair(first, second, stated)
        elif len(known := sampler.hierarchy.relations(first, second)) == 1 and known != [stated]:
            yield Pair(first, second, known[0])
