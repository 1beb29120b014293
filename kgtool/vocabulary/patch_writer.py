"""Writing one patch in a vocabulary's own manner: links with their inverses, SKOS-XL labels, and dates."""

import hashlib

from pyoxigraph import Literal, NamedNode, Triple

from kgtool.namespaces import DCTERMS, MATCHES, RDF, SKOS, SKOSXL, XSD
from kgtool.store.changes import Patch, Ruling
from kgtool.store.graph import Node, Term, parsed, subject_of
from kgtool.vocabulary.curated_graph import CuratedGraph
from kgtool.vocabulary.decision_keys import SYNONYM, key_of, triple_key
from kgtool.vocabulary.labels import XL, holds, roles_of
from kgtool.vocabulary.links import all_forms, both_directions, reach
from kgtool.vocabulary.term_matching import term_id


class PatchWriter:
    """Changes the graph as it goes, as its latest step, so that each edit sees the ones before."""

    def __init__(self, graph: CuratedGraph, number: int, *, plain: bool = False) -> None:
        self.graph, self.number, self.plain, self.patch = graph, number, plain, Patch()
        self._removed: dict[str, None] = {}
        self._added: dict[str, None] = {}
        #: How each label that was taken out had been stated: plainly, and by which SKOS-XL resources.
        self._freed: dict[Literal, tuple[bool, list[Node]]] = {}
        #: The labels that concepts gave up, perhaps only to take them in another role.
        self._unlabelled: list[Triple] = []
        graph.apply(number, self.patch)

    def state(self, triple: Triple) -> None:
        if holds(self.graph, triple):
            return
        if triple.predicate in XL and type(triple.object) is Literal:
            self._label(subject_of(triple), triple.predicate, triple.object)
        else:
            forms = both_directions(triple)
            if triple.predicate in MATCHES and not self.plain:  # Others speak for their own concepts.
                forms = [each for each in forms if self.graph.is_own(each.subject)] or [triple]
            for form in forms:
                self.add(form)
        self._supersede(triple, removed=False)

    def retract(self, triple: Triple) -> None:
        if triple.predicate in XL and type(text := triple.object) is Literal:
            stated = self.graph.nodes(triple.subject, XL[triple.predicate])
            resources = [each for each in stated if text in self.graph.literals(each, SKOSXL.literalForm)]
            if resources or triple in self.graph:
                self._freed[text] = triple in self.graph, resources
            for resource in resources:
                self.remove(Triple(triple.subject, XL[triple.predicate], resource))
        for form in all_forms(self.graph, triple):
            self.remove(form)
        self._supersede(triple, removed=True)

    def add(self, triple: Triple) -> None:
        """Just this triple."""
        if triple not in self.graph:
            self.graph.put(line := str(triple))
            if line in self._removed and line not in self.graph.removed:
                del self._removed[line]
            else:
                self._added[line] = None
            self._supersede(triple, removed=False)

    def remove(self, triple: Triple) -> None:
        for line in self.graph.lines_of(triple):
            self.graph.take(line)
            if line in self._added:
                del self._added[line]
            else:
                self._removed[line] = None
            self._supersede(triple, removed=True)

    def rule(self, key: str, ruling: Ruling | None) -> None:
        if self.graph.rulings.get(key) != ruling:
            self.graph.rule(key, ruling)
            self.patch.rulings[key] = ruling

    def inherit(self, old: Node | Literal, heir: Node) -> None:
        """What was decided about a term or a concept holds for the concept that it becomes part of."""
        name = term_id(old) if isinstance(old, Literal) else str(old)
        for key, ruling in self.graph.rulings_on(name).items():
            first, predicate, second = key[1:].split(" ", 2)
            first, second = (str(heir) if end == name else end for end in (first, second))
            # A synonym that two concepts share does not make them one.
            is_shared = predicate == SYNONYM and ruling[1] == "accepted" and isinstance(old, Literal)
            if key[0] == "-" or first == second or is_shared:
                continue
            standing = self.graph.rulings.get(passed := key_of(first, predicate, second))
            if not standing or (standing[1] != "rejected" and standing < ruling):
                self.rule(passed, ruling)

    def finish(self, when: str | None) -> Patch:
        """`when` is the time to give the concepts that changed, where the vocabulary dates them."""
        for resource in (each for _, resources in self._freed.values() for each in resources):
            if not self.graph.has(None, None, resource):
                self.erase(resource)
        for concept, _, text in self._unlabelled:
            ruling = self.graph.rulings.get(key := triple_key(Triple(concept, SKOS.altLabel, text)))
            if ruling and ruling[1] == "accepted" and text not in roles_of(self.graph, concept):
                self.rule(key, None)
        if when and not self.plain and any(map(self.graph.may_use, (DCTERMS.created, DCTERMS.modified))):
            self._date(when)
        self.patch.removed, self.patch.added = list(self._removed), list(self._added)
        return self.patch

    def erase(self, resource: Term) -> None:
        """All that is said of a resource, and of the blank nodes that hang from it."""

        def blank_values(node: Term) -> list[Term]:
            return [each.object for each in self.graph.match(node) if str(each.object).startswith("_:")]

        for node in sorted(reach([resource], blank_values), key=str):
            for triple in list(self.graph.match(node)):
                self.remove(triple)

    def _label(self, concept: Node, role: NamedNode, text: Literal) -> None:
        if text in self._freed:
            plainly, resources = self._freed[text]
        else:
            conventions = self.graph.conventions
            plainly = self.plain or conventions.plain_labels
            resources = (
                [self._resource(concept, text)] if conventions.extended_labels and not self.plain else []
            )
        if plainly:
            self.add(Triple(concept, role, text))
        for resource in resources:
            self.add(Triple(concept, XL[role], resource))
        self.inherit(text, concept)

    def _resource(self, concept: Node, text: Literal) -> NamedNode:
        digest = hashlib.sha256(f"{concept}{text}".encode()).hexdigest()[:12]
        resource = NamedNode(f"{self.graph.conventions.namespace or 'urn:kgtool:'}xl_{digest}")
        self.add(Triple(resource, RDF.type, SKOSXL.Label))
        self.add(Triple(resource, SKOSXL.literalForm, text))
        return resource

    def _supersede(self, triple: Triple, *, removed: bool) -> None:
        """A ruling goes when the graph no longer bears it out, whatever changed that."""
        if not self.graph.rulings:
            return
        if removed and triple.predicate in XL and type(triple.object) is Literal:
            self._unlabelled.append(triple)
            if triple.predicate == SKOS.altLabel:
                return
        ruling = self.graph.rulings.get(key := triple_key(triple))
        if ruling and (ruling[1] == "accepted") == removed:
            self.rule(key, None)
        ruling = self.graph.rulings.get(key := triple_key(triple, removes=True))
        if ruling and ruling[1] == "accepted" and not removed:
            self.rule(key, None)

    def _date(self, when: str) -> None:
        # Gaining or losing a child is a change to the child.
        changed = (each for each in parsed([*self._removed, *self._added]) if each.predicate != SKOS.narrower)
        said: dict[Node, set[NamedNode]] = {}
        for triple in changed:
            said.setdefault(subject_of(triple), set()).add(triple.predicate)
        for concept, predicates in said.items():
            if not self.graph.has(concept, RDF.type, SKOS.Concept):
                continue
            is_new = str(Triple(concept, RDF.type, SKOS.Concept)) in self._added
            for iri, (sample, datatype) in self.graph.conventions.dates.items():
                if (predicate := NamedNode(iri)) not in predicates and (
                    is_new or predicate == DCTERMS.modified
                ):
                    self._set(concept, predicate, _like(when, sample, datatype))

    def _set(self, concept: Node, predicate: NamedNode, value: Literal) -> None:
        if (triple := Triple(concept, predicate, value)) not in self.graph:
            for old in list(self.graph.match(concept, predicate)):
                self.remove(old)
            self.add(triple)


def _like(when: str, sample: str, datatype: str) -> Literal:
    length = len(when) if "T" in sample else 4 if datatype == XSD.gYear.value else 10
    return Literal(when[:length], datatype=NamedNode(datatype))
