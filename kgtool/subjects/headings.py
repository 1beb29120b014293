"""What a vocabulary says of its concepts as MARC headings. It travels with a model, and on into its runs."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from pyoxigraph import Literal, NamedNode

from kgtool.formats.gnd import GNDO
from kgtool.formats.records.class_numbers import class_field
from kgtool.formats.records.marc_fields import Field, heading_key
from kgtool.formats.records.marc_headings import GENRE, MARC_KEY, PLACE, TAGS, from_marc_key, heading_field
from kgtool.formats.records.subject_systems import system_of
from kgtool.namespaces import RDF, SKOS
from kgtool.store.graph import Graph

#: About 6% of the GND's subjects have a qualifier. A list with far fewer brackets has lost them.
_LEAST_QUALIFIED = 0.01
_MESH_BRANCHES = {"Z": PLACE, "V": GENRE}


@dataclass(frozen=True)
class HeadingFacts:
    #: By IRI: the tag of each concept that is no topic, and each heading that the vocabulary spells out.
    tags: dict[str, str] = field(default_factory=dict)
    marc_keys: dict[str, str] = field(default_factory=dict)
    #: Whether its labels join a qualifier to the name with a mere space, as the GND's JSON does.
    joins_qualifiers: bool = False
    #: Whether it has the GND ontology's classes, and so the GND's own spelling.
    is_gnd_rdf: bool = False
    #: Its code in MARC, if it is a classification.
    classification: str = ""

    @classmethod
    def read(cls, view: Graph, *, is_gnd_json: bool) -> "HeadingFacts":
        def stated(predicate: NamedNode) -> Iterator[tuple[str, str]]:
            for concept, _, value in view.match(None, predicate):
                if isinstance(concept, NamedNode) and isinstance(value, NamedNode | Literal):
                    yield concept.value, value.value

        members: defaultdict[str, list[str]] = defaultdict(list)
        for predicate in (RDF.type, SKOS.inScheme):
            for iri, kind in stated(predicate):
                members[kind].append(iri)
        tags = {
            iri: _MESH_BRANCHES[number[0]]
            for iri, number in stated(SKOS.notation)
            if re.match(r"[ZV]\d\d\b", number) and "/mesh/" in iri
        }
        # The highest tag wins, since a state is both a body and a place.
        kinds = ((TAGS.get(re.split("[/#]", kind)[-1], ""), kind) for kind in members)
        tags |= {iri: tag for tag, kind in sorted(kinds) if tag for iri in members[kind]}
        is_typed = any(kind.startswith(GNDO.iri) for kind in members)
        keys = dict(sorted(stated(MARC_KEY)))
        joins = is_gnd_json or (view.has(None, GNDO.gndSubjectCategory) and not is_typed and not keys)
        return cls(dict(sorted(tags.items())), keys, joins, is_typed)


@dataclass(frozen=True)
class Headings:
    iris: list[str]
    #: As `Subjects.labels`.
    labels: dict[str, list[str]]
    facts: HeadingFacts
    notations: dict[str, str]

    def of(self, iri: str, label: str, language: str) -> Field:
        """`label` is the one that was shown, in `language`. The GND and others allow only their own."""
        if self.facts.classification and iri in self.notations:
            return class_field(self.facts.classification, self.notations[iri])
        system, place = system_of(iri), self._places[iri]
        own = self.labels.get(system.language) if system and system.language else None
        label = (own and own[place]) or label
        stated = from_marc_key(self.facts.marc_keys.get(iri, ""))
        # It is out of date once the concept has been renamed.
        if stated and {*heading_key(label).split()} <= {*heading_key(stated.heading()).split()}:
            return stated
        field = heading_field(
            iri,
            label,
            tag=stated.tag if stated else self.facts.tags.get(iri),
            tag_of_label=self._tags_by_label.get,
            marks_qualifiers=self._marks_qualifiers,
        )
        return field._replace(subfields=[*field.subfields, *_source_in_language(iri, language)])

    @cached_property
    def _places(self) -> dict[str, int]:
        return {iri: place for place, iri in enumerate(self.iris)}

    @cached_property
    def _tags_by_label(self) -> dict[str, str]:
        tagged = [(self._places[iri], tag) for iri, tag in self.facts.tags.items() if iri in self._places]
        return {labels[place]: tag for labels in self.labels.values() for place, tag in tagged}

    @cached_property
    def _marks_qualifiers(self) -> bool:
        labels = list(filter(None, self.labels.get("de") or next(iter(self.labels.values()), [])))
        if self.facts.joins_qualifiers:
            return False
        bracketed = sum(label.endswith((")", ">")) for label in labels)
        return self.facts.is_gnd_rdf or bracketed > _LEAST_QUALIFIED * len(labels)


def _source_in_language(iri: str, language: str) -> list[tuple[str, str]]:
    """YSO's source code names the language of the heading: `yso/fin`."""
    system, code = system_of(iri), {"fi": "fin", "sv": "swe", "en": "eng", "se": "sme"}.get(language)
    return [("2", f"yso/{code}")] if system and system.code == "yso" and code else []
