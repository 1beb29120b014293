"""Names for blank nodes that depend only on what is said about them.

Oxigraph's canonical form numbers the blank nodes of the whole graph, so one more would rename the others,
and it takes factorial time on look-alikes. Here each connected group is named by a hash of its own.
"""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator

from pyoxigraph import BlankNode, Triple

from kgtool.reachability import reach
from kgtool.store.ntriples import lines_of, parsed

Colours = dict[BlankNode, str]
_WITH_BLANK = re.compile("(?:[^ ]*+ [^ ]*+ )?_:")


def stable_names(triples: Iterable[Triple]) -> dict[BlankNode, BlankNode]:
    """A new name for each blank node of these distinct triples, whatever their order and their old names."""
    facts: defaultdict[BlankNode, list[str]] = defaultdict(list)
    neighbours: defaultdict[BlankNode, list[tuple[str, BlankNode]]] = defaultdict(list)
    for subject, predicate, value in triples:
        for node, role, other in ((subject, f"{predicate} to", value), (value, f"{predicate} from", subject)):
            if isinstance(node, BlankNode):
                facts[node].append(role if isinstance(other, BlankNode) else f"{role} {other}")
                if isinstance(other, BlankNode):
                    neighbours[node].append((role, other))
    names: dict[BlankNode, BlankNode] = {}
    copies: Counter[str] = Counter()
    for start in (node for node in facts if node not in names):
        group = reach([start], lambda node: [other for _, other in neighbours[node]])
        colours = _distinguished({node: _digest(*sorted(facts[node])) for node in group}, neighbours)
        edges = [colours[node] + role + colours[other] for node in group for role, other in neighbours[node]]
        whole = _digest(
            *sorted(_digest(colours[node], *sorted(facts[node])) for node in group), *sorted(edges)
        )
        copies[whole] += 1
        for node, colour in colours.items():
            names[node] = BlankNode("b" + _digest(whole, str(copies[whole]), colour)[:20])
    return names


def with_stable_names(
    chunks: Iterable[bytes], naming: Callable[[Iterable[Triple]], dict[BlankNode, BlankNode]] = stable_names
) -> Iterator[list[str]]:
    """The lines of chunks of N-Triples. Those with a blank node come last, renamed."""
    blank: dict[str, None] = {}
    for chunk in chunks:
        lines = lines_of(chunk)
        if b"_" in chunk and b"_:" in chunk:
            blank.update(dict.fromkeys(filter(_WITH_BLANK.match, lines)))
            lines = [line for line in lines if line not in blank]
        yield lines
    names = naming(triples := parsed(blank))
    yield [str(renamed(triple, names)) for triple in triples]


def renamed(triple: Triple, names: dict[BlankNode, BlankNode]) -> Triple:
    subject, value = triple.subject, triple.object
    return Triple(
        names.get(subject, subject) if type(subject) is BlankNode else subject,
        triple.predicate,
        names.get(value, value) if type(value) is BlankNode else value,
    )


def _distinguished(colours: Colours, neighbours: dict[BlankNode, list[tuple[str, BlankNode]]]) -> Colours:
    """Colour refinement: look-alikes are told apart by their neighbours, and failing that by choice.

    Only the neighbours of what just changed are looked at again, so a long list takes linear time.
    """
    classes: defaultdict[str, set[BlankNode]] = defaultdict(set)
    for node, colour in colours.items():
        classes[colour].add(node)
    changed, step = list(colours), 0
    tied: list[str] = []
    while changed:
        step += 1
        heard: defaultdict[BlankNode, list[str]] = defaultdict(list)
        for node in changed:
            for role, other in neighbours[node]:
                heard[other].append(role + colours[node])
        parts: defaultdict[str, defaultdict[str, list[BlankNode]]] = defaultdict(lambda: defaultdict(list))
        for node, messages in heard.items():
            parts[colours[node]][_digest(str(step), colours[node], *sorted(messages))].append(node)
        moves = {}
        for split in parts.values():
            largest = max(split, key=lambda new: (len(split[new]), new))
            if sum(map(len, split.values())) == len(classes[colours[split[largest][0]]]):
                del split[largest]
            moves.update({node: new for new, nodes in split.items() for node in nodes})
        while not moves:
            tied = tied or sorted(colour for colour, nodes in classes.items() if len(nodes) > 1)
            if not tied:
                break
            if len(classes[tied[-1]]) > 1:
                moves[classes[tied[-1]].pop()] = _digest(str(step), tied[-1])
            else:
                tied.pop()
        for node, new in moves.items():
            classes[colours[node]].discard(node)
            classes[new].add(node)
            colours[node] = new
        changed = list(moves)
    return colours


def _digest(*parts: str) -> str:
    return hashlib.blake2b("\n".join(parts).encode(), digest_size=16).hexdigest()
