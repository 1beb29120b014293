"""A bibliographic record, as far as subject indexing needs it, and its Dublin Core form."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby

from pyoxigraph import Literal, NamedNode, Triple

from kgtool.formats.gnd import gnd_node
from kgtool.formats.iris import mended_iri
from kgtool.formats.term_columns import is_iri
from kgtool.namespaces import DCTERMS, KG, RDF

SYNTHETIC_BASE = "urn:kgtool:synthetic:"
_TEXTS = {
    "identifier": DCTERMS.identifier,
    "title": DCTERMS.title,
    "abstract": DCTERMS.abstract,
    "language": DCTERMS.language,
    "type": DCTERMS.type,
}
_FIELDS = {predicate: field for field, predicate in _TEXTS.items()}
RECORD_PROPERTIES = {*_FIELDS, DCTERMS.subject, KG.classNumber, RDF.type}


@dataclass(frozen=True, slots=True)
class Record:
    """Models read the title, abstract, language and type. Each may be empty."""

    title: str = ""
    abstract: str = ""
    language: str = ""
    type: str = ""
    #: The subjects that the record already has: IRIs, or labels where the input gives only those.
    subjects: tuple[str, ...] = ()
    #: The input's own id, as it is spelt there.
    identifier: str = ""
    #: Given by the reader, and unique within one source.
    iri: str = ""
    #: Such as `(ddc)595.7`. They become subjects where the vocabulary is their classification.
    class_numbers: tuple[str, ...] = ()

    @property
    def is_synthetic(self) -> bool:
        """Whether a language model wrote it. The mark is in its id, which every format keeps."""
        return self.identifier.startswith(SYNTHETIC_BASE)


def text_digest(record: Record) -> str:
    """Tells a record by its title and abstract, whatever its id."""
    return hashlib.sha256(f"{record.title}\0{record.abstract}".encode()).hexdigest()[:24]


@lru_cache(maxsize=2**18)
def subject_key(iri: str) -> str:
    """One spelling for a concept, since GND ids come in four."""
    node = gnd_node(iri)
    return node.value if node else iri


@lru_cache(maxsize=2**18)
def subject_term(subject: str) -> NamedNode | Literal:
    """A subject as the input cites it: an IRI, a GND id or a label."""
    if not is_iri(subject):
        return gnd_node(subject) or Literal(subject)
    try:
        return mended_iri(subject.strip("<>"))
    except ValueError:
        return Literal(subject)


def record_triples(record: Record) -> Iterator[Triple]:
    node = NamedNode(record.iri)
    yield Triple(node, RDF.type, DCTERMS.BibliographicResource)
    if record.is_synthetic:
        yield Triple(node, RDF.type, KG.SyntheticRecord)
    for field, predicate in _TEXTS.items():
        if text := getattr(record, field):
            yield Triple(node, predicate, Literal(text))
    yield from (Triple(node, DCTERMS.subject, subject_term(subject)) for subject in record.subjects)
    yield from (Triple(node, KG.classNumber, Literal(number)) for number in record.class_numbers)


def records_from(triples: Iterable[Triple]) -> Iterator[Record]:
    """The inverse of `record_triples`. Each record's triples must stand together. Others are passed over."""
    for node, described in groupby(triples, lambda triple: triple.subject):
        texts: dict[str, str] = {}
        subjects, numbers, is_record = [], [], False
        for _, predicate, value in described:
            if predicate in _FIELDS:
                field = _FIELDS[predicate]
                texts[field] = _both(field, texts[field], value.value) if field in texts else value.value
            elif predicate == DCTERMS.subject:
                subjects.append(value.value)
            elif predicate == KG.classNumber:
                numbers.append(value.value)
            elif value == DCTERMS.BibliographicResource:
                is_record = True
        if is_record:
            yield Record(**texts, subjects=tuple(subjects), iri=node.value, class_numbers=tuple(numbers))


def _both(field: str, first: str, second: str) -> str:
    """Two values of one property as one, whichever came first."""
    if field in ("title", "abstract"):
        return "\n".join(sorted({*first.split("\n"), *second.split("\n")}))
    return min(first, second)
