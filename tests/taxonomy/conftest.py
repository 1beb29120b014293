from functools import cache

import pytest

from kgtool.models.encoders import open_encoder
from kgtool.relations.taxonomy.hierarchy import Concept, Hierarchy

_GOODS = (
    "bread cheese shoes chairs knives carpets boats clocks lamps bicycles hats guitars tents soap bricks maps"
)
_KINDS = """Alpine Antique Artisan Baltic Budget Ceremonial Coastal Danish Handmade Imported Industrial Luxury
Medieval Miniature Modern Nordic Portable Recycled Rustic Tropical Urban Vintage"""


@pytest.fixture(scope="session")
def encoder(small_encoder):
    opened = open_encoder(small_encoder)
    whole = cache(lambda texts, encode=opened.encode: encode(texts))
    opened.encode = lambda texts: whole(tuple(texts))
    return opened


@pytest.fixture(scope="session")
def shop():
    """Large enough to learn from: 22 kinds of each of 16 goods."""
    goods = _GOODS.split()
    names = [good.capitalize() for good in goods] + [
        f"{kind} {good}" for good in goods for kind in _KINDS.split()
    ]
    links = [(at, goods.index(name.split()[1])) for at, name in enumerate(names) if " " in name]
    return Hierarchy([Concept(name) for name in names], "en", links)


@pytest.fixture
def as_file(turtle):
    """Writes a hierarchy, stating only skos:narrower."""

    def write(hierarchy):
        lines = [
            f':c{at} a skos:Concept ; skos:prefLabel "{name}"@en .' for at, name in enumerate(hierarchy.names)
        ]
        return turtle("\n".join(lines + [f":c{up} skos:narrower :c{down} ." for down, up in hierarchy.links]))

    return write
