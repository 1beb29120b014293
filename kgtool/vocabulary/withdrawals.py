"""Which acceptances a rejection takes back whole, and which must still make their new concept.

Whatever was said of a new concept hangs on the decision that made it. If the concept only gets another
parent, that decision stays, and the rejection takes out no more than its link.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property

from pyoxigraph import NamedNode

from kgtool.namespaces import KG, SKOS
from kgtool.store.changes import Change
from kgtool.store.decisions import Decision, DecisionLog
from kgtool.store.graph import Term
from kgtool.vocabulary.curated_graph import CuratedGraph
from kgtool.vocabulary.decision_keys import synonym_ends
from kgtool.vocabulary.links import canonical
from kgtool.vocabulary.term_matching import term_id


class Withdrawals:
    def __init__(self, decisions: Sequence[Decision], overruled: Collection[int]) -> None:
        """`overruled` adds to those that the decisions overrule."""
        self._decisions, self._overruled = decisions, {*overruled, *(each.overrules for each in decisions)}

    def is_whole(self, decision: Decision, graph: CuratedGraph) -> bool:
        """Whether nothing is left of a decision, which would be the graph's next step."""
        if decision.number not in self._overruled:
            return False
        making, naming = self._standing
        made_again = {
            node: next((each for each in making[term] if each > decision.number), 0)
            for node, term in _terms_made(decision.change).items()
            if not graph.describes(node)
        }
        return not all(made_again.values()) or not any(
            decision.number < each < again for node, again in made_again.items() for each in naming[node]
        )

    @cached_property
    def _standing(self) -> tuple[dict[str, list[int]], dict[Term, list[int]]]:
        """The numbers of those that would make each term a concept, and of those that name each node."""
        making, naming = defaultdict(list), defaultdict(list)
        for each in self._decisions:
            if each.action != "reject" and each.number not in self._overruled:
                for term in _terms_made(each.change).values():
                    making[term].append(each.number)
                for node in each.change.ends():
                    naming[node].append(each.number)
        return making, naming


def first_withdrawn(log: DecisionLog, target: str, decisions: Sequence[Decision]) -> int:
    """The earliest acceptance, since rejected, of a new term that these are about; or 0."""
    if not (terms := _terms_of(decisions)):
        return 0
    withdrawn = (
        log.entries[each.overrules - 1] for each in (*log.about(target), *decisions) if each.overrules
    )
    return min((each.number for each in withdrawn if terms & _terms_of([each])), default=0)


def _terms_of(decisions: Iterable[Decision]) -> set[str]:
    return {term for each in decisions for term in _terms_made(each.change).values()}


def _terms_made(change: Change) -> dict[NamedNode, str]:
    """The new terms that a change makes concepts of, unless they are so already."""
    if not change.new_terms or change.removes or change.lead.predicate == KG.noRelation:
        return {}
    link = canonical(change.lead)
    awaited = link.object if change.kind in ("place", "add") and link.predicate == SKOS.broader else None
    synonym = synonym_ends(change)[1] if link.predicate == KG.synonym else None
    return {
        node: term_id(label) for node, label in change.new_terms.items() if node not in (awaited, synonym)
    }
