"""The curated graph: the one way in which a vocabulary's labels, links and deprecations are read."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache, cached_property
from itertools import product

from pyoxigraph import Literal, NamedNode, Triple

from kgtool.deprecation import DEPRECATION
from kgtool.namespaces import DCTERMS, RDF, SKOS, SKOSXL
from kgtool.store.graph import Graph, Node, Term, parsed, subject_of, text_of
from kgtool.terms import clean_term, folded, searchable, unaccented
from kgtool.vocabulary.index import Conventions, Label, SourceIndex, index_text
from kgtool.vocabulary.labels import PLAIN, XL, deprecated_concepts, label_of, role_of, same_language
from kgtool.vocabulary.patched_graph import PatchedGraph

_LABELLING = frozenset(map(str, (*PLAIN, SKOSXL.literalForm)))
_CONTAINERS = (SKOS.ConceptScheme, SKOS.Collection, SKOS.OrderedCollection)


class CuratedGraph(PatchedGraph):
    """One thread at a time may use it, but any may read `index`."""

    #: Its name in a store.
    name = ""

    def __init__(
        self, source: Graph, index: Callable[[], bytes] | None = None, prefixes: Mapping[str, str] = {}
    ) -> None:
        """`index` gives the source's `index_text`, where a store may have it at hand."""
        super().__init__(source)
        self.prefixes = prefixes
        self._index_text = index or (lambda: index_text(source))
        # What patches have ever said of labels. It only tells where to look, so nothing is taken out.
        self._unindexed: list[str] = []
        self._labelled: dict[str, set[str]] = defaultdict(set)
        self._relabelled: set[str] = set()
        self._by_text = cache(self._grouped_by_text)
        #: The number that was last found free for the IRI of a new concept.
        self.last_number = 0
        #: The other vocabularies of its store, newest first.
        self.others: Callable[[], Iterable[CuratedGraph]] = tuple

    @cached_property
    def index(self) -> SourceIndex:
        return SourceIndex(self._index_text())

    @property
    def conventions(self) -> Conventions:
        return self.index.conventions

    @cached_property
    def containers(self) -> set[str]:
        """The source's schemes and collections."""
        return set(self.conventions.containers)

    @property
    def main_scheme(self) -> Node | None:
        added = map(subject_of, self.added_like(None, RDF.type, SKOS.ConceptScheme))
        stated: list[Node] = [*map(NamedNode, self.conventions.schemes), *added]
        return next((each for each in stated if self.has(each) or self.has(None, None, each)), None)

    def label(self, node: Term, language: str | None = None) -> str:
        return label_of(self, node, language)

    def describes(self, node: Term) -> bool:
        return self.has(node, RDF.type) or self.has(node)

    def is_own(self, node: Term) -> bool:
        """Whether it is a concept or class of this vocabulary, and no mere end of a mapping."""
        return any(self.has(node, each) for each in (RDF.type, SKOS.prefLabel, SKOSXL.prefLabel))

    def home_of(self, node: Term) -> "CuratedGraph | None":
        """The vocabulary that has a concept: this one, or another of its store."""
        return (
            self if self.is_own(node) else next((each for each in self.others() if each.is_own(node)), None)
        )

    def is_born(self, concept: Node) -> bool:
        """Whether a decision made this concept, and no version of the source has it yet."""
        return str(Triple(concept, RDF.type, SKOS.Concept)) in self.added and not self.source.has(concept)

    def is_deprecated(self, node: Term) -> bool:
        stated = self.deprecation_marks if node in self._deprecated_in_source else ()
        added = self.added_like(node, None, None) if self.added else ()
        return any(self.has(node, *mark) for mark in stated) or any(
            each.object in DEPRECATION.get(each.predicate, ()) for each in added
        )

    def survivor(self, concept: Node) -> Node:
        """The concept that a deprecated one was merged into or replaced by, else itself."""
        seen = {concept}
        while len(heirs := self.nodes(concept, DCTERMS.isReplacedBy)) == 1 and self.is_deprecated(concept):
            if heirs[0] in seen or not self.describes(heirs[0]):
                break
            seen.add(concept := heirs[0])
        return concept

    def labels(self, key: str) -> list[Label]:
        """The concepts' labels whose folded text is this."""
        self._index_patches()
        stated = list(self.index.labels(key))
        found = [each for each in stated if str(each.concept) not in self._relabelled]
        changed: set[tuple[Node, Term]] = {
            each[:2] for each in stated if str(each.concept) in self._relabelled
        }
        for triple in parsed(self._labelled[key]) if key in self._labelled else ():
            changed.update(product(self._owners(triple), self._texts(triple)))
        return found + [
            Label(concept, text, role == SKOS.prefLabel)
            for concept, text in sorted(changed, key=str)
            if type(concept) is NamedNode and type(text) is Literal and folded(text.value) == key
            if not any(self.has(concept, RDF.type, each) for each in _CONTAINERS)
            if (role := role_of(self, concept, text))
        ]

    def named(
        self, text: str, language: str | None = None, *, follow: bool = True, strictly: bool = False
    ) -> list[Node]:
        """The concepts that this label fits best; more than one means that it is ambiguous.

        A live concept beats a deprecated one; then the language, a preferred label and the exact case count.
        With `follow`, a deprecated concept stands for its replacement. `strictly` bars other languages.
        """
        fits: dict[tuple[bool, ...], set[Node]] = defaultdict(set)
        for concept, label, preferred in self.labels(folded(text)):
            live, in_language = not self.is_deprecated(concept), same_language(label.language, language)
            fit = live, in_language, preferred, clean_term(label.value) == text
            if in_language or not strictly:
                fits[fit].add(self.survivor(concept) if follow and not live else concept)
        return sorted(fits[max(fits)], key=str) if fits else []

    def with_text(self, predicate: NamedNode, text: str) -> list[Node]:
        """Those that have this notation or the like, whatever its datatype or language."""
        stated = (each for each in self._by_text(predicate).get(text, ()) if str(each) not in self.removed)
        added = (each for each in self.added_like(None, predicate, None) if text_of(each.object) == text)
        return sorted(set(map(subject_of, (*stated, *added))), key=str)

    def search(self, text: str) -> Iterator[Label]:
        """The labels that have the text in them, whatever its accents. Short ones that start with it lead."""
        self._index_patches()
        wanted = unaccented(folded(text))
        keys = self.index.keys(wanted) | {key for key in self._labelled if wanted in searchable(key)}
        for key in sorted(keys, key=lambda key: (not unaccented(key).startswith(wanted), len(key), key)):
            yield from self.labels(key)

    def language_of(self, texts: list[str]) -> str | None:
        """The language that most of these terms have as labels, or else most of the vocabulary."""
        tags = Counter(
            tag for text in texts for each in self.labels(folded(text)) if (tag := each.text.language)
        )
        commonest = next(filter(None, self.conventions.languages), None)
        return max(sorted(tags), key=lambda tag: (tags[tag], tag == "en"), default=commonest)

    @cached_property
    def deprecation_marks(self) -> list[tuple[NamedNode, Term]]:
        marks = ((predicate, value) for predicate, values in DEPRECATION.items() for value in values)
        return [mark for mark in marks if self.source.has(None, *mark)]

    @cached_property
    def _deprecated_in_source(self) -> set[Node]:
        return deprecated_concepts(self.source)

    def _grouped_by_text(self, predicate: NamedNode) -> dict[str, list[Triple]]:
        groups = defaultdict(list)
        for triple in self.source.match(None, predicate):
            groups[text_of(triple.object)].append(triple)
        return groups

    def _owners(self, labelling: Triple) -> list[Node]:
        if labelling.predicate != SKOSXL.literalForm:
            return [subject_of(labelling)]
        return [concept for role in XL.values() for concept in self.subjects(role, labelling.subject)]

    def _texts(self, labelling: Triple) -> list[Term]:
        return self.objects(labelling.object, SKOSXL.literalForm) or [labelling.object]

    def _toggle(self, among_added: bool, line: str) -> None:
        super()._toggle(among_added, line)
        if "Label> " in line or "#literalForm> " in line:
            self._unindexed.append(line)

    def _index_patches(self) -> None:
        while self._unindexed:
            subject, predicate, value = (line := self._unindexed.pop()).split(" ", 2)
            if predicate not in _LABELLING:
                continue
            self._relabelled.add(subject)
            if value[0] == '"' and "\\" not in value and predicate != str(SKOSXL.literalForm):
                self._labelled[folded(value[1 : value.rindex('"')])].add(line)
                continue
            [triple] = parsed([line])
            self._relabelled.update(map(str, self._owners(triple)))
            for text in self._texts(triple):
                self._labelled[folded(text_of(text))].add(line)
