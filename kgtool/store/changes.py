"""What a decision holds: the change that somebody meant, and the patch that it was compiled into."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, cast
from typing import Literal as OneOf

from pyoxigraph import Literal, NamedNode, Triple

from kgtool.namespaces import KG
from kgtool.store.graph import Node, Term, parsed, subject_of
from kgtool.store.predictions import Operation

#: How operations are read. `state` adds and removes them in SKOS's sense: a link with its inverse, a label
#: in the vocabulary's form, `kg:synonym` as a label or a merge. `place` waits for a parent that is new,
#: as does `add`, whose term is a concept of its own even if it is another's synonym.
#: `prune` removes what other statements make redundant. `verbatim` means just these triples.
Kind = OneOf["state", "add", "place", "rename", "deprecate", "prune", "verbatim"]

#: A decision's number, and what it made of a statement.
Ruling = tuple[int, OneOf["accepted", "rejected", "retracted"]]


@dataclass(frozen=True)
class Change:
    #: The first says what the change is about.
    operations: tuple[Operation, ...]
    kind: Kind = "state"
    #: The nodes that stand for terms which the vocabulary lacked, with their labels.
    new_terms: Mapping[NamedNode, Literal] = field(default_factory=dict)
    #: What to call nodes that the vocabulary does not describe, such as a record's subjects.
    names: Mapping[str, str] = field(default_factory=dict)
    #: Its subject, relation and object in words, where the first operation does not tell them.
    words: tuple[str, ...] = ()
    #: What it is decided under, if not its first statement: as a verbatim change, which is about many.
    key: str = ""
    #: Decided in format 1, which kept no dates, wrote no SKOS-XL and left top concepts alone.
    plain: bool = False

    @property
    def lead(self) -> Triple:
        return self.operations[0].triple

    @property
    def removes(self) -> bool:
        return self.operations[0].removes

    def ends(self) -> set[Term]:
        return {end for triple, _ in self.operations for end in (triple.subject, triple.object)}

    def new_label(self, node: Term) -> Literal | None:
        return self.new_terms.get(node) if type(node) is NamedNode else None

    def substituted(self, others: Mapping[Node, Node]) -> "Change":
        """With other nodes in the operations."""

        def triple_for(triple: Triple) -> Triple:
            subject, value = subject_of(triple), triple.object
            value = others.get(value, value) if isinstance(value, Node) else value
            return Triple(others.get(subject, subject), triple.predicate, value)

        operations = (Operation(triple_for(triple), removes) for triple, removes in self.operations)
        return replace(self, operations=tuple(operations)) if others else self

    def to_json(self) -> dict[str, Any]:
        # The operations come first among the triples; the labels of new terms follow.
        triples = [triple for triple, _ in self.operations]
        triples += [Triple(node, KG.newLabel, label) for node, label in self.new_terms.items()]
        marks = {
            "kind": self.kind,
            "names": dict(self.names),
            "words": self.words,
            "key": self.key,
            "plain": self.plain,
        }
        return {
            "triples": "".join([f"{triple} .\n" for triple in triples]),
            "removes": [removes for _, removes in self.operations],
            **{name: value for name, value in marks.items() if value},
        }

    @classmethod
    def from_json(cls, fields: Mapping[str, Any]) -> "Change":
        removes, triples = fields["removes"], parsed(fields["triples"].split(" .\n")[:-1])
        terms = {each.subject: each.object for each in triples[len(removes) :]}
        return cls(
            tuple(map(Operation, triples, removes)),
            new_terms=cast(dict[NamedNode, Literal], terms),
            words=tuple(fields.get("words", ())),
            **{name: fields[name] for name in ("kind", "names", "key", "plain") if name in fields},
        )


@dataclass(slots=True)
class Patch:
    """Triples out and triples in, each as `str` spells it, so that applying a patch parses nothing."""

    removed: list[str] = field(default_factory=list)
    added: list[str] = field(default_factory=list)
    #: What now holds for each statement's key. None takes an earlier ruling away.
    rulings: dict[str, Ruling | None] = field(default_factory=dict)
    #: Why it has no triples: `absorbed`, `superseded`, or `suspended:` and the reason.
    state: str = ""

    def to_json(self) -> dict[str, Any]:
        return {name: value for name in self.__slots__ if (value := getattr(self, name))}

    @classmethod
    def from_json(cls, fields: Mapping[str, Any]) -> "Patch":
        patch = cls(**fields)
        patch.rulings = {key: ruling and (ruling[0], ruling[1]) for key, ruling in patch.rulings.items()}
        return patch
