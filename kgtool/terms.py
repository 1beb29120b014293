"""Terms as people type them, and the relations that can hold between two of them."""

import hashlib
import re
import unicodedata
from dataclasses import dataclass
from enum import StrEnum
from urllib.parse import quote

from pyoxigraph import Literal, NamedNode, Triple

from kgtool.namespaces import KG, RDF, SKOS

_AS_TYPED = str.maketrans(
    {**dict.fromkeys("‘’‚ʼ", "'"), **dict.fromkeys("“”„", '"'), **dict.fromkeys("‐‑–—−", "-")}
)
_UMLAUTS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue"})


class Relation(StrEnum):
    """How the first term of a pair stands to the second, in the words of pair lists."""

    BROADER = "broader"  # the first term is the parent
    NARROWER = "narrower"
    SAME_AS = "same-as"
    OTHER = "other"

    @property
    def inverse(self) -> "Relation":
        return {Relation.BROADER: Relation.NARROWER, Relation.NARROWER: Relation.BROADER}.get(self, self)


@dataclass(frozen=True, slots=True)
class Pair:
    subject: str
    object: str
    relation: Relation | None = None


def clean_term(text: str) -> str:
    """One spelling for text that looks the same: composed Unicode, single spaces, no padding."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def primary_language(tag: str | None) -> str:
    """`de` for `de-AT` and `DE`. Terms without a language are taken to be English."""
    return (tag or "en").partition("-")[0].lower()


def encodable(text: str) -> str:
    """JSON can spell half a surrogate pair, and Python does so for a file name that is not UTF-8."""
    return text.encode(errors="replace").decode()


def straightened(text: str) -> str:
    """With the quotes and dashes of a keyboard, for comparing: word processors change them unasked."""
    return text if text.isascii() else text.translate(_AS_TYPED)


def folded(text: str) -> str:
    """The same for labels that differ only in case, spacing, quotes or dashes."""
    return straightened(clean_term(text)).casefold()


def unaccented(text: str) -> str:
    """Only the accents of alphabets go: in other scripts a combining mark makes another syllable."""
    return text if text.isascii() else re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", text))


def searchable(key: str) -> str:
    """What an unaccented search is looked for in: a folded label, with a line for each way to type it."""
    return key if key.isascii() else unaccented(f"{key}\n{key.translate(_UMLAUTS)}")


def spelling_key(text: str) -> str:
    """The same for new terms that differ only in case. An acronym keeps its own: WHO is not who."""
    return text if re.fullmatch("[A-Z]{2,5}", text) else folded(text)


def term_node(text: str) -> NamedNode:
    """The node for a term's exact text. Equal strings meet in one node, whichever file they came from."""
    return NamedNode("urn:kgtool:term:" + hashlib.sha256(text.encode()).hexdigest()[:24])


def describe_term(text: str) -> tuple[Triple, Triple]:
    node = term_node(text)
    return Triple(node, RDF.type, KG.Term), Triple(node, KG.text, Literal(text))


def concept_node(base: str, label: str) -> NamedNode:
    """The IRI of a concept known only by its label. Different labels never share one."""
    return NamedNode(base + quote(label, safe=" ").replace("_", "%5F").replace(".", "%2E").replace(" ", "_"))


def namespace_of(iri: str) -> str:
    """What an IRI shares with the others of its vocabulary. OBO's ontologies have one folder between them."""
    found = re.match(r".*/obo/[A-Za-z]+_|.*[/#:=](?=.)", iri)
    return found[0] if found else iri


def relation_triple(first: NamedNode, second: NamedNode, relation: Relation) -> Triple:
    """The one place where a pair list's direction becomes SKOS's, in which the object is the parent."""
    match relation:
        case Relation.BROADER:
            return Triple(second, SKOS.broader, first)
        case Relation.NARROWER:
            return Triple(first, SKOS.broader, second)
        case Relation.SAME_AS:
            return Triple(first, KG.synonym, second)
        case Relation.OTHER:
            return Triple(first, KG.noRelation, second)
