"""A SKOS vocabulary as a spreadsheet with a row for each concept, which `read_source` reads back."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from pyoxigraph import Literal, NamedNode, Triple

from kgtool.deprecation import DEPRECATION
from kgtool.errors import KgtoolError
from kgtool.formats.language_tags import customary_case
from kgtool.formats.table_writer import write_table
from kgtool.formats.term_columns import is_iri, join_values
from kgtool.namespaces import OWL, RDF, RDFS, SKOS, SKOSXL
from kgtool.terms import clean_term

_TEXT_COLUMNS = {
    "label": (SKOS.prefLabel, SKOSXL.prefLabel),
    "synonyms": (SKOS.altLabel, SKOSXL.altLabel),
    "hidden labels": (SKOS.hiddenLabel, SKOSXL.hiddenLabel),
    "definition": (SKOS.definition,),
    "scope note": (SKOS.scopeNote,),
}
_HIERARCHY = (SKOS.broader, SKOS.narrower, SKOS.related)
_READ = {
    *(predicate for predicates in _TEXT_COLUMNS.values() for predicate in predicates),
    *(*_HIERARCHY, RDF.type, RDF.value, RDFS.label, SKOS.notation, SKOSXL.literalForm, *DEPRECATION),
}
_NOT_CONCEPTS = {SKOS.ConceptScheme, SKOS.Collection, SKOS.OrderedCollection, OWL.Ontology}
#: Reading the table gives these back.
_IMPLIED = {SKOS.inScheme, SKOS.topConceptOf, SKOS.hasTopConcept}

log = logging.getLogger(__name__)


def write_vocabulary_table(triples: Iterable[Triple], path: Path) -> None:
    """Write each concept's IRI, labels, links, notes, notation and deprecation as CSV, TSV or xlsx."""
    vocabulary = _Vocabulary(triples)
    rows = {node: vocabulary.cells(node) for node in vocabulary.concepts}
    if not rows:
        raise KgtoolError(f"{path}: there are no SKOS concepts to put in a table. Write RDF instead.")
    order = ["iri", "label", "parents", "synonyms", "hidden labels", "related", *list(_TEXT_COLUMNS)[3:]]
    order += ["notation", "deprecated"]
    header = sorted(
        {"parents", "related", "notation", "deprecated"}.union(*rows.values()),
        key=lambda column: (order.index(column.partition("@")[0]), column),
    )
    write_table(path, header, ([cells.get(column, "") for column in header] for cells in rows.values()))
    if unheld := vocabulary.unheld:
        commonest = ", ".join(each.value for each, _ in unheld.most_common(3))
        log.warning(
            "A table has no column for %s statements (%s). RDF holds them.", unheld.total(), commonest
        )


class _Vocabulary:
    def __init__(self, triples: Iterable[Triple]) -> None:
        self._values: dict[NamedNode, defaultdict[Any, list[Any]]] = {p: defaultdict(list) for p in _READ}
        self.unheld: Counter[NamedNode] = Counter()
        for subject, predicate, value in triples:
            if predicate in _READ:
                self._values[predicate][subject].append(value)
                if predicate in (SKOS.narrower, SKOS.related):
                    inverse = SKOS.broader if predicate == SKOS.narrower else SKOS.related
                    self._values[inverse][value].append(subject)
            elif predicate not in _IMPLIED:
                self.unheld[predicate] += 1
        described = {node for p in (RDF.type, *_TEXT_COLUMNS["label"]) for node in self._values[p]}
        self.concepts = sorted(filter(self._is_concept, described), key=str)
        self._labels = {node: self._texts(node, "label") for node in self.concepts}
        # Links read best in one language throughout.
        languages = Counter(language for labels in self._labels.values() for language in labels)
        self._language = min(languages, key=lambda tag: (-languages[tag], tag != "en", tag), default="")
        self._uses = Counter(
            name for labels in self._labels.values() for name in {clean_term(t[0]) for t in labels.values()}
        )

    def _all(self, node: Any, *predicates: NamedNode) -> list[Any]:
        return [value for predicate in predicates for value in self._values[predicate].get(node, ())]

    def _is_deprecated(self, node: Any) -> bool:
        return any(value in marks for each, marks in DEPRECATION.items() for value in self._all(node, each))

    def _is_concept(self, node: Any) -> bool:
        kinds = self._all(node, RDF.type)
        used_as_one = self._all(node, *_HIERARCHY) or self._is_deprecated(node) or not kinds
        return SKOS.Concept in kinds or bool(used_as_one and _NOT_CONCEPTS.isdisjoint(kinds))

    def _texts(self, node: Any, column: str) -> dict[str, list[str]]:
        """By language. SKOS-XL labels, and notes that are resources, give their text."""
        values = self._all(node, *_TEXT_COLUMNS[column])
        if column == "label" and not values:
            values = self._all(node, RDFS.label)
        texts = defaultdict(set)
        for value in values:
            forms = [value] if isinstance(value, Literal) else self._all(value, SKOSXL.literalForm, RDF.value)
            for form in forms:
                if isinstance(form, Literal) and form.value.strip():
                    texts[form.language or ""].add(form.value)
        return {language: sorted(found) for language, found in texts.items()}

    def _names(self, node: Any, predicate: NamedNode) -> Iterator[str]:
        """A label where it names only that concept, else the IRI."""
        for target in set(self._all(node, predicate)):
            label = clean_term(self._labels.get(target, {}).get(self._language, [""])[0])
            if self._uses[label] == 1 and not is_iri(label):
                yield label
            elif isinstance(target, NamedNode):
                yield _written(target)

    def cells(self, node: Any) -> dict[str, str]:
        cells = {
            "iri": _written(node) if isinstance(node, NamedNode) else "",
            "parents": join_values(sorted(self._names(node, SKOS.broader))),
            "related": join_values(sorted(self._names(node, SKOS.related))),
            "notation": join_values(sorted({value.value for value in self._all(node, SKOS.notation)})),
            "deprecated": "yes" if self._is_deprecated(node) else "",
        }
        texts = {column: self._texts(node, column) for column in _TEXT_COLUMNS}
        # A cell holds one preferred label; a second in the same language would otherwise be lost.
        for language, labels in texts["label"].items():
            texts["synonyms"].setdefault(language, []).extend(labels[1:])
            del labels[1:]
        for column, by_language in texts.items():
            join = join_values if column in ("synonyms", "hidden labels") else "\n".join
            for language, values in by_language.items():
                if values:
                    cells[f"{column}@{customary_case(language)}" if language else column] = join(values)
        return cells


def _written(node: NamedNode) -> str:
    return node.value if is_iri(node.value) else str(node)
