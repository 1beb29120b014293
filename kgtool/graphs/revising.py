"""Keeping a vocabulary's edits up to date as decisions come and go, without working them all out again.

What a proposal does depends on another only if both change the same triple, or both name a new concept or
one of two synonyms. So only the proposals that hang together with a decision in these ways go through `Edits`
again, with and without it, and the difference is applied. A property test holds the result to that of `Edits`
over all proposals.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from pyoxigraph import Literal, NamedNode, Triple

from kgtool.graphs.concepts import Concepts
from kgtool.graphs.edits import Edits
from kgtool.graphs.links import ACROSS, UPWARD, Links
from kgtool.graphs.proposals import Proposal, canonical
from kgtool.namespaces import KG
from kgtool.store.graph import Term


@dataclass(frozen=True)
class Exchange:
    """The edits of some proposals that hang together, before and after a change."""

    gone: Sequence[Proposal]
    come: Sequence[Proposal]
    before: Edits
    after: Edits

    @cached_property
    def gained(self) -> set[Triple]:
        """What the curated view has now, and had not before."""
        return _news(self.before, self.after)

    @cached_property
    def lost(self) -> set[Triple]:
        return _news(self.after, self.before)

    def regrouped(self) -> set[Term]:
        """The nodes that are one with others than before."""
        merged = {*self.before._merged_into, *self.after._merged_into}
        moved = [node for node in merged if self.before.survivor(node) != self.after.survivor(node)]
        return {each for node in moved for edits in (self.before, self.after) for each in edits.aliases(node)}


class RevisableEdits(Edits):
    def __init__(self, concepts: Concepts, proposals: Sequence[Proposal]) -> None:
        super().__init__(concepts, ())
        self._naming: dict[Term, dict[int, Proposal]] = defaultdict(dict)
        self._changing: dict[Triple, dict[int, Proposal]] = defaultdict(dict)
        self._introductions: Counter[Term] = Counter()
        self._synonyms: Counter[Term] = Counter()
        self._merges: Counter[Term] = Counter()
        self._removals: Counter[Triple] = Counter()
        self._added_from: dict[Term, dict[NamedNode, dict[Triple, None]]] = {}
        self._added_to: dict[Term, dict[NamedNode, dict[Triple, None]]] = {}
        #: The links among the added triples.
        self.upward, self.across = Links(UPWARD), Links(ACROSS)
        self.exchange([], proposals)

    def added_like(self, subject: Term, predicate: NamedNode | None, value: Term) -> Iterator[Triple]:
        """The added triples with this subject, or else with this object."""
        stated = self._added_to.get(value, {}) if subject is None else self._added_from.get(subject, {})
        groups = stated.values() if predicate is None else [stated.get(predicate, {})]
        return (triple for group in groups for triple in group)

    def exchange(self, gone: Sequence[Proposal], come: Sequence[Proposal]) -> Exchange:
        """Withdraw accepted proposals, and apply others."""
        gone, come = (
            [each for each in proposals if any(t.predicate != KG.noRelation for t, _ in each.changes)]
            for proposals in (gone, come)
        )
        self._index(come, 1)
        together, settled = self._hanging_together([*gone, *come])
        before, after = (
            Edits(self._concepts, [each for each in together if id(each) not in absent], without=settled)
            for absent in (set(map(id, come)), set(map(id, gone)))
        )
        self._index(gone, -1)
        self._swap(before, after)
        return Exchange(gone, come, before, after)

    def restore(self, exchange: Exchange) -> None:
        """Take back the latest exchange."""
        self._index(exchange.come, -1)
        self._index(exchange.gone, 1)
        self._swap(exchange.after, exchange.before)

    def _hanging_together(self, moving: Sequence[Proposal]) -> tuple[list[Proposal], set[Triple]]:
        """The proposals, oldest first, and the triples among theirs that others add whatever happens."""
        found = {id(each): each for each in moving}
        movers = Counter(triple for each in moving for triple in {canonical(t) for t, _ in each.changes})
        pending, settled, seen = list(moving), set(), set()
        named = {end for each in moving for triple, _ in each.changes for end in _ends(triple)}

        def ties(node: Term) -> bool:
            # All that passes from one new concept to the next is its scheme, so a tree of them is no tangle.
            is_new = self._introductions[node] > 0
            return self._synonyms[node] > 0 or (is_new and (node in named or len(self._concepts.schemes) > 1))

        while pending:
            for triple, _ in pending.pop().changes:
                neighbours: list[Proposal] = []
                tied = list(filter(ties, _ends(triple)))
                statement = canonical(triple)
                if not tied and not self._removals[statement]:
                    if len(self._changing[statement]) > movers[statement]:
                        settled.add(triple)
                elif not tied and statement not in seen:
                    seen.add(statement)
                    neighbours += self._changing[statement].values()
                while tied:
                    if (node := tied.pop()) not in seen:
                        seen.add(node)
                        neighbours += self._naming[node].values()
                        tied += self._tied_in_source(node)
                for neighbour in neighbours:
                    if id(neighbour) not in found:
                        found[id(neighbour)] = neighbour
                        pending.append(neighbour)
        return sorted(found.values(), key=lambda each: each.decision), settled

    def _tied_in_source(self, node: Term) -> list[Term]:
        """A merge moves the source's links, and so meets whatever happens at their other ends."""
        if not self._merges[node]:
            return []
        linked = [*self._source.match(node), *self._source.match(None, None, node)]
        return [end for triple in linked for end in _ends(triple) if self._merges[end]]

    def _index(self, proposals: Iterable[Proposal], sign: int) -> None:
        # By identity, since a proposal that was fitted again keeps its decision's number.
        def note(index: dict[Term, dict[int, Proposal]], key: Term, proposal: Proposal) -> None:
            if sign > 0:
                index[key][id(proposal)] = proposal
            else:
                index[key].pop(id(proposal), None)

        for proposal in proposals:
            for node in proposal.new_concepts:
                self._introductions[node] += sign
            for triple, removes in proposal.changes:
                statement = canonical(triple)
                note(self._changing, statement, proposal)
                if removes:
                    self._removals[statement] += sign
                for end in _ends(triple):
                    note(self._naming, end, proposal)
                    if triple.predicate == KG.synonym:
                        self._synonyms[end] += sign
                        self._merges[end] += 0 if proposal.new_concepts else sign

    def _swap(self, old: Edits, new: Edits) -> None:
        """What both have stays as it is: at the edge of what was worked out, both may be wrong alike."""
        for triple in old.added.keys() - new.added.keys():
            del self.added[triple]
            del self._added_from[triple.subject][triple.predicate][triple]
            del self._added_to[triple.object][triple.predicate][triple]
            self.upward.discard(triple)
            self.across.discard(triple)
        for triple, causes in new.added.items():
            if triple not in old.added:
                for index, end in ((self._added_from, triple.subject), (self._added_to, triple.object)):
                    index.setdefault(end, {}).setdefault(triple.predicate, {})[triple] = None
                self.upward.add(triple)
                self.across.add(triple)
            if triple not in old.added or triple in self.added:
                self.added[triple] = causes
        _replace(self.removed, old.removed, new.removed)
        _replace(self._merged_into, old._merged_into, new._merged_into)
        _replace(self._groups, old._groups, new._groups)


def _replace(whole: dict[Term, Term], old: dict[Term, Term], new: dict[Term, Term]) -> None:
    for key in old:
        del whole[key]
    whole.update(new)


def _ends(triple: Triple) -> list[Term]:
    return [end for end in (triple.subject, triple.object) if not isinstance(end, Literal)]


def _news(before: Edits, after: Edits) -> set[Triple]:
    return (after.added.keys() - before.added.keys()) | (before.removed.keys() - after.removed.keys())
