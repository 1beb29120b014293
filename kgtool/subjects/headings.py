"""The subjects of a vocabulary as MARC headings."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from kgtool.formats.records.class_numbers import class_field
from kgtool.formats.records.marc_fields import Field, heading_key
from kgtool.formats.records.marc_headings import from_marc_key, heading_field
from kgtool.formats.records.subject_systems import address, system_of
from kgtool.subjects.vocabulary import HeadingFacts, Subjects, Vocabulary

#: About 6% of the GND's subjects have a qualifier. A list with far fewer brackets has lost them.
_LEAST_QUALIFIED = 0.01
_YSO_LANGUAGES = {"fi": "fin", "sv": "swe", "en": "eng", "se": "sme"}


@dataclass(frozen=True)
class Headings:
    subjects: Subjects
    facts: HeadingFacts

    def of(self, number: int, language: str) -> Field:
        """From the label in `language`, unless the vocabulary allows only its own, as the GND does."""
        iri, (label, language) = self.subjects.iris[number], self.subjects.label(number, language)
        if self.facts.classification and iri in self.subjects.notations:
            return class_field(self.facts.classification, self.subjects.notations[iri])
        system = system_of(iri)
        own = self.subjects.labels.get(system.language) if system and system.language else None
        label = (own and own[number]) or label
        stated = from_marc_key(self.facts.marc_keys[iri]) if iri in self.facts.marc_keys else None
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
        if system and system.code == "yso" and language in _YSO_LANGUAGES:
            # Its source code names the language of the heading.
            field.subfields.append(("2", f"yso/{_YSO_LANGUAGES[language]}"))
        return field

    @cached_property
    def _tags_by_label(self) -> dict[str, str]:
        tags, places = self.facts.tags, self.subjects.places
        tagged = [(places[iri], tag) for iri, tag in tags.items() if iri in places]
        return {labels[place]: tag for labels in self.subjects.labels.values() for place, tag in tagged}

    @cached_property
    def _marks_qualifiers(self) -> bool:
        by_tag = self.subjects.labels
        labels = list(filter(None, by_tag.get("de") or next(iter(by_tag.values()), [])))
        if self.facts.joins_qualifiers:
            return False
        bracketed = sum(label.endswith((")", ">")) for label in labels)
        return self.facts.is_gnd_rdf or bracketed > _LEAST_QUALIFIED * len(labels)


def marc_forms(vocabulary: Vocabulary, labels: Mapping[str, str]) -> dict[str, Field]:
    """The heading of each of these subjects that the vocabulary has, in the language of its label."""
    headings, forms = Headings(vocabulary.subjects, vocabulary.heading_facts), {}
    for iri, shown in labels.items():
        if (number := vocabulary.by_address.get(address(iri))) is not None:
            tags = (tag for tag, each in vocabulary.subjects.labels.items() if each[number] == shown)
            forms[iri] = headings.of(number, next(tags, ""))
    return forms
