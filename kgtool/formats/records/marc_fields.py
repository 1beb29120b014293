"""A MARC field, and the subjects that a 6XX names: by id, or else by its text."""

import re
import unicodedata
from typing import NamedTuple

from kgtool.formats.records.subject_systems import cited_iri, system_of

NON_SORTING = re.compile("<<|>>|[\x88\x89\x98\x9c¬]")
#: The second indicator of a subject field, as the source code that it stands for.
SOURCES = {"0": "lcsh", "1": "cyac", "2": "mesh", "3": "nal", "5": "cash", "6": "rvm"}
#: A chain of German catalogues, whose indicators are the chain's number and the place in it.
CHAIN = "689"
_UNCONTROLLED = "653"
# The stop of an initial, of "U.S." or of "etc." belongs to the word.
_CLOSING = re.compile(r"(?<!\b[A-Z])(?<!\betc)(?<!\bInc)(?<!\b[JS]r)\.\Z|[\s,;:]+\Z")


class Field(NamedTuple):
    tag: str
    indicators: str
    subfields: list[tuple[str, str]]

    def all(self, codes: str) -> list[str]:
        return [text for code, text in self.subfields if code in codes and text]

    @property
    def is_subject(self) -> bool:
        return self.tag.startswith("6") and self.tag.isdecimal()

    @property
    def source(self) -> str:
        """The code of a subject field's vocabulary, such as `lcsh` or `yso`, or "" where it names none."""
        if self.tag in (CHAIN, _UNCONTROLLED):
            return "gnd" if self.tag == CHAIN else ""
        code = SOURCES.get(self.indicators[1:]) or "".join(self.all("2")[:1])
        return re.split(r"[-/.]", code.lower())[0]

    def subjects(self) -> list[str]:
        if self.tag == _UNCONTROLLED:
            return [_CLOSING.sub("", text) for text in self.all("a")]
        return self.iris() or list(filter(None, [self.heading()]))

    def iris(self) -> list[str]:
        """Those of a known vocabulary, or else the first. Others are mostly links to portals."""
        iris = list(dict.fromkeys(filter(None, map(cited_iri, self.all("0") + self.all("1")))))
        known = [iri for iri in iris if system_of(iri)]
        return [iri for iri in known if system_of(iri) == system_of(known[0])] or iris[:1]

    def heading(self) -> str:
        """As vocabularies spell it: `Bees--Behavior`, `Bank (Möbel)`, `Keller, Helen, 1880-1968`."""
        heading = ""
        # Only a meeting has a name in $e, where the others have a role.
        for code, text in self.subfields:
            if not text or code not in "abcdfgklmnopqrstvxyz" + "e" * (self.tag == "611"):
                continue
            if heading and code in "vxyz":
                heading = f"{heading.removesuffix(',')}--{text}"
            elif heading and code == "g" and not text.startswith("("):
                heading += f" ({text})"
            else:
                heading += (" " if heading[-1:] in ",.:" or text[0] == "(" else ", ") + text
        return _CLOSING.sub("", NON_SORTING.sub("", heading).strip())

    def links(self) -> set[str]:
        """The numbers that tie this field to others: 3 for `$8 3.1\\p`."""
        return {re.split(r"[.\\]", text)[0] for text in self.all("8")}


def heading_key(text: str) -> str:
    """One spelling for a heading or a title, however a catalogue punctuates it. C and C++ stay apart."""
    return " ".join(re.findall(r"[\w+#]+", unicodedata.normalize("NFC", text).casefold()))
