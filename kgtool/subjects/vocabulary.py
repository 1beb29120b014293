"""The subjects that a model may suggest, with their names."""

import hashlib
import json
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

from pyoxigraph import Literal, NamedNode

from kgtool.errors import KgtoolError
from kgtool.formats.gnd import GNDO
from kgtool.formats.records.class_numbers import Classification, classification_of
from kgtool.formats.records.marc_fields import heading_key
from kgtool.formats.records.marc_headings import GENRE, MARC_KEY, PLACE, TAGS
from kgtool.formats.records.record import Record, subject_key
from kgtool.formats.records.results import Result
from kgtool.formats.records.subject_systems import address
from kgtool.formats.term_columns import is_iri
from kgtool.graphs.inputs import GraphInput
from kgtool.graphs.open_graph import open_graph
from kgtool.namespaces import DCTERMS, RDF, SKOS
from kgtool.store.folder import StoreFolder, StorePath
from kgtool.store.graph import Graph, text_of
from kgtool.terms import clean_term, folded, primary_language
from kgtool.vocabulary.labels import deprecated_concepts, labels_in
from kgtool.vocabulary.links import upward

_MESH_BRANCHES = {"Z": PLACE, "V": GENRE}


@dataclass(frozen=True)
class Subjects:
    """Subjects by their numbers."""

    #: Spelt as the vocabulary spells them.
    iris: list[str]
    #: For each language, the main one first: every subject's preferred label, or "".
    labels: dict[str, list[str]]
    #: By IRI, for those that have one.
    notations: dict[str, str] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.iris)

    def label(self, number: int, language: str = "") -> tuple[str, str]:
        """A subject's label and its language: the wanted one if there is such a label."""
        for tag in (language, *self.labels) if language in self.labels else self.labels:
            if text := self.labels[tag][number]:
                return text, tag
        return self.iris[number], ""

    def label_language(self, tag: str) -> str:
        """The language of labels that serves for a tag as people type it, such as `DE` or `de-AT`; or ""."""
        fitting = (tag.lower(), primary_language(tag)) if tag else ()
        return next((each for each in fitting if each in self.labels), "")

    def led_by(self, tag: str) -> "Subjects":
        """With that language as the main one, if there are labels in it."""
        main = self.label_language(tag)
        return replace(self, labels={main: self.labels[main]} | self.labels) if main else self

    def names(self) -> list[dict[str, bool]]:
        """As `Vocabulary.names`, without synonyms."""
        return [dict.fromkeys(filter(None, each), True) for each in zip(*self.labels.values(), strict=True)]

    def with_notations(self, result: Result) -> Result:
        iris = (each.uri for each in result.suggestions if each.uri in self.notations)
        return replace(result, notations={iri: self.notations[iri] for iri in iris})

    @cached_property
    def places(self) -> dict[str, int]:
        """By IRI as the vocabulary spells it. Much quicker to set up than `numbers`, which is by key."""
        return dict(zip(self.iris, range(len(self.iris)), strict=True))

    @cached_property
    def numbers(self) -> dict[str, int]:
        return {subject_key(iri): number for number, iri in enumerate(self.iris)}


@dataclass(frozen=True)
class HeadingFacts:
    """What a vocabulary says of its concepts as MARC headings. It travels with a model."""

    #: By IRI: the tag of each concept that is no topic, and each heading that the vocabulary spells out.
    tags: dict[str, str] = field(default_factory=dict)
    marc_keys: dict[str, str] = field(default_factory=dict)
    #: Whether its labels join a qualifier to the name with a mere space, as the GND's JSON does.
    joins_qualifiers: bool = False
    #: Whether it has the GND ontology's classes, and so the GND's own spelling.
    is_gnd_rdf: bool = False
    #: Its code in MARC, if it is a classification.
    classification: str = ""

    @classmethod
    def read(cls, view: Graph, *, is_gnd_json: bool) -> "HeadingFacts":
        def stated(predicate: NamedNode) -> Iterator[tuple[str, str]]:
            for concept, _, value in view.match(None, predicate):
                if isinstance(concept, NamedNode) and isinstance(value, NamedNode | Literal):
                    yield concept.value, value.value

        members: defaultdict[str, list[str]] = defaultdict(list)
        for predicate in (RDF.type, SKOS.inScheme):
            for iri, kind in stated(predicate):
                members[kind].append(iri)
        tags = {
            iri: _MESH_BRANCHES[number[0]]
            for iri, number in stated(SKOS.notation)
            if re.match(r"[ZV]\d\d\b", number) and "/mesh/" in iri
        }
        # The highest tag wins, since a state is both a body and a place.
        kinds = ((TAGS.get(re.split("[/#]", kind)[-1], ""), kind) for kind in members)
        tags |= {iri: tag for tag, kind in sorted(kinds) if tag for iri in members[kind]}
        is_typed = any(kind.startswith(GNDO.iri) for kind in members)
        keys = dict(sorted(stated(MARC_KEY)))
        joins = is_gnd_json or (view.has(None, GNDO.gndSubjectCategory) and not is_typed and not keys)
        return cls(dict(sorted(tags.items())), keys, joins, is_typed)


@dataclass(frozen=True)
class Vocabulary:
    """The live concepts of a vocabulary."""

    subjects: Subjects
    #: Every label of each subject, and whether it is a preferred one.
    names: list[dict[str, bool]]
    #: The concept that took a deprecated one's place, by their keys.
    successors: dict[str, str]
    heading_facts: HeadingFacts = field(default_factory=HeadingFacts)
    #: The concepts directly above each, by their keys.
    parents: dict[str, list[str]] = field(default_factory=dict)

    @cached_property
    def classification(self) -> Classification:
        return Classification(self.heading_facts.classification, self.subjects.notations)

    def coded(self, code: str | None) -> "Vocabulary":
        """As the classification that has this code in MARC."""
        if code and not self.subjects.notations:
            raise KgtoolError("No concept of the vocabulary has a notation, so it is no classification.")
        code = code.lower() if code else self.heading_facts.classification
        return replace(self, heading_facts=replace(self.heading_facts, classification=code))

    def classified(self, record: Record) -> Record:
        """With its classes as subjects, and then without its keywords, which may be spelt like a caption."""
        classes = self.classes_of(record)
        return replace(record, subjects=(*filter(is_iri, record.subjects), *classes)) if classes else record

    def classes_of(self, record: Record) -> list[str]:
        """IRIs, and notations that it lacks. A thesaurus may have notations too, so there one must fit."""
        found = {
            each: self.classification.find(each) for each in self.classification.own(record.class_numbers)
        }
        is_own = self.classification.code or any(found.values())
        return [iri or notation for notation, iri in found.items()] if is_own else []

    def number(self, cited: str) -> int | None:
        """The subject that an IRI stands for today, or the only one that has this label."""
        key, passed = subject_key(cited), set()
        while key in self.successors and key not in passed:
            passed.add(key)
            key = self.successors[key]
        if (number := self.subjects.numbers.get(key)) is not None:
            return number
        if is_iri(cited):
            return self.by_address.get(address(key))
        if folded(cited) in self._by_label:
            return self._by_label[folded(cited)]
        if self.classification.code and (iri := self.classification.find(cited)):
            return self.subjects.places[iri]
        # A heading is punctuated in its own way, and its last subdivisions may be the cataloguer's.
        parts = cited.split("--")
        keys = (heading_key(" ".join(parts[:count])) for count in range(len(parts), 0, -1))
        return next((self._by_heading[each] for each in keys if each and each in self._by_heading), None)

    @cached_property
    def by_address(self) -> dict[str, int]:
        return {address(key): number for key, number in self.subjects.numbers.items()}

    @cached_property
    def _by_label(self) -> dict[str, int | None]:
        return self._by_name(folded)

    @cached_property
    def _by_heading(self) -> dict[str, int | None]:
        return self._by_name(heading_key)

    def _by_name(self, key: Callable[[str], str]) -> dict[str, int | None]:
        roles: dict[bool, dict[str, int | None]] = {False: {}, True: {}}
        for number, names in enumerate(self.names):
            for name, preferred in names.items():
                if roles[preferred].setdefault(key(name), number) != number:
                    roles[preferred][key(name)] = None
        return roles[False] | roles[True]

    @cached_property
    def digest(self) -> str:
        content = [self.subjects.iris, self.subjects.labels, self.names, *self.subjects.notations.items()]
        return hashlib.sha256(json.dumps(content).encode()).hexdigest()


def deprecated_in(name: str, store: StoreFolder) -> list[str]:
    """What the curated graph of a stored vocabulary deprecates; nothing if the store lacks it."""
    entry = store.catalogue().entries.get(name)
    if entry is None or (entry.kind, entry.content) != ("source", "graph"):
        return []
    with open_graph(name, store=store.path) as opened:
        return sorted(concept.value for concept in deprecated_concepts(opened.curated))


def read_vocabulary(graph: GraphInput, *, language: str | None = None, store: StorePath = None) -> Vocabulary:
    """A stored vocabulary, as curated, or a file. `language` leads, and tags labels that have none."""
    return vocabulary_with_graph(graph, language, store)[0]


def vocabulary_with_graph(
    graph: GraphInput, language: str | None, store: StorePath
) -> tuple[Vocabulary, Graph]:
    with open_graph(graph, store=store, language=language) as opened:
        name, view = opened.name, Graph(opened.in_memory())
        facts = HeadingFacts.read(view, is_gnd_json=bool(opened.entry and "GND JSON" in opened.entry.format))
    replacements: dict[str, set[str]] = defaultdict(set)
    for concept in deprecated_concepts(view):
        successors = view.objects(concept, DCTERMS.isReplacedBy)
        replacements[subject_key(concept.value)].update(subject_key(text_of(each)) for each in successors)
    found = sorted(
        (subject_key(node.value), not preferred, clean_term(label.value), label.language or "", node.value)
        for node, label, preferred in labels_in(view)
    )
    iris: dict[str, str] = {}
    names: dict[str, dict[str, bool]] = defaultdict(dict)
    labels: dict[str, dict[str, str]] = defaultdict(dict)
    for key, alternative, text, tag, iri in found:
        if text and key not in replacements:
            iris.setdefault(key, iri)
            names[key].setdefault(text, not alternative)
            if not alternative:
                labels[tag].setdefault(key, text)
    if not iris:
        raise KgtoolError(f"{name} holds no concept that has a label and is not deprecated.")
    tags = sorted(labels, key=lambda tag: (-len(labels[tag]), tag))
    stated = {
        (text_of(concept), text_of(notation)) for concept, _, notation in view.match(None, SKOS.notation)
    }
    # Of several, the lowest stays.
    notations = {iri: text for iri, text in sorted(stated, reverse=True) if text and subject_key(iri) in iris}
    subjects = Subjects(
        list(iris.values()), {tag: [labels[tag].get(key, "") for key in iris] for tag in tags}, notations
    )
    if notations:
        facts = replace(facts, classification=Counter(map(classification_of, iris)).most_common(1)[0][0])
    replaced = {old: next(iter(new)) for old, new in replacements.items() if len(new) == 1}
    subjects = subjects.led_by(language or "")
    return Vocabulary(subjects, list(names.values()), replaced, facts, _parents(view, iris)), view


def _parents(view: Graph, live: Container[str]) -> dict[str, list[str]]:
    parents = defaultdict(set)
    for predicate, turned in upward(view).items():
        for first, _, second in view.match(None, predicate):
            child, parent = map(subject_key, map(text_of, (second, first) if turned else (first, second)))
            if parent in live:
                parents[child].add(parent)
    return {child: sorted(parents[child]) for child in sorted(parents)}
