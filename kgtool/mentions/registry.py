"""A vocabulary or a table of names as a registry of software."""

import hashlib
from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from kgtool.formats.documents.identities import squashed
from kgtool.graphs.open_graph import open_graph
from kgtool.mappings.concepts import concepts_of
from kgtool.mappings.names import qualified
from kgtool.store.folder import StorePath


class Program(NamedTuple):
    iri: str
    name: str
    #: Its definition and its parents' names, which tell it from its namesakes.
    description: str = ""


@dataclass(frozen=True)
class Registry:
    #: By squashed name. Nothing looser will do, since BLAT is no slip for BLAST.
    programs: dict[str, list[Program]]

    @classmethod
    def read(cls, vocabulary: str, store: StorePath) -> "Registry":
        programs: dict[str, set[Program]] = defaultdict(set)
        with open_graph(vocabulary, store=store) as opened:
            concepts = concepts_of(opened)
        for concept in concepts:
            name, parents = concept.label(), (concepts[at].label() for at in concept.parents)
            program = Program(concept.iri, name, " ".join([name, concept.definition, *parents]))
            for each in concept.names:
                programs[squashed(qualified(each.text)[0])].add(program)
        return cls({name: sorted(each) for name, each in sorted(programs.items())})

    def digest(self) -> str:
        return hashlib.sha256(repr(self.programs).encode()).hexdigest()
