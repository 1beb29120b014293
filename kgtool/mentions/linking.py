"""One identity for all mentions of a program: a link where one is safe, and else its name."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product

from kgtool.formats.documents.document import Document, Mention
from kgtool.formats.documents.identities import SOFTWARE_BASE, squashed, unlinked_iri
from kgtool.formats.documents.labels import NAMED_KINDS
from kgtool.formats.documents.words import words_in
from kgtool.mentions.lexicon import Lexicon
from kgtool.mentions.link_cues import (
    home_page,
    is_called_software,
    languages_in,
    stated_languages,
    whole_address,
)
from kgtool.mentions.registry import Program, Registry

MAKERS = {"ibm", "microsoft", "ms", "adobe", "gnu", "esri", "nih", "bd", "qsr", "mathworks", "google", "the"}
_DESCRIPTIONS = {
    "software",
    "package",
    "program",
    "toolbox",
    "toolkit",
    "suite",
    "statistical",
    "statistics",
    "pro",
}
_OTHER_NAMES = ("Abbreviation_of", "AlternativeName_of")
_LONGEST_ACRONYM = 4
#: A name from so many training documents, such as SAS, is taken to mean that program.
_COMMON = 10

#: By squashed name: a program's IRI, and its usual name.
Links = Mapping[str, Sequence[str]]
#: The words of attributes, by their relation, such as `Version_of`.
Attributes = dict[str, list[str]]


def name_forms(name: str, lexicon: Lexicon) -> list[str]:
    """The name squashed, then without its version, its maker, and words such as "software".

    A listed name, such as Primer3 or Google Earth, stays whole, and no name shrinks to an ordinary word.
    """
    words = [word.lower() for word in words_in(name) if squashed(word)] or [name]
    forms = [squashed(words) or name]
    while len(words) > 1 and forms[-1] not in lexicon.known:
        if words[-1] in _DESCRIPTIONS or (words[-1][0].isdigit() and len(squashed(words[:-1])) > 2):
            words.pop()
        elif words[0] in MAKERS:
            words.pop(0)
        else:
            break
        if (form := squashed(words)) in lexicon.clusters and form not in lexicon.known:
            break
        forms.append(form)
    return forms


def _fuller_forms(name: str, version: str, attributes: Attributes) -> list[str]:
    """The name with what mentions are cut from and a registry's label may have, the longest first."""
    makers = [each for maker in attributes.get("Developer_of", ()) for each in (maker, *maker.split()[:1])]
    numbers = re.sub(r"(?i)^v\D*", "", version).split(".")
    versions = [".".join(numbers[:count]) for count in range(len(numbers), -1, -1)]
    parts = product([*makers, ""], [name], [*attributes.get("Extension_of", ()), ""], versions)
    return sorted(dict.fromkeys(map(squashed, parts)), key=len, reverse=True)


def learn_links(documents: Iterable[Document], lexicon: Lexicon) -> dict[str, list[str]]:
    """Each name goes to the link that most documents give it."""
    votes: dict[str, Counter[str]] = defaultdict(Counter)
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    for document in documents:
        names = [(each.text, each) for each in document.mentions]
        names += [
            (document.mentions[each.source].text, document.mentions[each.target])
            for each in document.relations
            if each.type in _OTHER_NAMES
        ]
        for text, identity in sorted(
            {(text, of.identity) for text, of in names if of.type in NAMED_KINDS and of.identity}
        ):
            spellings[identity][" ".join(text.split())] += 1
            for place, form in enumerate(name_forms(text, lexicon)):
                # A shortened form counts only where nobody wrote it so.
                votes[form][identity] += 1 if place else 1000
    chosen = {form: counts.most_common(1)[0][0] for form, counts in sorted(votes.items())}
    return {form: [identity, spellings[identity].most_common(1)[0][0]] for form, identity in chosen.items()}


@dataclass
class _Evidence:
    """What one document says of a name."""

    #: With the name itself, the shortest first.
    aliases: list[str] = field(default_factory=list)
    addresses: list[str] = field(default_factory=list)
    languages: set[str] = field(default_factory=set)
    #: Whether it has a version, a maker or the like, or is called software.
    is_described: bool = False
    attributes: Attributes = field(default_factory=dict)


@dataclass(frozen=True)
class Linker:
    """A correction goes first, then the registry, the training corpus, and the article's own address."""

    links: Links
    lexicon: Lexicon
    corrected: Links
    registry: Registry | None = None

    def linked(self, document: Document) -> Document:
        said = _evidence(document)
        own: dict[int, Attributes] = defaultdict(dict)
        for each in document.relations if self.registry else ():
            words, name = document.mentions[each.source].text, squashed(document.mentions[each.target].text)
            for attributes in (own[each.target], said[name].attributes):
                attributes[each.type] = sorted({words, *attributes.get(each.type, ())})
        found: dict[tuple[str, str], Program] = {}

        def linked(position: int, mention: Mention) -> Mention:
            if mention.type not in NAMED_KINDS:
                return mention
            if (key := (mention.text, repr(own[position]))) not in found:
                evidence = said[squashed(mention.text)]
                evidence = replace(evidence, attributes=evidence.attributes | own[position])
                found[key] = self._program(" ".join(mention.text.split()), evidence)
            return replace(mention, identity=found[key].iri, program=found[key].name)

        return replace(document, mentions=tuple(linked(*each) for each in enumerate(document.mentions)))

    def _program(self, text: str, said: _Evidence) -> Program:
        """A name that is not known goes by its abbreviation, if the document gives one."""
        forms = [form for name in (text, *said.aliases) for form in name_forms(name, self.lexicon)]
        name = " ".join(next(iter(said.aliases), text).split())
        if form := next(filter(self.corrected.__contains__, forms), None):
            return Program(*self.corrected[form])
        homes = sorted({home for url in said.addresses for form in forms if (home := home_page(url, form))})
        languages = said.languages | languages_in(" ".join(homes))
        if listed := self._listed(text, forms, said.attributes):
            fitting = _fitting(listed, languages)
        else:
            known = next(filter(self.links.__contains__, forms), None)
            is_safe = known and (not self._is_ambiguous(known, text) or (said.is_described and not homes))
            fitting = _fitting([Program(*self.links[known])], languages) if known and is_safe else []
        if len(fitting) == 1 and not (homes and fitting[0].iri.startswith(SOFTWARE_BASE)):
            return fitting[0]
        if len(homes) == 1:
            return Program(homes[0], name)
        return Program(unlinked_iri(name_forms(name, self.lexicon)[-1]), name)

    def _listed(self, text: str, forms: list[str], attributes: Attributes) -> list[Program]:
        """The registry's programs of the fullest name. Each of several versions may name another."""
        if not self.registry:
            return []
        listed, found = self.registry.programs, set()
        for version in attributes.get("Version_of", [""]):
            fullest = next(
                filter(listed.__contains__, _fuller_forms(text, version, attributes) + forms), None
            )
            if fullest is None:
                return []
            found.update(listed[fullest])
        return sorted(found)

    def _is_ambiguous(self, form: str, text: str) -> bool:
        """Short acronyms and ordinary words name many things, as REST names a toolbox and a protocol."""
        is_acronym = text.isupper() and len(form) <= _LONGEST_ACRONYM
        is_common = sum(self.lexicon.documents(f"={form}")) >= _COMMON
        return not is_common and (is_acronym or form in self.lexicon.clusters)


def _fitting(programs: Sequence[Program], languages: set[str]) -> list[Program]:
    """Those of the stated language, or else those that are not of another."""
    if not languages:
        return list(programs)
    own = {each: languages_in(f"{each.iri} {each.description}") for each in programs}
    return [each for each in own if own[each] & languages] or [each for each in own if not own[each]]


def _evidence(document: Document) -> dict[str, _Evidence]:
    """By squashed name."""
    said: dict[str, _Evidence] = defaultdict(_Evidence)
    for mention in document.mentions:
        if mention.type in NAMED_KINDS:
            evidence = said[squashed(mention.text)]
            evidence.languages |= stated_languages(document, mention)
            evidence.is_described |= is_called_software(document, mention)
    for relation in document.relations:
        source, target = document.mentions[relation.source], document.mentions[relation.target]
        if target.type not in NAMED_KINDS:
            continue
        evidence = said[squashed(target.text)]
        evidence.is_described |= relation.type not in ("PlugIn_of", "Specification_of", *_OTHER_NAMES)
        if relation.type == "URL_of":
            evidence.addresses.append(whole_address(document, source))
        elif relation.type in _OTHER_NAMES:
            pair = sorted((source.text, target.text), key=len)
            for name in pair:
                said[squashed(name)].aliases += pair
    return said
