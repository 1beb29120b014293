"""What accepted proposals do to a vocabulary. Checking, reviewing and exporting all see it through here."""

from collections import defaultdict, deque
from collections.abc import Container, Iterable, Iterator, Sequence

from pyoxigraph import Literal, NamedNode, Store, Triple

from kgtool.graphs.concepts import Concepts
from kgtool.graphs.proposals import INVERSES, Proposal, both_directions
from kgtool.namespaces import DCTERMS, KG, LABEL_ROLES, OWL, RDF, SKOS, SKOSXL
from kgtool.store.graph import Term, quads


class Edits:
    """The triples that proposals add to a source and remove from it, each with the proposals behind it.

    They are worked out afresh from the source every time, so any decision can be undone by itself, and
    decisions carry over to the source's next version.
    """

    def __init__(
        self, concepts: Concepts, proposals: Sequence[Proposal], *, without: Container[Triple] = ()
    ) -> None:
        """`without` are additions to pass over."""
        self._concepts, self._source = concepts, concepts.graph
        self.added: dict[Triple, list[Proposal]] = {}
        self.removed: dict[Triple, list[Proposal]] = {}
        self._added_about: dict[Term, dict[Triple, None]] = defaultdict(dict)
        self._new: dict[Term, tuple[Literal, Proposal]] = {}
        self._merged_into: dict[Term, Term] = {}

        synonyms = []
        for proposal in proposals:
            for triple, removes in proposal.changes:
                if removes:
                    self._remove(triple, [proposal])
                elif triple.predicate != KG.noRelation and triple not in without:
                    for node, label in proposal.new_concepts.items():
                        self._new.setdefault(node, (label, proposal))
                    if triple.predicate == KG.synonym:
                        synonyms.append((triple, proposal))
                    else:
                        self._add(triple, [proposal])
        # Last, so that a link follows its concept whichever was accepted first.
        for triple, proposal in synonyms:
            self._unite(triple.subject, triple.object, proposal)
        #: Each concept that others became part of, with itself and those others.
        self._groups: dict[Term, list[Term]] = {}
        for node in self._merged_into:
            self._groups.setdefault(kept := self.survivor(node), [kept]).append(node)
        schemes = self._schemes_of_new()
        for node, (label, proposal) in self._new.items():
            if node not in self._merged_into:
                self._create(node, label, schemes.get(node) or {concepts.main_scheme} - {None}, proposal)
        # A retraction may name a triple that only a merge or a new concept brought in.
        for proposal in proposals:
            if proposal.changes[0].removes:
                self._remove(proposal.changes[0].triple, [])

    def causes(self, triples: Iterable[Triple]) -> list[Proposal]:
        """The proposals that added any of these triples, in either direction."""
        forms = (form for triple in triples for form in both_directions(triple))
        return list({cause.key: cause for form in forms for cause in self.added.get(form, ())}.values())

    def apply_to(self, source: Store) -> None:
        """Turn a copy of the source into the edited vocabulary."""
        _exchange(source, self.removed, self.added)

    def revert(self, edited: Store) -> None:
        _exchange(edited, self.added, self.removed)

    def _add(self, triple: Triple, causes: list[Proposal]) -> None:
        for form in both_directions(triple):
            self.removed.pop(form, None)
            if form not in self._source:
                self.added.setdefault(form, []).extend(causes)
                self._added_about[form.subject][form] = None

    def _remove(self, triple: Triple, causes: list[Proposal]) -> None:
        for form in both_directions(triple):
            self.added.pop(form, None)
            self._added_about[form.subject].pop(form, None)
            if form in self._source:
                self.removed.setdefault(form, []).extend(causes)

    def _about(self, concept: Term) -> Iterator[Triple]:
        """What is now said of a concept, with the links that only their other end states turned round."""
        stated = [*self._source.match(concept)]
        links = [each for each in self._source.match(None, None, concept) if each.predicate in INVERSES]
        kept = [triple for triple in stated if triple not in self.removed]
        kept += [both_directions(link)[1] for link in links if link not in self.removed]
        return iter(dict.fromkeys([*kept, *self._added_about[concept]]))

    def _labels(self, concept: Term, role: str) -> list[Term]:
        stated = [*self._source.match(concept, SKOS[role]), *self._source.match(concept, SKOSXL[role])]
        labels = [
            text for each in stated if each not in self.removed for text in self._concepts.texts(each.object)
        ]
        labels += [triple.object for triple in self._added_about[concept] if triple.predicate == SKOS[role]]
        if role == "prefLabel" and concept in self._new and not labels:
            return [self._new[concept][0]]
        return labels

    def survivor(self, concept: Term) -> Term:
        """The concept that this one, or this new term, has become part of."""
        while concept in self._merged_into:
            concept = self._merged_into[concept]
        return concept

    def aliases(self, concept: Term) -> list[Term]:
        """The concepts and new terms that have become one with this, itself among them."""
        return self._groups.get(self.survivor(concept), [concept])

    def _unite(self, first: Term, second: Term, proposal: Proposal) -> None:
        """A new term becomes an alternative label. Of two concepts that exist, the second is deprecated."""
        kept, merged = self.survivor(first), self.survivor(second)
        if kept == merged:
            return
        if kept not in self._new and merged not in self._new and proposal.new_concepts:
            # The term is another concept's label already, and may well be both's, as acronyms are.
            concept, term = (kept, second) if second in self._new else (merged, first)
            self._give_labels(concept, [("altLabel", self._new[term][0])], proposal)
            return
        live = [(node not in self._new, node not in self._concepts.deprecated) for node in (kept, merged)]
        if live[1] > live[0]:
            kept, merged = merged, kept
        self._merge(kept, merged, proposal)

    def _give_labels(self, concept: Term, labels: Sequence[tuple[str, Term]], proposal: Proposal) -> None:
        taken = {label for role in LABEL_ROLES for label in self._labels(concept, role)}
        for role, label in labels:
            if label not in taken:
                taken.add(label)
                self._add(Triple(concept, SKOS[role], label), [proposal])

    def _merge(self, kept: Term, merged: Term, proposal: Proposal) -> None:
        self._merged_into[merged] = kept
        languages = {label.language for label in self._labels(kept, "prefLabel")}
        labels = []
        for label in self._labels(merged, "prefLabel"):
            fills_gap = merged not in self._new and label.language not in languages
            languages.add(label.language)
            labels.append(("prefLabel" if fills_gap else "altLabel", label))
        labels += [(role, label) for role in LABEL_ROLES[1:] for label in self._labels(merged, role)]
        self._give_labels(kept, labels, proposal)
        tops = []
        for triple in self._about(merged):
            predicate, value = triple.predicate, triple.object
            is_link = predicate in INVERSES
            if not (is_link or merged in self._new or predicate in (SKOS.altLabel, SKOS.hiddenLabel)):
                continue
            causes = [proposal, *self.added.get(triple, ())]
            # A stated link between the two goes with the merge. A proposed one contradicts it, and is
            # left as a loop for the checks to find.
            dissolves = value == kept and not all(form in self.added for form in both_directions(triple))
            self._remove(triple, [proposal])
            if predicate == SKOS.topConceptOf:
                tops.append(value)
            elif is_link and not dissolves:
                self._add(Triple(kept, predicate, kept if value == merged else value), causes)
        if tops and not any(triple.predicate == SKOS.broader for triple in self._about(kept)):
            for scheme in tops:
                self._add(Triple(kept, SKOS.topConceptOf, scheme), [proposal])
        for membership in list(self._source.match(None, SKOS.member, merged)):
            self._remove(membership, [proposal])
            self._add(Triple(membership.subject, SKOS.member, kept), [proposal])
        if merged not in self._new:
            self._add(Triple(merged, OWL.deprecated, Literal(True)), [proposal])
            self._add(Triple(merged, DCTERMS.isReplacedBy, kept), [proposal])

    def _schemes_of_new(self) -> dict[Term, set[Term]]:
        """Each new concept joins the schemes of its nearest neighbours that the source has."""

        def neighbours(concept: Term) -> list[Term]:
            links = (each for each in self._added_about[concept] if each.predicate in INVERSES)
            return [link.object for link in links if not isinstance(link.object, Literal)]

        schemes = {
            concept: found
            for concept in self._new
            if (
                found := {
                    scheme for each in neighbours(concept) for scheme in self._concepts.schemes_of(each)
                }
            )
        }
        reached = deque(schemes)
        while reached:
            concept = reached.popleft()
            for neighbour in neighbours(concept):
                if neighbour in self._new and neighbour not in schemes:
                    schemes[neighbour] = schemes[concept]
                    reached.append(neighbour)
        return schemes

    def _create(self, concept: NamedNode, label: Literal, schemes: set[Term], proposal: Proposal) -> None:
        has_parent = any(triple.predicate == SKOS.broader for triple in self._added_about[concept])
        self._add(Triple(concept, RDF.type, SKOS.Concept), [proposal])
        for preferred in self._labels(concept, "prefLabel") or [label]:
            self._add(Triple(concept, SKOS.prefLabel, preferred), [proposal])
        for scheme in schemes:
            self._add(Triple(concept, SKOS.inScheme, scheme), [proposal])
            if not has_parent:
                self._add(Triple(concept, SKOS.topConceptOf, scheme), [proposal])


def _exchange(graph: Store, out: Iterable[Triple], into: Iterable[Triple]) -> None:
    for quad in quads(out):
        graph.remove(quad)
    graph.extend(quads(into))
