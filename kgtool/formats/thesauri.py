"""Term-based thesauri, in which BT, NT, RT, UF and USE join terms and not concepts."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from pyoxigraph import NamedNode, Triple

from kgtool.errors import InputError
from kgtool.formats.cells import loose_key
from kgtool.formats.parsed_source import Repairs
from kgtool.formats.schemes import Conversion, Scheme
from kgtool.formats.tables import Table, header_key
from kgtool.namespaces import SKOS
from kgtool.reachability import reach
from kgtool.terms import clean_term

_LINKS = {"BT": SKOS.broader, "NT": SKOS.narrower, "RT": SKOS.related}
_INVERSES = {"BT": "NT", "NT": "BT", "RT": "RT"}
_NOTES = {"SN": SKOS.scopeNote, "DEF": SKOS.definition}
_CODES = {code.lower(): code for code in (*_LINKS, *_NOTES, "UF", "USE")} | {
    "broaderterm": "BT",
    "narrowerterm": "NT",
    "relatedterm": "RT",
    "usedfor": "UF",
    "scopenote": "SN",
}


class Entry(NamedTuple):
    """One line of a thesaurus: `Optics NT Lasers`."""

    term: str
    code: str
    other: str


def is_code(text: str) -> bool:
    return header_key(text) in _CODES


def read_entries(table: Table) -> list[Entry]:
    """The rows of a table whose relation column holds thesaurus codes."""
    entries = []
    for line, cells in table.rows():
        term, code, other = (clean_term(cells[name]) for name in ("subject", "relation", "object"))
        if not is_code(code):
            remedy = "Use BT, NT, RT, UF, USE, SN or DEF. Quote terms that contain commas."
            raise InputError(table.path, f"{code!r} is not a thesaurus relation", line=line, remedy=remedy)
        if not (term and other):
            raise InputError(
                table.path, "a term is missing", line=line, remedy="Fill it in or delete the row."
            )
        entries.append(Entry(term, _CODES[header_key(code)], other))
    return entries


def respelt(entries: Sequence[Entry], repairs: Repairs) -> list[Entry]:
    """As in a vocabulary table, a link finds a term that has rows of its own despite its spelling."""
    spellings, subjects = defaultdict(set), {entry.term for entry in entries}
    for term in {entry.term for entry in entries if entry.code != "USE"}:
        spellings[loose_key(term)].add(term)
    found = []
    for term, code, other in entries:
        meant = spellings[loose_key(other)] if code in (*_LINKS, "USE") and other not in subjects else set()
        if len(meant) == 1 and term not in meant:
            repairs.note("Linked terms matched despite their spelling", other)
            [other] = meant
        found.append(Entry(term, code, other))
    return found


def thesaurus_triples(
    entries: Sequence[Entry],
    node_of: Callable[[str], NamedNode],
    scheme: Scheme,
    conversion: Conversion,
    unlinked: Sequence[str] = (),
) -> Iterator[Triple]:
    """Descriptors become concepts, and the terms that only point at one become its synonyms."""
    note = conversion.repairs.note
    uses: defaultdict[str, dict[str, None]] = defaultdict(dict)
    linked: Counter[str] = Counter()
    for term, code, other in entries:
        if code in ("USE", "UF"):
            synonym, descriptor = (term, other) if code == "USE" else (other, term)
            uses[synonym][descriptor] = None
        else:
            linked.update((term, other) if code in _LINKS else (term,))

    spellings: defaultdict[NamedNode, Counter[str]] = defaultdict(Counter)
    for term, count in linked.items():
        spellings[node_of(term)][term] += count
    for term in unlinked:
        spellings[node_of(term)][term] += 0
    synonyms: defaultdict[NamedNode, list[str]] = defaultdict(list)
    for synonym in list(uses):
        if synonym in linked:
            note("Terms kept both as a concept and as a synonym, as they have links of their own", synonym)
        else:
            note("Non-preferred terms turned into synonyms (skos:altLabel)", synonym)
        for descriptor in _descriptors(synonym, uses, linked):
            spellings[node_of(descriptor)][descriptor] += 1
            synonyms[node_of(descriptor)].append(synonym)

    for node, counts in spellings.items():
        preferred, *variants = sorted(counts, key=lambda spelling: (-counts[spelling], spelling))
        if variants:
            note("Spellings of one term merged into one concept", " / ".join(counts))
        labels = map(conversion.text, variants + synonyms[node])
        yield from scheme.concept(node, [conversion.text(preferred)], labels)

    stated = {(node_of(term), code, node_of(other)) for term, code, other in entries if code in _LINKS}
    for term, code, other in entries:
        if code in _NOTES:
            yield Triple(node_of(term), _NOTES[code], conversion.text(other))
        elif code in _LINKS:
            scheme.link(node_of(term), _LINKS[code], node_of(other))
            if (node_of(other), _INVERSES[code], node_of(term)) not in stated:
                note("Links given their missing inverse", f"{term} {code} {other}")


def _descriptors(synonym: str, uses: dict[str, dict[str, None]], linked: Counter[str]) -> list[str]:
    """Where a term's USE references end: one may point at a term that is itself non-preferred."""

    def is_end(term: str) -> bool:
        return term in linked or term not in uses or term in uses[term]

    seen = sorted(reach(uses[synonym], lambda term: () if is_end(term) else uses[term]))
    # References that only go round in a circle name no descriptor, so one of the circle is chosen.
    return list(filter(is_end, seen)) or seen[:1]
