"""What a language model may learn from: indexed records, and what a vocabulary knows of each subject."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from pyoxigraph import Literal

from kgtool.errors import KgtoolError
from kgtool.formats.records.record import Record, subject_key
from kgtool.graphs.inputs import GraphInput
from kgtool.store.folder import StorePath
from kgtool.store.graph import Term, text_of
from kgtool.subjects.llm.prompts import heading, joined
from kgtool.subjects.vocabulary import Vocabulary, vocabulary_with_graph
from kgtool.vocabulary.labels import label_of

_MOST_LISTED = 8


class Example(NamedTuple):
    record: Record
    #: Its live subjects' numbers, in the record's order.
    subjects: list[int]


def examples_from(records: Iterable[Record], vocabulary: Vocabulary) -> list[Example]:
    numbered = (
        Example(record, [n for n in dict.fromkeys(map(vocabulary.number, record.subjects)) if n is not None])
        for record in records
        if record.title or record.abstract
    )
    if examples := [example for example in numbered if example.subjects]:
        return examples
    raise KgtoolError("No record has both text and a subject of this vocabulary.")


@dataclass(frozen=True)
class Knowledge:
    """By the subjects' numbers. A subject without a category or collection has its parents as classes."""

    vocabulary: Vocabulary
    classes: dict[int, list[str]]
    related: dict[int, list[int]]
    definitions: dict[int, str]

    def heading(self, subject: int) -> str:
        return heading(self.vocabulary.subjects.label(subject)[0])

    def description(self, subject: int) -> str:
        """Empty for a subject of which only the name is known."""
        own = self.vocabulary.subjects.label(subject)[0]
        parts = {
            "Class": self.classes.get(subject, []),
            "Also": [heading(name) for name in self.vocabulary.names[subject] if name != own],
            "Related": [self.heading(other) for other in self.related.get(subject, [])],
            "Definition": [self.definitions[subject]] if subject in self.definitions else [],
        }
        return "\n".join(f"{name}: {joined(texts[:_MOST_LISTED])}" for name, texts in parts.items() if texts)


def read_knowledge(graph: GraphInput, language: str | None = None, store: StorePath = None) -> Knowledge:
    vocabulary, view = vocabulary_with_graph(graph, language, store)
    numbers, main = vocabulary.subjects.numbers, next(iter(vocabulary.subjects.labels), "")
    found: dict[str, dict[int, list[Term]]] = defaultdict(lambda: defaultdict(list))
    for concept, kind, value in view.select("subjects/facts"):
        if (number := numbers.get(subject_key(concept.value))) is not None:
            found[kind.value][number].append(value)
    groups = found["broader"] | found["class"]
    names = {
        node: heading(label_of(view, node, main)) for node in {n for each in groups.values() for n in each}
    }
    return Knowledge(
        vocabulary,
        {subject: sorted({names[node] for node in nodes}) for subject, nodes in groups.items()},
        {
            subject: sorted(
                {numbers[key] for node in nodes if (key := subject_key(text_of(node))) in numbers}
            )
            for subject, nodes in found["related"].items()
        },
        {
            subject: " ".join(min(texts, key=lambda text: (text.language != main, text.value)).value.split())
            for subject, values in found["definition"].items()
            if (texts := [value for value in values if isinstance(value, Literal)])
        },
    )
