"""The `diff` verb: what changed between two versions of a vocabulary, one entry for each editorial act."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path

from pyoxigraph import BlankNode, Literal, NamedNode, Triple

from kgtool.curation.comparison import KINDS, RESTATED, Act, Comparison, Version, kind_of
from kgtool.curation.release_notes import NOTE_EXTENSIONS, Difference, write_release_notes
from kgtool.errors import KgtoolError
from kgtool.graphs.inputs import GraphInput, PathLike
from kgtool.graphs.open_graph import OpenGraph, open_graph
from kgtool.graphs.outputs import check_output
from kgtool.namespaces import DCTERMS, KG, RDF, SKOS, SKOSXL
from kgtool.store.folder import StorePath
from kgtool.store.graph import Node, Term, as_stored, text_of
from kgtool.terms import folded
from kgtool.vocabulary.labels import best_label, label_of, labels_of, tagged
from kgtool.vocabulary.links import both_directions, canonical, parents
from kgtool.vocabulary.patched_graph import NetPatch

#: What the concepts of a table or a list are in.
_NO_SCHEME = NamedNode("urn:kgtool:scheme")
#: What `export --provenance` adds is about the changes, and no change itself.
_PROVENANCE = re.compile(
    rf"(?m)^(?:<urn:sha256:|<urn:kgtool:(?:decisions|graph:|term:|version:)"
    rf"|[^ ]*+ {KG.newLabel} ).*\n".encode()
)
#: Told otherwise, or the same for every new concept.
_NO_DETAILS = (RDF.type, SKOS.inScheme, SKOS.topConceptOf, SKOS.broader, DCTERMS.created, DCTERMS.modified)
_TELLING = re.compile(
    f"[^ ]*+ (?:{SKOS.prefLabel}|{SKOSXL.prefLabel}|{SKOS.broader}|{SKOS.narrower}|[^ ]*+ {SKOS.Concept})"
)


def diff(
    old: GraphInput,
    new: "GraphInput | None" = None,
    *,
    output: PathLike | None = None,
    store: StorePath = None,
) -> list[Difference]:
    """Compare `old` as it was loaded with `new` as it is curated; without `new`, with its own curated graph.

    `output` takes the differences as release notes (`.md` or `.html`), or as a table.
    """
    if output:
        check_output(output, NOTE_EXTENSIONS, inputs=[old, new])
    with (
        open_graph(old, store=store) as first,
        nullcontext(first) if new is None else open_graph(new, store=store) as second,
    ):
        if new is None and not first.entry:
            raise KgtoolError(
                f"{first.name} is a file, and has no decisions. Give a second version to compare it with."
            )
        versions = [_version(first, first.written_text()), _version(second, second.curated_text())]
        is_table = sum(each.has(_NO_SCHEME) for each in versions) == 1
        comparison = Comparison(*(map(_as_table, versions) if is_table else versions))
        made = NetPatch([], second.curated.steps if second.entry else [])
        citing = _citing(first) if first.name != second.name else {}
        differences = []
        for act, difference in described(comparison):
            keys = [str(act.concept), str(comparison.old_iris.get(act.concept))]
            keys += [folded(difference.label)] * (act.kind == "added")
            triples = (form for triple, _ in act.operations for form in (triple, as_stored(triple)))
            numbers = {*made.causes(triples), *(number for key in keys for number in citing.get(key, ()))}
            differences.append(replace(difference, decisions=tuple(sorted(numbers))))
    if output:
        title = (
            f"Changes to {first.name}"
            if first.name == second.name
            else f"Changes from {Path(first.name).name} to {Path(second.name).name}"
        )
        write_release_notes(Path(output), title, differences)
    return differences


def described(comparison: Comparison) -> list[tuple[Act, Difference]]:
    """Each act in words, in the order of release notes."""
    places = {kind: place for place, kind in enumerate(KINDS)} | {RESTATED: len(KINDS) + 1}

    def place(both: tuple[Act, Difference]) -> tuple[int, str, str, str]:
        act, told = both
        return places.get(act.kind, len(KINDS)), act.kind, told.label.casefold(), str(act.concept)

    return sorted(((act, _difference(act, comparison)) for act in comparison.acts()), key=place)


def _difference(act: Act, comparison: Comparison) -> Difference:
    old, new, concept = comparison.old, comparison.new, act.concept
    if concept is None:
        lost, gained = (sum(removes == way for _, removes in act.operations) for way in (True, False))
        return Difference(act.kind, "", "Links and labels in another form", _counted(lost), _counted(gained))
    label = label_of(new if labels_of(new, concept, SKOS.prefLabel) or not old.has(concept) else old, concept)
    told = partial(Difference, act.kind, concept.value)
    for container in (SKOS.Collection, SKOS.OrderedCollection, SKOS.ConceptScheme):
        if act.kind in ("added", "gone") and any(
            each.has(concept, RDF.type, container) for each in (old, new)
        ):
            return told(f"{label} ({'scheme' if container == SKOS.ConceptScheme else 'collection'})")
    if act.kind in ("added", "revived"):
        return told(label, "", _named(new, parents(new, concept)), details=_details(act, concept, new))
    if act.kind in ("gone", "deprecated", "merged"):
        heirs = new.nodes(concept, DCTERMS.isReplacedBy) or filter(None, [comparison.heirs.get(concept)])
        return told(label, _named(old, parents(old, concept)), _named(new, heirs))

    def texts(version: Version, removed: bool) -> Iterator[str]:
        stated = [triple for triple, removes in act.statements if removes == removed]
        # Dates and top concepts are told only where they are all that changed.
        for minor in ((DCTERMS.modified,), (DCTERMS.created, DCTERMS.modified), (SKOS.topConceptOf,)):
            if any(triple.predicate not in minor for triple, _ in act.statements):
                stated = [triple for triple in stated if triple.predicate not in minor]
        for triple in stated:
            if act.kind != "relabelled" or triple.predicate == SKOS.prefLabel:
                yield _value(triple, concept, version, act.kind, comparison.only_language)

    was, now = set(texts(old, True)), set(texts(new, False))
    if act.kind == "relabelled":
        if was == now:
            return told(label, text_of(comparison.old_iris.get(concept) or Literal("")), concept.value)
        was, now = was - now, now - was
    return told(label, _listed(was), _listed(now))


def _details(act: Act, concept: Node, new: Version) -> str:
    """Texts in the language of its label go without their tag."""
    label = best_label(labels_of(new, concept, SKOS.prefLabel) or [Literal(label_of(new, concept))], None)
    said = defaultdict(set)
    for triple, removes in act.statements:
        if not (removes or triple.object == label or triple.predicate in _NO_DETAILS):
            kind = "translations" if triple.predicate == SKOS.prefLabel else kind_of(triple.predicate)
            said[kind].add(_value(triple, concept, new, kind, label.language))
    lines = [f"{kind.capitalize()}: {_listed(said[kind])}" for kind in sorted(said)]
    return " ".join(line if line.endswith((".", "?", "!")) else f"{line}." for line in lines)


def _value(triple: Triple, concept: Term, version: Version, kind: str, language: str | None) -> str:
    def shown(term: Term) -> str:
        return (
            tagged(term)
            if isinstance(term, Literal) and term.language != language
            else label_of(version, term)
        )

    if triple.object == concept and kind == "mappings":
        triple = both_directions(triple)[-1]
    value = triple.subject if triple.object == concept else triple.object
    if triple.predicate == SKOS.topConceptOf:
        return f"the top of {label_of(version, value)}"
    if type(value) is BlankNode or version.is_part(value):
        said = (each.object for each in version.match(value) if each.predicate != RDF.type)
        return ", ".join(sorted(shown(each) for each in said if type(each) is not BlankNode))
    text = shown(value)
    return f"{triple.predicate.value.removeprefix(SKOS.iri)} {text}" if kind == "mappings" else text


def _counted(triples: int) -> str:
    return f"{triples:,} triple{'s' * (triples > 1)}" if triples else ""


def _named(version: Version, concepts: Iterable[Node]) -> str:
    return _listed(label_of(version, each) for each in concepts)


def _listed(texts: Iterable[str]) -> str:
    return "; ".join(sorted(texts))


def _version(graph: OpenGraph, text: Iterable[bytes]) -> Version:
    version = Version(map(_without_provenance, text))
    if not any(map(_TELLING.match, version.lines)) and not (graph.entry and graph.decisions):
        raise KgtoolError(f"{graph.name} has no SKOS concepts to compare.")
    return version


def _without_provenance(chunk: bytes) -> bytes:
    return _PROVENANCE.sub(b"", chunk) if b"<urn:" in chunk else chunk


def _as_table(version: Version) -> Version:
    """A table has no scheme, and no direction for its links, so beside one these make no difference."""
    schemes = set(version.subjects(RDF.type, SKOS.ConceptScheme))
    kept = (each for each in version.match() if schemes.isdisjoint((each.subject, each.object)))
    return Version(map(canonical, kept))


def _citing(graph: OpenGraph) -> dict[str, set[int]]:
    """Decisions by the concepts that they name, and by the labels of the terms that they introduce."""
    citing: dict[str, set[int]] = defaultdict(set)
    for decision in graph.decisions:
        change = decision.change
        for key in (*map(str, change.ends()), *(folded(label.value) for label in change.new_terms.values())):
            citing[key].add(decision.number)
    return citing
