"""The differences between two versions of a vocabulary, gathered into editorial acts."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import chain

from pyoxigraph import BlankNode, Literal, NamedNode, Triple

from kgtool.deprecation import DEPRECATION
from kgtool.formats.blank_nodes import with_stable_names
from kgtool.namespaces import DCTERMS, MATCHES, OWL, RDF, SKOS, SKOSXL
from kgtool.store.changes import Change
from kgtool.store.graph import Node, Statements, Term, subject_of
from kgtool.store.ntriples import chunks_of, parsed
from kgtool.store.predictions import Operation
from kgtool.terms import folded
from kgtool.vocabulary.labels import PLAIN, XL, holds, labels_of, roles_of
from kgtool.vocabulary.links import canonical, parents, reach
from kgtool.vocabulary.verbatim import content_names, has_blank

#: In the order of release notes. Any other kind is a property's name, and follows these.
KINDS = (
    "added",
    "revived",
    "gone",
    "deprecated",
    "merged",
    "moved",
    "relabelled",
    "translated",
    "synonyms",
    "related",
    "mappings",
)
#: Statements that say the same as before, from the other end or in SKOS-XL. They are one act.
RESTATED = "restated"

_DATES = (DCTERMS.created, DCTERMS.modified)
_BY_PROPERTY = {
    SKOS.broader: "moved",
    SKOS.topConceptOf: "moved",
    SKOS.altLabel: "synonyms",
    SKOS.related: "related",
    OWL.deprecated: "status",
    **{SKOS[f"{kind}Match"]: "mappings" for kind in ("exact", "close", "broad", "related")},
}


class Version(Statements):
    """Triples as they were written, with blank nodes named by what is said of them."""

    def __init__(self, triples: Iterable[Triple] | Iterable[bytes]) -> None:
        #: As N-Triples, in order. Two versions mostly agree, so only what is looked up is parsed.
        self.lines = sorted(chain.from_iterable(with_stable_names(chunks_of(triples), content_names)))
        self._about = cache(lambda start: _parsed_once(self.lines[self._span(start)]))
        self._citing = cache(lambda predicate: _grouped(self.using(predicate), 2))

    def match(
        self, subject: Term | None = None, predicate: NamedNode | None = None, value: Term | None = None
    ) -> Iterator[Triple]:
        if subject:
            found = self._about(f"{subject} {predicate} " if predicate else f"{subject} ")
        elif value:
            found = _parsed_once(self._citing(predicate).get(str(value), ()))
        else:
            found = _parsed_once(self.using(predicate))
        return (
            each for each in found if predicate in (None, each.predicate) and value in (None, each.object)
        )

    def __contains__(self, triple: Triple) -> bool:
        return str(triple) in self.lines[self._span(str(triple))]

    def using(self, predicate: NamedNode | None) -> list[str]:
        return self._by_predicate.get(str(predicate), []) if predicate else self.lines

    def describes(self, node: Term) -> bool:
        """Another vocabulary's concept is at most the subject of a mapping."""
        return any(each.predicate not in MATCHES for each in self.match(node))

    def is_deprecated(self, node: Term) -> bool:
        return any(each.object in DEPRECATION.get(each.predicate, ()) for each in self.match(node))

    def is_part(self, node: Term) -> bool:
        """Whether it only belongs to what cites it, as a SKOS-XL label or a note that is a resource does."""
        return type(node) is BlankNode or self.has(node, SKOSXL.literalForm) or self.has(node, RDF.value)

    def _span(self, start: str) -> slice:
        """Of the lines that start so."""
        beyond = start[:-1] + chr(ord(start[-1]) + 1)
        return slice(bisect_left(self.lines, start), bisect_left(self.lines, beyond))

    @cached_property
    def _by_predicate(self) -> dict[str, list[str]]:
        return _grouped(self.lines, 1)


def _grouped(lines: Iterable[str], by_term: int) -> dict[str, list[str]]:
    groups = defaultdict(list)
    for line in lines:
        groups[line.split(" ", 2)[by_term]].append(line)
    return groups


def _parsed_once(lines: Iterable[str]) -> list[Triple]:
    return parsed(dict.fromkeys(lines))


@dataclass
class Act:
    kind: str
    #: As the newer version calls it, if it has it.
    concept: Node | None
    operations: list[Operation] = field(default_factory=list)
    #: What those come to: each link once, and each label as its text.
    statements: set[Operation] = field(default_factory=set)


class Comparison:
    def __init__(self, old: Version, new: Version) -> None:
        self.old, self.new = old, new
        was, now = set(old.lines), set(new.lines)
        changed = [*(Operation(each, True) for each in parsed(was - now)), *map(Operation, parsed(now - was))]
        #: Each statement that changed, with the triples that say it.
        self._said: dict[Operation, list[Operation]] = defaultdict(list)
        for group in _with_their_blank_nodes(sorted(changed, key=str)):
            self._said[self._statement(group[0])] += group
        subjects = {subject_of(triple) for triple, _ in self._said}
        gone, self._came = (
            {each for each in subjects if one.describes(each) and not other.describes(each)}
            for one, other in ((old, new), (new, old))
        )
        #: Where IRIs derive from labels, a concept that is renamed has another.
        self.new_iris = _new_iris(old, gone, new, self._came)
        self.old_iris: dict[Node | None, Node] = {now: was for was, now in self.new_iris.items()}
        self._came.difference_update(self.old_iris)
        self._retired = dict.fromkeys(gone - self.new_iris.keys(), "gone")
        marked = {subject_of(triple) for triple, _ in self._said if triple.predicate in DEPRECATION}
        changed_status = {each for each in marked if old.is_deprecated(each) != new.is_deprecated(each)}
        kept = {each for each in changed_status if old.describes(each) and new.describes(each)}
        self._revived = set(filter(old.is_deprecated, kept))
        self._retired |= dict.fromkeys(kept - self._revived, "deprecated")
        #: The concepts that took the place of those that are gone or deprecated.
        self.heirs = dict(self._heirs())

    @cached_property
    def only_language(self) -> str | None:
        """That of all preferred labels, which then goes without saying."""
        endings = {
            line.rpartition('"')[2]
            for version in (self.old, self.new)
            for line in (*version.using(SKOS.prefLabel), *version.using(SKOSXL.literalForm))
            if '"' in line
        }
        languages = {each[1:].partition("--")[0] if each[:1] == "@" else None for each in endings}
        return languages.pop() if len(languages) == 1 else None

    def acts(self) -> list[Act]:
        acts: dict[tuple[str, Node | None], Act] = {}
        involved: dict[Term, Act] = {}
        # A date goes with whichever act changed its concept, so dates come last.
        for statement in sorted(self._said, key=lambda each: each.triple.predicate in _DATES):
            kind, concept = self._owner(statement)
            if statement.triple.predicate in _DATES and kind not in KINDS and concept in involved:
                act = involved[concept]
            else:
                act = acts.setdefault((kind, concept), Act(kind, concept))
            act.operations += self._said[statement]
            act.statements.add(statement)
            for end in (statement.triple.subject, statement.triple.object) if kind != RESTATED else ():
                if end == concept or end not in involved:
                    involved[end] = act
        return list(acts.values())

    def _statement(self, operation: Operation) -> Operation:
        triple, version = operation.triple, self.old if operation.removes else self.new
        seen = set()
        while triple.subject not in seen and version.is_part(triple.subject):
            seen.add(triple.subject)
            triple = min(
                version.match(None, None, triple.subject),
                key=lambda each: (has_blank(each), each.predicate not in PLAIN, str(each)),
                default=triple,
            )
        if type(blank := triple.subject) is BlankNode:
            # What nothing cites, such as an OWL axiom, belongs to what it is about.
            about = (each for each in version.match(blank) if each.predicate != RDF.type)
            for _, predicate, cited in sorted(about, key=str)[::-1]:
                if type(cited) is NamedNode and version.has(cited):
                    triple = Triple(cited, predicate, blank)
        if triple.predicate in PLAIN and (texts := version.literals(triple.object, SKOSXL.literalForm)):
            triple = Triple(triple.subject, PLAIN[triple.predicate], min(texts, key=str))
        return Operation(canonical(triple), operation.removes)

    def _owner(self, statement: Operation) -> tuple[str, Node | None]:
        triple, removes = statement
        subject, predicate, value = subject_of(triple), triple.predicate, triple.object
        ends = [subject] if predicate == SKOS.broader or not isinstance(value, Node) else [subject, value]
        if isinstance(value, Node) and not (self.old.describes(subject) or self.new.describes(subject)):
            subject = value if predicate in MATCHES else subject
        if heir := self._inherited.get(statement):
            ends = [heir]
        elif removes and predicate == SKOS.broader and subject not in self._moved and isinstance(value, Node):
            ends.append(value)
        for end in ends:
            if end in self._came:
                return "added", end
            if end in self._revived:
                return "revived", end
            if end in self._retired and (removes or end in (subject, heir)):
                return "merged" if self._is_merged(end) else self._retired[end], end
        concept = self.new_iris.get(subject, subject)
        if self._translated(statement) in self._under_new_iris and (moved := self._renamed_end(triple)):
            return "relabelled", moved
        if holds(self.new if removes else self.old, triple):
            is_detail = any(each.triple.subject not in (subject, value) for each in self._said[statement])
            return (f"{_name(predicate)} details", concept) if is_detail else (RESTATED, None)
        return self._label_kind(statement, concept) or kind_of(predicate), concept

    def _label_kind(self, statement: Operation, concept: Node) -> str | None:
        predicate, label = statement.triple.predicate, statement.triple.object
        # Another property may repeat the preferred label.
        is_label = predicate in XL or not predicate.value.startswith(SKOS.iri)
        if not is_label or not isinstance(label, Literal):
            return None
        was = set(labels_of(self.old, self.old_iris.get(concept, concept), SKOS.prefLabel))
        now = set(labels_of(self.new, concept, SKOS.prefLabel))
        if label not in was ^ now:
            return None
        return (
            "relabelled"
            if any(each.language == label.language for each in was) or concept in self.old_iris
            else "translated"
        )

    def _heirs(self) -> Iterator[tuple[Node, Node]]:
        gained = defaultdict(set)
        for triple, removes in self._said:
            if not removes and triple.predicate in XL and isinstance(triple.object, Literal):
                gained[folded(triple.object.value)].add(subject_of(triple))
        for concept in self._retired:
            labels = labels_of(self.old, concept, SKOS.prefLabel)
            heirs = self.new.nodes(concept, DCTERMS.isReplacedBy) or list(
                {each for label in labels for each in gained[folded(label.value)]} - {concept}
            )
            if len(heirs) == 1:
                yield concept, heirs[0]

    def _is_merged(self, concept: Node) -> bool:
        if concept not in self.heirs:
            return False
        taken = {folded(label.value) for label in roles_of(self.new, self.heirs[concept])}
        return any(folded(label.value) in taken for label in labels_of(self.old, concept, SKOS.prefLabel))

    @cached_property
    def _inherited(self) -> dict[Operation, Node]:
        """The statements that a retired concept may have handed on, to its heir or to its children."""
        handed: dict[Triple, Node] = {}
        for triple in (
            triple for triple, removes in self._said if removes and isinstance(triple.object, Node)
        ):
            for concept in self._retired.keys() & {triple.subject, triple.object}:
                heirs = [self.heirs[concept]] if concept in self.heirs else []
                heirs += (
                    parents(self.old, concept)
                    if (triple.predicate, triple.object) == (SKOS.broader, concept)
                    else []
                )
                for heir in heirs:
                    handed[self._translated(Operation(triple), {concept: heir}).triple] = concept
        for concept, heir in self.heirs.items():
            handed |= {
                Triple(heir, role, label): concept for label in roles_of(self.old, concept) for role in XL
            }
        return {
            Operation(triple): concept
            for triple, concept in handed.items()
            if triple.subject not in self._came
        }

    @cached_property
    def _moved(self) -> set[Term]:
        """The concepts that have a new parent for a reason of their own."""
        gained = (each for each in self._said if not each.removes and each.triple.predicate == SKOS.broader)
        return {each.triple.subject for each in gained if each not in self._inherited}

    @cached_property
    def _under_new_iris(self) -> set[Operation]:
        """The statements that are the same in both versions, but for an IRI."""
        translated = [self._translated(each) for each in self._said if self._renamed_end(each.triple)]
        lost, gained = ({triple for triple, removes in translated if removes == way} for way in (True, False))
        return {Operation(triple, removes) for triple in lost & gained for removes in (True, False)}

    def _renamed_end(self, triple: Triple) -> Node | None:
        ends = (
            self.new_iris.get(end, end) for end in (triple.subject, triple.object) if isinstance(end, Node)
        )
        return next((end for end in ends if end in self.old_iris), None)

    def _translated(self, statement: Operation, others: dict[Node, Node] | None = None) -> Operation:
        change = Change((statement,)).substituted(others or {}).substituted(self.new_iris)
        return Operation(canonical(change.lead), statement.removes)


def kind_of(predicate: NamedNode) -> str:
    """Of an act that changes only this property."""
    return _BY_PROPERTY.get(predicate) or _name(predicate)


def _name(predicate: NamedNode) -> str:
    """`scope note` for `skos:scopeNote`."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])", " ", re.split("[/#:]", predicate.value.rstrip("/#"))[-1]).lower()


def _with_their_blank_nodes(operations: list[Operation]) -> Iterator[list[Operation]]:
    """Triples that share a blank node change together. Each group starts with one from a named node."""
    at: dict[Term, list[Operation]] = defaultdict(list)
    for operation in operations:
        for end in (operation.triple.subject, operation.triple.object):
            if type(end) is BlankNode:
                at[end].append(operation)
    seen: set[Operation] = set()
    for operation in operations:
        if operation not in seen:
            group = reach(
                [operation], lambda each: at.get(each.triple.subject, []) + at.get(each.triple.object, [])
            )
            seen |= group if len(group) > 1 else set()
            yield sorted(group, key=lambda each: (type(each.triple.subject) is BlankNode, str(each)))


def _new_iris(old: Version, gone: set[Node], new: Version, came: set[Node]) -> dict[Node, Node]:
    """One that went and one that came are the same if a preferred label of either is the other's alone."""

    def sharing(
        version: Version, nodes: set[Node], others: Version, rivals: set[Node]
    ) -> set[tuple[Node, Node]]:
        owners = defaultdict(set)
        for rival in rivals:
            for label in roles_of(others, rival):
                owners[folded(label.value)].add(rival)
        found = (
            (node, owners[folded(label.value)])
            for node in nodes
            for label in labels_of(version, node, SKOS.prefLabel)
        )
        return {(node, other) for node, fits in found if len(fits) == 1 for other in fits}

    forward, backward = (
        sharing(old, gone, new, came),
        {(was, now) for now, was in sharing(new, came, old, gone)},
    )
    iris: dict[Node, Node] = {}
    taken = set()
    # Pairs that fit both ways are matched first.
    for was, now in sorted(
        forward | backward, key=lambda pair: (pair not in forward or pair not in backward, str(pair))
    ):
        if was not in iris and now not in taken:
            iris[was] = now
            taken.add(now)
    return iris
