import pytest
from pyoxigraph import RdfFormat, parse

from kgtool.relations.sampling import Kind, PairSampler
from kgtool.terms import Pair, Relation

VOCABULARY = """
@prefix : <http://example.org/> . @prefix skos: <http://www.w3.org/2004/02/skos/core#> .
:tools skos:prefLabel "Tools"@en, "Werkzeuge"@de ; skos:narrower :saws .
:saws skos:prefLabel "Saws"@en ; skos:related :timber .
:drills skos:prefLabel "Drills"@en ; skos:altLabel "Borers"@en, "Bohrer"@de ; skos:broader :tools .
:jigsaws skos:prefLabel "Jigsaws"@en ; skos:broader :saws ; skos:related :tools .
:timber skos:prefLabel "Timber"@en ; skos:related :saws .
"""


@pytest.fixture
def sampler():
    return PairSampler(parse(VOCABULARY, RdfFormat.TURTLE))


def test_links_stated_either_way_are_drawn_with_the_parent_first(sampler):
    links = [("Tools", "Saws"), ("Tools", "Drills"), ("Saws", "Jigsaws")]
    assert set(sampler.draw(Kind.HIERARCHY, 9)) == {Pair(*link, Relation.BROADER) for link in links}


def test_synonyms_keep_to_one_language(sampler):
    assert sampler.draw(Kind.SYNONYM, 9) == [Pair("Drills", "Borers", Relation.SAME_AS)]


def test_an_ancestor_is_never_drawn_as_other(sampler):
    def drawn(kind):
        return {
            "-".join(sorted([p.subject, p.object])) for s in range(50) for p in sampler.draw(kind, 9, seed=s)
        }

    assert drawn(Kind.RELATED) == {"Saws-Timber"}
    assert drawn(Kind.SIBLING) == {"Drills-Saws"}
    assert len(drawn(Kind.RANDOM)) == 6 and "Jigsaws-Tools" not in drawn(Kind.RANDOM)


def test_a_larger_draw_extends_a_smaller_one(sampler):
    assert sampler.draw(Kind.HIERARCHY, 3)[:2] == sampler.draw(Kind.HIERARCHY, 2)
