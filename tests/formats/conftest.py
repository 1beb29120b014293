import pytest
from pyoxigraph import Literal

from kgtool.formats.sources import read_source
from kgtool.namespaces import RDF, SKOS


class Read:
    """A source read to its end, to be asked about by label."""

    def __init__(self, *paths, **options):
        self.reading = read_source(paths, **options)
        self.triples = set(self.reading.triples)
        self.report = "\n".join(self.reading.repairs)
        self.names = {s: o.value for s, p, o in self.triples if p == SKOS.prefLabel}

    def _name(self, term):
        return term.value if isinstance(term, Literal) else self.names.get(term, term.value)

    def pairs(self, predicate):
        return {(self._name(s), self._name(o)) for s, p, o in self.triples if p == predicate}

    def concepts(self):
        return {name for name, kind in self.pairs(RDF.type) if kind == SKOS.Concept.value}


@pytest.fixture(scope="session")
def read():
    return Read


@pytest.fixture
def saved(tmp_path):
    def save(name, content):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save
