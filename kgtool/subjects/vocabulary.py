"""The subjects that a model may suggest, with their names."""

import hashlib
import json
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property

from kgtool.errors import KgtoolError
from kgtool.formats.records.record import subject_key
from kgtool.formats.term_columns import is_iri
from kgtool.graphs.concepts import Concepts, folded, labels_in
from kgtool.graphs.inputs import GraphInput
from kgtool.graphs.opening import open_graph
from kgtool.namespaces import DCTERMS, OWL
from kgtool.store.folder import StoreFolder, StorePath
from kgtool.store.graph import Graph, Term
from kgtool.terms import clean_term, primary_language


@dataclass(frozen=True)
class Subjects:
    """Subjects by their numbers."""

    #: Spelt as the vocabulary spells them.
    iris: list[str]
    #: For each language, the main one first: every subject's preferred label, or "".
    labels: dict[str, list[str]]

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

    def number_of(self, iri: str) -> int:
        """For an IRI as the vocabulary spells it. Much quicker to set up than `numbers`."""
        return self._places[iri]

    @cached_property
    def _places(self) -> dict[str, int]:
        return dict(zip(self.iris, range(len(self.iris)), strict=True))

    @cached_property
    def numbers(self) -> dict[str, int]:
        return {subject_key(iri): number for number, iri in enumerate(self.iris)}


@dataclass(frozen=True)
class Vocabulary:
    """The live concepts of a vocabulary."""

    subjects: Subjects
    #: Every label of each subject, and whether it is a preferred one.
    names: list[dict[str, bool]]
    #: The concept that took a deprecated one's place, by their keys.
    successors: dict[str, str]

    def number(self, cited: str) -> int | None:
        """The subject that an IRI stands for today, or the only one that has this label."""
        key, passed = subject_key(cited), set()
        while key in self.successors and key not in passed:
            passed.add(key)
            key = self.successors[key]
        number = self.subjects.numbers.get(key)
        return number if number is not None or is_iri(cited) else self._by_label.get(folded(cited))

    @cached_property
    def _by_label(self) -> dict[str, int | None]:
        roles: dict[bool, dict[str, int | None]] = {False: {}, True: {}}
        for number, names in enumerate(self.names):
            for name, preferred in names.items():
                if roles[preferred].setdefault(folded(name), number) != number:
                    roles[preferred][folded(name)] = None
        return roles[False] | roles[True]

    @cached_property
    def digest(self) -> str:
        content = [self.subjects.iris, self.subjects.labels, self.names]
        return hashlib.sha256(json.dumps(content).encode()).hexdigest()


def deprecated_in(name: str, store: StoreFolder) -> list[str]:
    """What the curated view of a stored vocabulary deprecates; nothing if the store lacks it."""
    entry = store.catalogue().entries.get(name)
    if entry is None or (entry.kind, entry.content) != ("source", "graph"):
        return []
    with open_graph(name, store=store.path) as opened:
        stated, edits = opened.concepts.deprecated, opened.edits
        revived: set[Term] = {each.subject for each in edits.removed if each.predicate == OWL.deprecated}
        merged: set[Term] = {each.subject for each in edits.added if each.predicate == OWL.deprecated}
        return sorted(concept.value for concept in (stated - revived) | merged)


def read_vocabulary(graph: GraphInput, *, language: str | None = None, store: StorePath = None) -> Vocabulary:
    """The curated view of a stored vocabulary or a file. `language` tags labels that have none."""
    with open_graph(graph, store=store, language=language) as opened:
        name, view = opened.name, Graph(opened.in_memory())
    replacements: dict[str, set[str]] = defaultdict(set)
    for concept in Concepts(view).deprecated:
        successors = view.objects(concept, DCTERMS.isReplacedBy)
        replacements[subject_key(concept.value)].update(subject_key(each.value) for each in successors)
    found = sorted(
        (
            subject_key(concept.value),
            not preferred,
            clean_term(label.value),
            label.language or "",
            concept.value,
        )
        for concept, label, preferred in labels_in(view)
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
    tags = [tag for tag, _ in Counter({tag: len(labels[tag]) for tag in sorted(labels)}).most_common()]
    subjects = Subjects(
        list(iris.values()), {tag: [labels[tag].get(key, "") for key in iris] for tag in tags}
    )
    replaced = {old: next(iter(new)) for old, new in replacements.items() if len(new) == 1}
    return Vocabulary(subjects, list(names.values()), replaced)
