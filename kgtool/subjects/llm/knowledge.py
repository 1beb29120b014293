"""What a vocabulary knows of each subject: its classes, synonyms, related terms and definition."""

from collections import defaultdict
from dataclasses import dataclass

from pyoxigraph import Literal

from kgtool.formats.records.record import subject_key
from kgtool.graphs.inputs import GraphInput
from kgtool.graphs.open_graph import open_graph
from kgtool.store.folder import StorePath
from kgtool.store.graph import Graph, Term, text_of
from kgtool.subjects.llm.prompts import heading, joined
from kgtool.subjects.vocabulary import Vocabulary
from kgtool.vocabulary.labels import label_of

_MOST_LISTED = 8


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


def read_knowledge(
    graph: GraphInput, vocabulary: Vocabulary, *, language: str | None, store: StorePath
) -> Knowledge:
    with open_graph(graph, store=store, language=language) as opened:
        view = Graph(opened.in_memory())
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
