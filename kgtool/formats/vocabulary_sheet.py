"""A SKOS vocabulary as a spreadsheet with a row for each concept, which `read_source` reads back."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from pyoxigraph import Literal, NamedNode, Triple

from kgtool.deprecation import DEPRECATION
from kgtool.errors import InputError, KgtoolError
from kgtool.formats.cells import visible
from kgtool.formats.concepts import deprecated_by, kinds_in
from kgtool.formats.language_tags import customary_case
from kgtool.formats.schemes import Conversion
from kgtool.formats.table_writer import write_table
from kgtool.formats.tables import Grid, Table
from kgtool.formats.templates import Template
from kgtool.formats.term_columns import NO_VALUE, column_name, is_iri, join_values, kind_of
from kgtool.formats.term_tables import TermTable
from kgtool.namespaces import OWL, PREFIXES, RDF, RDFS, SKOS, SKOSXL
from kgtool.store.graph import Term, text_of
from kgtool.terms import clean_term

_TEXT_COLUMNS = {
    "label": (SKOS.prefLabel, SKOSXL.prefLabel),
    "synonyms": (SKOS.altLabel, SKOSXL.altLabel),
    "hidden labels": (SKOS.hiddenLabel, SKOSXL.hiddenLabel),
    "definition": (SKOS.definition,),
    "scope note": (SKOS.scopeNote,),
}
_INVERSES = {SKOS.narrower: SKOS.broader, SKOS.related: SKOS.related}
_READ = {
    *(predicate for predicates in _TEXT_COLUMNS.values() for predicate in predicates),
    *(
        SKOS.broader,
        *_INVERSES,
        RDF.type,
        RDF.value,
        RDFS.label,
        SKOS.notation,
        SKOSXL.literalForm,
        *DEPRECATION,
    ),
    *(SKOS.inScheme, SKOS.topConceptOf, SKOS.hasTopConcept, RDFS.subClassOf),
}
_CLASSES = {OWL.Class, RDFS.Class}

log = logging.getLogger(__name__)


def write_vocabulary_table(triples: Iterable[Triple], path: Path) -> None:
    """Write each concept's IRI, labels, links, notes, notation and deprecation as CSV, TSV or xlsx.

    Whatever would not load back as it is, is counted in a warning.
    """
    given = set(triples)
    table = vocabulary_table(given, path)
    write_table(path, table.header, (cells for _, cells in table.grid.rows()))
    try:
        lost = given - _read_back(table)
    except InputError as error:
        log.warning("This table will not load back. %s", error)
        return
    unheld = [each for each in lost if each.predicate not in _READ]
    _warn("A table has no column for %s statements (%s). RDF holds them.", unheld)
    _warn(
        "A table simplifies %s statements (%s): it holds no schemes, datatypes or padding, and one preferred "
        "label in each language. To keep them, bring your edits back with `kgtool propose`.",
        lost.difference(unheld),
    )


def vocabulary_table(triples: Iterable[Triple], path: Path) -> Table:
    """The table that would be written."""
    vocabulary = _Vocabulary(triples)
    concepts = [vocabulary.cells(node) for node in vocabulary.concepts]
    if not concepts:
        raise KgtoolError(f"{path}: there are no SKOS concepts to put in a table. Write RDF instead.")
    order = ["iri", "label", "parents", "synonyms", "hidden labels", "related", *list(_TEXT_COLUMNS)[3:]]
    order += ["notation", "deprecated"]
    used = {column for cells in concepts for column in cells}
    used.update(() if "label" in map(kind_of, used) else ["label"])
    columns = sorted(used, key=lambda column: (order.index(kind_of(column)), column))
    header = [column.partition("#")[0] for column in columns]
    rows = [[cells.get(column, "") for column in columns] for cells in concepts]
    named = {
        f"{name}#{at}" if header.index(cell) < at else name: at
        for at, cell in enumerate(header)
        if (name := column_name(cell))
    }
    return Table(path, Grid(lambda: enumerate(rows, 2)), 1, header, named)


def _read_back(table: Table) -> set[Triple]:
    """By the reader itself, so that no loss can be overlooked."""
    grid = Grid(lambda: ((line, list(map(visible, row))) for line, row in table.grid.rows()))
    conversion = Conversion()
    triples = set(TermTable(Template([replace(table, grid=grid)]), conversion).triples())
    return triples.union(conversion.scheme().finish())


def _warn(message: str, triples: Iterable[Triple]) -> None:
    if counts := Counter(sorted(each.predicate.value for each in triples)):
        named = [f"{count:,} {_short(iri)}" for iri, count in counts.most_common()]
        log.warning(message, f"{counts.total():,}", ", ".join(named[:10]) + ", ..." * (len(named) > 10))


def _short(iri: str) -> str:
    names = (
        f"{prefix}:{iri.removeprefix(start)}" for prefix, start in PREFIXES.items() if iri.startswith(start)
    )
    return next(names, iri)


class _Vocabulary:
    def __init__(self, triples: Iterable[Triple]) -> None:
        self._values: dict[NamedNode, defaultdict[Term, list[Term]]] = {p: defaultdict(list) for p in _READ}
        stated: defaultdict[NamedNode, list[Triple]] = defaultdict(list)
        for triple in triples:
            subject, predicate, value = triple
            stated[predicate].append(triple)
            if predicate in _READ:
                self._values[predicate][subject].append(value)
                if predicate in _INVERSES:
                    self._values[_INVERSES[predicate]][value].append(subject)
        nodes: set[Term] = {node for node, kind in kinds_in(stated.__getitem__).items() if kind == "concept"}
        # An ontology without SKOS concepts is written by its classes.
        self._has_classes = all(each.object != SKOS.Concept for each in stated[RDF.type])
        nodes.update(
            each.subject for each in stated[RDF.type] if self._has_classes and each.object in _CLASSES
        )
        named = (node for node in nodes if isinstance(node, NamedNode) or self._texts(node, "label"))
        self.concepts, self._deprecated = sorted(named, key=str), deprecated_by(stated.__getitem__)
        self._labels = {node: self._texts(node, "label") for node in self.concepts}
        # Links read best in one language throughout.
        languages = Counter(language for labels in self._labels.values() for language in labels)
        self._language = min(languages, key=lambda tag: (-languages[tag], tag != "en", tag), default="")
        # An untagged `Baum@de` is read back as `Baum`.
        self._uses = Counter(
            name
            for labels in self._labels.values()
            for name in {_shown(texts[0]).split("@")[0].strip('" ') for texts in labels.values()}
        )

    def _all(self, node: Term, *predicates: NamedNode) -> list[Term]:
        return [value for predicate in predicates for value in self._values[predicate].get(node, ())]

    def _texts(self, node: Term, column: str) -> dict[str, list[str]]:
        """By language. SKOS-XL labels, and notes that are resources, give their text."""
        values = self._all(node, *_TEXT_COLUMNS[column])
        if column == "label" and not values:
            values = self._all(node, RDFS.label)
        texts = defaultdict(set)
        for value in values:
            forms = [value] if isinstance(value, Literal) else self._all(value, SKOSXL.literalForm, RDF.value)
            for form in forms:
                if isinstance(form, Literal) and visible(form.value):
                    texts[form.language or ""].add(form.value)
        return {language: sorted(found) for language, found in texts.items()}

    def _names(self, node: Term, *predicates: NamedNode) -> Iterator[str]:
        """A label where it names only that concept, else the IRI."""
        for target in set(self._all(node, *predicates)) - {OWL.Thing}:
            label = _shown(self._labels.get(target, {}).get(self._language, [""])[0])
            if self._uses[label.strip('" ')] == 1 and label and not (is_iri(label) or "@" in label):
                yield label
            elif isinstance(target, NamedNode):
                yield _written(target)

    def cells(self, node: Term) -> dict[str, str]:
        cells = {
            "iri": _written(node) if isinstance(node, NamedNode) else "",
            "parents": join_values(
                sorted(self._names(node, SKOS.broader, *[RDFS.subClassOf] * self._has_classes))
            ),
            "related": join_values(sorted(self._names(node, SKOS.related))),
            "notation": join_values(sorted({text_of(value) for value in self._all(node, SKOS.notation)})),
            "deprecated": "yes" if node in self._deprecated else "",
        }
        texts = {column: self._texts(node, column) for column in _TEXT_COLUMNS}
        # A cell holds one preferred label; a second in the same language would otherwise be lost.
        for language, labels in texts["label"].items():
            texts["synonyms"].setdefault(language, []).extend(labels[1:])
            labels[:] = [labels[0].lstrip()]  # Indentation would be read as a tree.
        for column, by_language in texts.items():
            for language, values in by_language.items():
                name = f"{column}@{customary_case(language)}" if language else column
                if values and column in ("synonyms", "hidden labels"):
                    # With a separator, the synonym `n/a` is no placeholder.
                    cells[name] = NO_VALUE.sub(r"\g<0> |", join_values(values))
                else:
                    # A note may hold any separator, so a second one has a second column.
                    cells |= {f"{name}#{at:03}": value for at, value in enumerate(values)}
        return cells


def _shown(label: str) -> str:
    return clean_term(visible(label))


def _written(node: NamedNode) -> str:
    return node.value if is_iri(node.value) else str(node)
