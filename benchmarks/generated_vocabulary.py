"""Write a vocabulary of any size that is hard to check, with known faults.

python benchmarks/generated_vocabulary.py 207000 vocabulary.ttl
"""

import random
import re
import sys
from collections import defaultdict
from pathlib import Path

BASE = "http://example.org/c/"
HEADER = f"""@prefix : <{BASE}> .
@prefix owl: <http://www.w3.org/2002/07/owl#> .
@prefix skos: <http://www.w3.org/2004/02/skos/core#> .
@prefix xl: <http://www.w3.org/2008/05/skos-xl#> .
:scheme a skos:ConceptScheme ; skos:prefLabel "Generated"@en ; skos:hasTopConcept :0 .
:0 skos:topConceptOf :scheme .
"""

Faults = dict[str, set[frozenset[str]]]


def write_vocabulary(path: Path, size: int, *, seed: int = 0, xl: bool = False) -> Faults:
    """Returns the focus of every planted fault, by check. Those checks have no other findings.

    Four chains take a tenth of the concepts, one parent has another tenth as its children, and the rest are a
    bushy hierarchy with second parents. Related links join chains to each other, siblings, and the bush.
    """
    chance = random.Random(seed)
    lines: list[str] = []
    faults: Faults = defaultdict(set)

    def concept(name: object, *parents: object) -> None:
        lines.append(
            f':{name} a skos:Concept ; skos:inScheme :scheme ; skos:prefLabel "Begriff {name}"@de ; '
            f'skos:altLabel "Synonym {name}"@de .'
        )
        for parent in parents:
            broader(name, parent)

    def broader(child: object, parent: object) -> None:
        lines.append(f":{child} skos:broader :{parent} . :{parent} skos:narrower :{child} .")

    def related(first: object, second: object) -> None:
        lines.append(f":{first} skos:related :{second} . :{second} skos:related :{first} .")

    def planted(check: str, *focus: object) -> None:
        faults[check].add(frozenset(f"{BASE}{name}" for name in focus))

    depth, width = size // 40, size * 20_000 // 207_000
    chains = [range(2 + number * depth, 2 + (number + 1) * depth) for number in range(4)]
    children = range(chains[-1].stop, chains[-1].stop + width)
    concept(0)
    concept(1, 0)
    for chain in chains:
        for name in chain:
            concept(name, 0 if name == chain.start else name - 1)
    for name in chains[0][::2]:
        related(name, chance.choice(chains[1]))
    for name in children:
        concept(name, 1)
        if name % 4 == 0 and name + 1 in children:
            related(name, name + 1)

    # Parents and related concepts each come from a single level, so no fault arises by chance.
    level, above = range(children.stop, children.stop + 20), range(1)
    while level:
        for name in level:
            concept(name, *chance.sample(above, 2 if len(above) > 1 and chance.random() < 0.2 else 1))
            if chance.random() < 0.1 and (other := chance.choice(level)) != name:
                related(name, other)
        above, level = level, range(level.stop, min(size, level.stop + 3 * len(level)))

    for number in range(size // 2_000):
        for check, plant in (("related-clash", related), ("redundant-broader", broader)):
            high = chance.choice(chains[2][:-2])
            low = chance.randrange(high + 2, chains[2].stop)
            plant(low, high)
            planted(check, low, high)
        ring = [f"ring{number}-{step}" for step in range(1 + number % 7)]
        for step, name in enumerate(ring):
            concept(name, ring[step - 1])
        broader(ring[0], chance.choice(children))
        planted("hierarchy-cycle", *ring)
        concept(f"orphan{number}")
        planted("orphan", f"orphan{number}")
        concept(f"island{number}")
        concept(f"islet{number}", f"island{number}")
        planted("disconnected-cluster", f"island{number}", f"islet{number}")
        double, clash, mapped, twin = (children[4 * number + step] for step in range(4))
        lines.append(f':{double} skos:prefLabel "Zweiter Begriff {double}"@de .')
        planted("double-preflabel", double)
        lines.append(f':{clash} skos:altLabel "Begriff {clash}"@de .')
        planted("label-clash", clash)
        lines.append(f":{mapped} skos:exactMatch :outside{number} ; skos:relatedMatch :outside{number} .")
        planted("mapping-clash", mapped, f"outside{number}")
        lines.append(
            f':twin{number} a skos:Concept ; skos:inScheme :scheme ; skos:prefLabel "BEGRIFF {twin}"@de .'
        )
        broader(f"twin{number}", 1)
        planted("shared-label", twin, f"twin{number}")
        lines.append(f":retired{number} owl:deprecated true .")
        related(twin, f"retired{number}")
        planted("deprecated-link", twin, f"retired{number}")
    broader(chains[3][0], chains[3][-1])
    planted("hierarchy-cycle", *chains[3])

    body = "\n".join(lines)
    if xl:
        body = re.sub(r'skos:(\w+Label) (".*?"@de)', r"xl:\1 [ xl:literalForm \2 ]", body)
    path.write_text(f"{HEADER}{body}\n", encoding="utf-8")
    return dict(faults)


if __name__ == "__main__":
    write_vocabulary(Path(sys.argv[2]), int(sys.argv[1]))
