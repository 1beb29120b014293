"""Random editing sessions, beside a model that works the vocabulary out afresh from its acts at each step."""

import copy
import random
from contextlib import closing
from dataclasses import dataclass, field

import networkx
import pytest
from rdflib import OWL, SKOS

import kgtool
from kgtool import edit, review
from kgtool.curation.concept_tree import Tree, node_from
from kgtool.curation.proposal_filters import Selection
from kgtool.curation.review_queue import STATUSES
from kgtool.curation.session import ReviewSession
from kgtool.curation.tree_roots import outline_of

BASE = "https://example.org/"
TERMS = ["ant", "bee", "cat", "dog", "eel", "fox"]


class Unfit(Exception):
    """The act makes no sense in that state."""


@dataclass
class State:
    #: Each concept's preferred label, by its IRI's local name.
    names: dict = field(default_factory=dict)
    synonyms: set = field(default_factory=set)
    #: For each (child, parent), the number of the acceptance that put it there, or 0.
    links: dict = field(default_factory=dict)
    #: Each deprecated concept's replacement, or None.
    retired: dict = field(default_factory=dict)
    rejected: set = field(default_factory=set)

    def live(self):
        return sorted(self.names.keys() - self.retired.keys())

    def parents(self, concept):
        return {parent for child, parent in self.links if child == concept}

    def above(self, concept):
        graph = networkx.DiGraph(list(self.links))
        return {concept} | (networkx.descendants(graph, concept) if concept in graph else set())

    def find(self, name):
        """The concept that a concept or a term has become, or else the term."""
        if name not in self.names:
            name = next((concept for concept, label in self.synonyms if label == name), name)
        while self.retired.get(name):
            name = self.retired[name]
        return name

    def need(self, *concepts):
        if not all(each in self.names for each in concepts):
            raise Unfit

    def link(self, child, parent, number=0):
        if child == parent:
            raise Unfit
        self.links[child, parent] = number or self.links.get((child, parent), 0)
        self.rejected.discard((child, parent))

    def hand_on(self, old, heir):
        self.rejected |= {tuple(heir if end == old else end for end in pair) for pair in self.rejected}

    def cut(self, concept):
        return {pair: self.links.pop(pair) for pair in sorted(self.links) if concept in pair}

    def merge(self, merged, kept):
        self.hand_on(merged, kept)
        self.synonyms = {(kept if concept == merged else concept, label) for concept, label in self.synonyms}
        self.synonyms.add((kept, self.names[merged]))
        for (child, parent), number in self.cut(merged).items():
            pair = (kept, parent) if child == merged else (child, kept)
            if (
                pair[0] != pair[1]
                and pair not in self.rejected
                and not (child == merged and kept in self.above(parent))
            ):
                self.link(*pair, max(number, self.links.get(pair, 0)))
        self.retired[merged] = kept

    def turtle(self):
        lines = [
            f':{concept} a skos:Concept ; skos:prefLabel "{name}"@en .'
            for concept, name in self.names.items()
        ]
        lines += [f':{concept} skos:altLabel "{label}"@en .' for concept, label in self.synonyms]
        lines += [
            f":{child} skos:broader :{parent} . :{parent} skos:narrower :{child} ."
            for child, parent in self.links
        ]
        lines += [f":{concept} owl:deprecated true ." for concept in self.retired]
        lines += [
            f":{concept} dcterms:isReplacedBy :{heir} ." for concept, heir in self.retired.items() if heir
        ]
        return "\n".join(lines)


def after(state, number, source, kind, one, other=None, third=None):
    state = copy.deepcopy(state)
    if kind == "accept":
        state.need(other, *[one] * (one not in TERMS))
        one, other = state.find(one), state.find(other)
        state.link(one, other, number)
        state.names.setdefault(one, one)
    elif kind == "reject":
        pair = state.find(one), state.find(other)
        state.rejected.add(pair)
        if pair not in source.links:
            state.links.pop(pair, None)
    elif kind == "synonym":
        state.need(other)
        if one in state.names and state.find(one) != state.find(other):
            if one in source.names:
                raise Unfit
            state.merge(one, state.find(other))
            del state.names[one], state.retired[one]
        elif one not in state.names:
            state.hand_on(one, state.find(other))
            state.synonyms.add((state.find(other), one))
    elif kind == "add":
        state.need(other)
        state.names[one] = one
        state.link(one, state.find(other))
    elif kind == "rename":
        state.need(one)
        state.synonyms.add((one, state.names[one]))
        state.names[one] = other
    elif kind == "move":
        state.need(one, other)
        left, new = (one, third), (state.find(one), state.find(other))
        left = left if left in state.links else (state.find(one), state.find(third))
        if third and left not in state.links and new not in state.links:
            raise Unfit
        state.links.pop(left, None)
        state.link(*new)
    elif kind == "retract":
        state.links.pop(
            (one, other) if (one, other) in state.links else (state.find(one), state.find(other)), None
        )
    elif kind == "merge":
        state.need(one, other)
        if (ends := [state.find(one), state.find(other)])[0] != ends[1]:
            state.merge(*(ends[::-1] if ends[1] in state.retired and ends[0] not in state.retired else ends))
    elif kind == "deprecate":
        state.need(one)
        above = state.parents(one)
        for child, parent in state.cut(one):
            for each in above if parent == one else ():
                if (child, each) not in state.rejected:
                    state.link(child, each)
        state.retired.setdefault(one, None)
    return state


class Session:
    def __init__(self, seed, turtle, tmp_path):
        self.chance, self.turtle, self.folder, self.count = random.Random(seed), turtle, tmp_path, 0
        names = [f"k{letter}" for letter in "abcdefgh"]
        links = {(name, self.chance.choice(names[:place])): 0 for place, name in enumerate(names) if place}
        self.source = State({name: name for name in names}, links=links)
        kgtool.load(turtle(self.source.turtle()), name="v")
        #: The acts in force by number, the acceptance that each rejection withdrew, and the first to undo.
        self.acts, self.withdrawn, self.first = {}, {}, 1
        self.rows = [("accept", *self.chance.sample(names, 2)) for _ in range(10)]
        self.rows += [("accept", term, self.chance.choice(names)) for term in TERMS * 2]
        self.rows += [("synonym", term, self.chance.choice(names)) for term in TERMS[:3]]
        lines = [
            f"{other},{one},{'broader' if kind == 'accept' else 'same-as'}" for kind, one, other in self.rows
        ]
        (tmp_path / "pairs.csv").write_text("\n".join(["subject,object,relation", *lines]))
        kgtool.propose(tmp_path / "pairs.csv", vocab="v", run="run")
        self.numbers = sorted(row.number for row in review.list_proposals("run"))

    def state(self, acts=None):
        acts, state = self.acts if acts is None else acts, self.source
        withdrawn = {self.withdrawn.get(number) for number in acts}
        for number, act in acts.items():
            try:
                state = state if number in withdrawn else after(state, number, self.source, *act)
            except Unfit:
                continue
        return state

    def decide(self, act, command):
        """The engine may refuse only what the model finds unfit, cyclic or orphaning."""
        before, number = self.state(), len(review.log()) + 1
        if act[0] == "reject":
            self.withdrawn[number] = before.links.get((before.find(act[1]), before.find(act[2])))
        try:
            if command().decisions:
                self.acts[number] = act
            else:
                assert (self.state(self.acts | {number: act}).links.keys()) == before.links.keys()
        except review.IntegrityError:
            would = self.state(self.acts | {number: act})
            assert would == before or not is_acyclic(would) or orphans(before, would)
        if number not in self.acts:
            self.withdrawn.pop(number, None)
        if act[0] not in ("retract", "reject"):
            assert not orphans(before, self.state()) - {act[2] if act[0] == "merge" else None}

    def step(self):
        chance, state = self.chance, self.state()
        one, other = chance.sample(state.live(), 2)
        self.count += 1
        fresh, number = f"n{'x' * self.count}", chance.choice(self.numbers)
        kind, *ends = self.rows[number - 1]
        link = chance.choice(sorted(state.links) or [None])
        # Terms are left to the run, which knows them by their first labels.
        is_plain = {one, other}.isdisjoint(TERMS) and len(state.live()) > 4
        match chance.choice(
            ["accept"] * 6
            + ["reject", "undo"] * 3
            + ["add", "rename", "move", "retract", "merge", "deprecate", "release", "upstream", "restore"]
        ):
            case "accept":
                self.decide((kind, *ends), lambda: review.accept("run", [number]))
            case "reject" if kind == "accept" and state.find(ends[0]) != state.find(ends[1]):
                self.decide(("reject", *ends), lambda: review.reject("run", [number]))
            case "add" if is_plain:
                self.decide(("add", fresh, one), lambda: edit.add("v", fresh, parents=BASE + one))
            case "rename" if is_plain:
                self.decide(("rename", one, fresh), lambda: edit.rename("v", BASE + one, fresh))
            case "move" if is_plain and other not in state.parents(one):
                left = min(state.parents(one), default=None)
                leaves = [BASE + left] if left else []
                self.decide(
                    ("move", one, other, left),
                    lambda: edit.move("v", BASE + one, to=BASE + other, from_parents=leaves),
                )
            case "retract" if link and link[0] not in TERMS:
                self.decide(
                    ("retract", *link), lambda: review.retract("v", BASE + link[0], "broader", BASE + link[1])
                )
            case "merge" if is_plain:
                self.decide(("merge", one, other), lambda: edit.merge("v", BASE + one, into=BASE + other))
            case "deprecate" if is_plain:
                self.decide(("deprecate", one), lambda: edit.deprecate("v", BASE + one))
            case "undo" if recent := [each for each in self.acts if each >= self.first]:
                self.undo(chance.choice(recent))
            case "release":
                kgtool.export("v", self.folder / "next.ttl")
                kgtool.load(self.folder / "next.ttl", name="v", replace=True)
                self.release(state)
            case "upstream" if not any(act[0] != "reject" for act in self.acts.values()):
                self.source = after(self.source, 0, self.source, "add", fresh, one)
                kgtool.load(self.turtle(self.source.turtle()), name="v", replace=True)
            case "restore":
                kgtool.backup(self.folder / "backup.zip")
                kgtool.restore(self.folder / "backup.zip", replace=True)

    def undo(self, number):
        before, rest = self.state(), {each: act for each, act in self.acts.items() if each != number}
        try:
            review.undo([number])
            self.acts = rest
        except review.IntegrityError:
            assert not is_acyclic(self.state(rest)) or orphans(before, self.state(rest))

    def release(self, state):
        """What did something is absorbed. Rejections stay, and so does what is suspended."""
        suspended = {row.number for row in review.log() if row.state.startswith("suspended")}
        self.acts = {
            number: act
            for number, act in self.acts.items()
            if number in suspended
            or (act[0] == "reject" and tuple(map(state.find, act[1:])) in state.rejected)
        }
        self.source = copy.deepcopy(state)
        self.source.links, self.source.rejected = dict.fromkeys(state.links, 0), set()
        self.first = len(review.log()) + 1


def is_acyclic(state):
    return networkx.is_directed_acyclic_graph(networkx.DiGraph(list(state.links)))


def orphans(before, now):
    return {each for each in now.live() if before.parents(each) and not now.parents(each)}


def local(pairs):
    return {tuple(str(end).removeprefix(BASE) for end in pair) for pair in pairs}


def assert_all_agree(session, review_session):
    state, graph = session.state(), kgtool.export_graph("v")
    assert local(graph.subject_objects(SKOS.broader)) == state.links.keys() and is_acyclic(state)
    assert local(graph.subject_objects(SKOS.narrower)) == {(parent, child) for child, parent in state.links}
    assert local(graph.subject_objects(SKOS.prefLabel)) == state.names.items()
    assert local(graph.subject_objects(SKOS.altLabel)) == state.synonyms
    assert {concept for concept, _ in local(graph.subject_objects(OWL.deprecated))} == state.retired.keys()

    # The list, read afresh, names concepts as the export does, and calls nothing accepted that it lacks.
    rows = review.list_proposals("run", status="all")
    for row in rows:
        kind, one, other = session.rows[row.number - 1]
        pair = state.find(one), state.find(other)
        if kind == "accept" and pair[0] != pair[1]:
            assert row.object == state.names[other]
            assert row.status != "accepted" or pair in state.links
            assert row.status == "rejected" or pair not in state.rejected

    # The pages' data, which a server keeps up decision by decision.
    with review_session.reading():
        for status in STATUSES:
            numbers = review_session.queue("run").page(Selection(status=status)).numbers
            assert numbers == [row.number for row in rows if row.status == status]
        browser = Tree(review_session.vocabulary("v"), outline_of(review_session.vocabulary("v")), None, None)
        for concept, name in state.names.items():
            node = node_from(BASE + concept)
            above = {each.value.removeprefix(BASE) for each in browser.relatives(node, upward=True)}
            below = {each.value.removeprefix(BASE) for each in browser.children(node)}
            assert above == state.parents(concept)
            assert below == {child for child, parent in state.links if parent == concept}
            assert (browser.label(node), browser.branch(node).deprecated) == (name, concept in state.retired)

    asked = kgtool.query("CONSTRUCT WHERE { ?s ?p ?o }", graphs="v", curated=True)
    assert set(asked.to_rdflib()) == set(graph)


@pytest.mark.parametrize("seed", range(4))
def test_every_reader_agrees_with_the_model_after_each_step(seed, turtle, tmp_path):
    session = Session(seed, turtle, tmp_path)
    with closing(ReviewSession()) as review_session:
        for _ in range(35):
            session.step()
            assert_all_agree(session, review_session)
    assert len(review.log()) > 10
