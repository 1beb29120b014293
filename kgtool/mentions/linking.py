"""One identity for all mentions of a program: the corpus's own link where the name is known."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from urllib.parse import quote

from kgtool.formats.documents.document import Document
from kgtool.formats.documents.labels import NAMED_KINDS
from kgtool.formats.documents.words import words_in
from kgtool.mentions.lexicon import Lexicon, squashed

SOFTWARE_BASE = "urn:kgtool:software:"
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

#: By squashed name: a program's IRI, and its usual name.
Links = Mapping[str, Sequence[str]]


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


def linked(document: Document, links: Links, lexicon: Lexicon) -> Document:
    """A name that is not known goes by its abbreviation, if the document gives one, and else by itself."""
    mentions = document.mentions
    aliases: dict[str, list[str]] = defaultdict(list)
    for relation in document.relations:
        if relation.type in _OTHER_NAMES and mentions[relation.target].type in NAMED_KINDS:
            pair = sorted((mentions[relation.source].text, mentions[relation.target].text), key=len)
            for name in pair:
                aliases[squashed(name)] += pair

    def identified(text: str) -> Sequence[str]:
        others = aliases.get(squashed(text), [])
        for name in (text, *others):
            for form in name_forms(name, lexicon):
                if form in links:
                    return links[form]
        name = " ".join((others[0] if others else text).split())
        return SOFTWARE_BASE + quote(name_forms(name, lexicon)[-1], safe=""), name

    found = {text: identified(text) for text in {each.text for each in mentions if each.type in NAMED_KINDS}}
    return replace(
        document,
        mentions=tuple(
            replace(each, identity=found[each.text][0], program=found[each.text][1])
            if each.type in NAMED_KINDS
            else each
            for each in mentions
        ),
    )
