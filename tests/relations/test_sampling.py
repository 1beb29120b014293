from collections import Counter
from itertools import combinations

import pytest

import kgtool
from kgtool.errors import KgtoolError
from kgtool.formats.pairs import read_pairs
from kgtool.graphs.open_graph import open_graph
from kgtool.relations.sampling import Kind, PairSampler, question_of, term_keys
from kgtool.terms import Pair, Relation

TOOLS = """
:tools skos:prefLabel "Tools"@en, "Werkzeuge"@de ; skos:narrower :saws .
:saws skos:prefLabel "Saws"@en ; skos:related :timber .
:drills skos:prefLabel "Drills"@en ; skos:altLabel "Borers"@en, "Bohrer"@de ; skos:broader :tools .
:jigsaws skos:prefLabel "Jigsaws"@en ; skos:broader :saws ; skos:related :tools .
:timber skos:prefLabel "Timber"@en ; skos:related :saws .
"""


@pytest.fixture
def tools(turtle):
    with open_graph(turtle(TOOLS)) as opened:
        yield opened


@pytest.fixture
def forest(turtle):
    """Concept n is the parent of 4n to 4n + 3, and has one synonym."""
    return turtle(
        "\n".join(
            f':c{n} skos:prefLabel "Tree {n}"@en ; skos:altLabel "Alias {n}"@en ; skos:broader :c{n // 4} .'
            for n in range(1, 500)
        )
    )


def numbers(pair):
    return [int(term.split()[1]) for term in (pair.subject, pair.object)]


def test_links_stated_either_way_are_drawn_with_the_parent_first(tools):
    links = [("Tools", "Saws"), ("Tools", "Drills"), ("Saws", "Jigsaws")]
    assert set(PairSampler(tools).draw(Kind.HIERARCHY, 9)) == {
        Pair(*link, Relation.BROADER) for link in links
    }
    assert PairSampler(tools).draw(Kind.GRANDPARENT, 9) == [Pair("Tools", "Jigsaws", Relation.BROADER)]


def test_synonyms_keep_to_one_language(tools):
    assert PairSampler(tools).draw(Kind.SYNONYM, 9) == [Pair("Drills", "Borers", Relation.SAME_AS)]


def test_a_concept_without_a_label_in_the_language_is_not_drawn_but_still_links_others(turtle):
    german = ':jigsaws skos:prefLabel "Stichsägen"@de . :timber skos:prefLabel "Holz"@de .'
    with open_graph(turtle(TOOLS + german)) as opened:
        sampler = PairSampler(opened, "de")
        with pytest.raises(KgtoolError, match="language 'fr'"):
            PairSampler(opened, "fr")
    drawn = {"-".join(sorted(question_of(pair))): kind for kind in Kind for pair in sampler.draw(kind, 9)}
    assert drawn == {
        "stichsägen-werkzeuge": "grandparent",
        "holz-werkzeuge": "random",
        "holz-stichsägen": "random",
    }


def test_an_ancestor_is_never_drawn_as_other(tools):
    def drawn(kind):
        pairs = (pair for seed in range(9) for pair in PairSampler(tools, seed=seed).draw(kind, 9))
        return {"-".join(sorted(question_of(pair))) for pair in pairs}

    assert drawn(Kind.RELATED) == {"saws-timber"}
    assert drawn(Kind.SIBLING) == {"drills-saws"}
    assert len(drawn(Kind.RANDOM)) == 5 and not {"jigsaws-tools", "saws-timber"} & drawn(Kind.RANDOM)


def test_a_pair_that_a_homonym_gives_two_relations_is_not_drawn(turtle):
    vocabulary = turtle(TOOLS + ':tools skos:altLabel "saws"@en .')
    with open_graph(vocabulary) as opened:
        sampler = PairSampler(opened)
    drawn = {question_of(pair) for kind in Kind for pair in sampler.draw(kind, 9)}
    assert {"tools", "drills"} in drawn and {"tools", "saws"} not in drawn


def test_a_larger_draw_extends_a_smaller_one(tools):
    sampler = PairSampler(tools)
    assert sampler.draw(Kind.HIERARCHY, 3)[:2] == sampler.draw(Kind.HIERARCHY, 2)


def test_a_sample_is_balanced_and_true_to_the_vocabulary(cli, forest, tmp_path):
    cli("relations", "sample", forest, "--size", 200, "--hard", "-o", tmp_path / "gold.csv")
    pairs = read_pairs(tmp_path / "gold.csv")
    assert Counter(pair.relation for pair in pairs) == dict.fromkeys(Relation, 50)
    assert len(set(map(question_of, pairs))) == 200
    for pair in pairs:
        a, b = numbers(pair)
        truth = {
            "broader": b // 4 == a,
            "narrower": a // 4 == b,
            "same-as": a == b,
            "other": a // 4 == b // 4,
        }
        assert truth[pair.relation]


def test_the_seed_alone_decides_a_sample(forest):
    first, again, other = (kgtool.relations.sample(forest, size=40, seed=seed) for seed in (1, 1, 2))
    assert first == again != other


def test_splits_share_no_term_and_shrink_to_what_the_vocabulary_allows(cli, forest, tmp_path, caplog):
    cli("relations", "sample", forest, "--split", "-o", tmp_path / "gold.csv")
    splits = [read_pairs(tmp_path / f"gold-{name}.csv") for name in ("train", "test", "val")]
    assert 700 > len(splits[0]) > len(splits[1]) > len(splits[2])
    assert all(len(set(Counter(pair.relation for pair in pairs).values())) == 1 for pairs in splits)
    assert not any(term_keys(one) & term_keys(two) for one, two in combinations(splits, 2))


def test_an_excluded_term_is_kept_out_however_it_is_spelt(forest):
    (drawn,) = kgtool.relations.sample(forest, exclude=[[("TREES 2", "tree-3")]])
    assert not {"Tree 2", "Tree 3"} & {term for pair in drawn.pairs for term in (pair.subject, pair.object)}


def test_a_vocabulary_without_synonyms_gives_the_other_relations(turtle):
    (drawn,) = kgtool.relations.sample(turtle(TOOLS.replace("skos:altLabel", "skos:note")))
    assert {pair.relation for pair in drawn.pairs} == set(Relation) - {Relation.SAME_AS}


def test_what_cannot_be_sampled_is_refused_and_writes_nothing(cli, turtle, tmp_path):
    flat, output = turtle(':a skos:prefLabel "A"@en .', "flat.ttl"), tmp_path / "gold.csv"
    assert "no broader" in cli("relations", "sample", flat, "-o", output, status=2).output
    assert "too small" in cli("relations", "sample", turtle(TOOLS), "--split", "-o", output, status=2).output
    assert not list(tmp_path.glob("gold*"))
