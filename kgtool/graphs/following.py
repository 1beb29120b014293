"""A stored graph's curated view, kept in step with the log of decisions."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, cached_property, partial
from itertools import chain

from pyoxigraph import NamedNode, Triple

from kgtool.graphs.concepts import Concepts
from kgtool.graphs.links import ACROSS, UPWARD, Forms, LayeredLinks, StoredLinks
from kgtool.graphs.proposals import Proposal
from kgtool.graphs.resolving import Resolver, Revision
from kgtool.graphs.revising import Exchange, RevisableEdits
from kgtool.graphs.run_reader import RunReader
from kgtool.namespaces import SKOS
from kgtool.store.decisions import Decision, DecisionLog
from kgtool.store.graph import Term
from kgtool.store.snapshots import Snapshot

_HIERARCHY = (SKOS.broader, SKOS.narrower)


class FollowedGraph:
    """Valid while its snapshot is open. One thread at a time may use it, but any may call `prepare`."""

    def __init__(self, name: str, snapshot: Snapshot, log: DecisionLog) -> None:
        self.name, self.snapshot, self.entry = name, snapshot, snapshot.catalogue.entry(name)
        self.source = snapshot.graph(self.entry)
        self.concepts = Concepts(self.source)
        self.resolver = Resolver(self.concepts, [])
        self.edits = RevisableEdits(self.concepts, [])
        self._uses = cache(partial(self.source.has, None))
        self._log, self._followed = log, 0
        self.is_prepared, self.preparing = False, threading.Lock()

    def prepare(self) -> None:
        """Read now what the first decision would otherwise wait for."""
        self.concepts.prepare()
        _ = self.source_tops, self.source_across.whole
        self.is_prepared = True

    def follow(self) -> tuple[Revision, Exchange] | None:
        """Apply what has been logged since the last call."""
        start, self._followed = self._followed, len(self._log.entries)
        fresh = [each for each in self._log.entries[start:] if each.target == self.name]
        if not fresh:
            return None
        made = [each for each in fresh if each.number in self._log.in_force]
        revision = self.resolver.revise(made, {each.undoes for each in fresh if 0 < each.undoes <= start})
        return revision, self.edits.exchange(revision.gone, revision.come)

    @contextmanager
    def supposing(self, made: Sequence[Decision], undone: Sequence[Decision] = ()) -> Iterator[Exchange]:
        """During the block, the view is as if these numbered decisions were in force, and those were not."""
        revision = self.resolver.revise(made, {each.number for each in undone})
        exchange = self.edits.exchange(revision.gone, revision.come)
        try:
            yield exchange
        finally:
            back = self.resolver.revise(undone, {each.number for each in made})
            if undone or revision.refitted or back.refitted:
                # The proposals that come back were fitted anew, and are other objects than those that went.
                self.edits.exchange(back.gone, back.come)
            else:
                self.edits.restore(exchange)

    def proposals(self, run: RunReader, numbers: Sequence[int] | None = None) -> list[Proposal]:
        return self.resolver.proposals(run, self.edits.aliases, numbers)

    def match(self, subject: Term, predicate: NamedNode | None, value: Term = None) -> Iterator[Triple]:
        """The curated triples with this subject, or else with this object."""
        stated = self.match_source(subject, predicate, value)
        kept = (triple for triple in stated if triple not in self.edits.removed)
        return chain(kept, self.edits.added_like(subject, predicate, value))

    def match_source(self, subject: Term, predicate: NamedNode | None, value: Term) -> Iterable[Triple]:
        """Quick for the many properties that a vocabulary does not use."""
        return self.source.match(subject, predicate, value) if self._uses(predicate) else ()

    def parents(self, concept: Term) -> list[Term]:
        """By `skos:broader` or `skos:narrower`, in the curated view."""
        return [each for each in dict.fromkeys(self.upward.forward(concept)) if self._is_under(concept, each)]

    def children(self, concept: Term) -> Iterator[Term]:
        return (
            each for each in dict.fromkeys(self.upward.backward(concept)) if self._is_under(each, concept)
        )

    def label(self, node: Term, language: str | None = None) -> str:
        new = self.resolver.new_concepts.get(node)
        return new.value if new else self.concepts.label(node, language)

    @cached_property
    def source_upward(self) -> StoredLinks:
        return self._links(UPWARD)

    @cached_property
    def source_across(self) -> StoredLinks:
        return self._links(ACROSS)

    @cached_property
    def source_tops(self) -> list[Term]:
        """The concepts to which the source gives no parent."""
        links = self.source_upward.whole
        return [each for each in self.concepts.preferred if not links.leads_on(each, _HIERARCHY)]

    @cached_property
    def upward(self) -> LayeredLinks:
        """The source's links and the added ones. Those that were removed are still among them."""
        return LayeredLinks(self.source_upward, self.edits.upward)

    def _links(self, forms: Forms) -> StoredLinks:
        written = partial(self.snapshot.written, self.name)
        return StoredLinks(forms, self.source, self.entry.triples, written)

    def _is_under(self, child: Term, parent: Term) -> bool:
        return any(
            triple.predicate in _HIERARCHY and triple not in self.edits.removed
            for triple in self.upward.triples(child, parent)
        )
