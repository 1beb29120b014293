import pytest
from rdflib import SKOS, Graph

import kgtool
from kgtool.relations.taxonomy.inputs import open_terms
from kgtool.relations.taxonomy.second_opinion import ask_about, revised
from kgtool.store.folder import StoreFolder
from tests.models.hosted_services import hosting, serving_answers

TERMS = [
    *("Neural networks", "neural networks", "Neural network", "Convolutional neural networks"),
    *("Machine learning", "Reinforcement learning", "Deep reinforcement learning", "Cheese", "C++", "C#"),
]
BASE = "https://example.org/topics/"


@pytest.fixture
def build(small_encoder, tmp_path):
    def run(terms, llm="none", **options):
        out = tmp_path / "built.ttl"
        result = kgtool.taxonomy.build(terms, encoder=small_encoder, llm=llm, output=out, **options)
        return result, Graph().parse(out)

    return run


def labels(graph, role):
    return [str(label) for node, label in graph.subject_objects(role) if (node, SKOS.inScheme, None) in graph]


def links(graph):
    pairs = graph.subject_objects(SKOS.broader)
    return {tuple(str(graph.value(node, SKOS.prefLabel)) for node in pair) for pair in pairs}


def test_every_term_is_one_label_of_a_sound_scheme(build, cli, tmp_path):
    _, graph = build(TERMS, base=BASE)
    assert sorted(labels(graph, SKOS.prefLabel) + labels(graph, SKOS.altLabel)) == sorted(TERMS)
    assert sorted(labels(graph, SKOS.altLabel)) == ["Neural network", "neural networks"]
    assert ("Deep reinforcement learning", "Reinforcement learning") in links(graph)
    assert not any("Cheese" in link for link in links(graph))
    assert all(node.startswith(BASE) for node in graph.subjects())
    cli("check", tmp_path / "built.ttl")


@pytest.mark.parametrize("is_stored", [False, True])
def test_a_vocabulary_gives_its_live_concepts_as_terms_in_either_form_of_label(build, turtle, is_stored):
    terms = turtle("""
        :s a skos:ConceptScheme ; skos:prefLabel "Food"@en .
        :g a skos:Collection ; skos:prefLabel "By taste"@en .
        :Array rdfs:subClassOf skos:OrderedCollection .
        :h a :Array ; skosxl:prefLabel [ skosxl:literalForm "By age"@en ] .
        :old a skos:Concept ; skos:prefLabel "Curds"@en ; owl:deprecated true .
        :a a skos:Concept ; skosxl:prefLabel :a1 ; skosxl:altLabel [ skosxl:literalForm "Fromage"@en ] .
        :a1 a skosxl:Label ; skosxl:literalForm "Cheese"@en .
        :b a skos:Concept ; skos:prefLabel "Blue cheese"@en ; skos:broader :a .""")
    terms = kgtool.load(terms, name="food").name if is_stored else terms
    rows = open_terms(terms, StoreFolder()).rows
    assert rows.keys() == {"Cheese", "Blue cheese"}
    assert rows["Cheese"].concept("Cheese").synonyms == ("Fromage",)
    assert rows["Blue cheese"].parents == ("Cheese",)
    assert sorted(labels(build(terms)[1], SKOS.prefLabel)) == ["Blue cheese", "Cheese"]


def test_accepting_the_run_gives_the_written_scheme(build):
    result, graph = build(TERMS)
    kgtool.review.accept(result.run.name, above=0)
    assert set(kgtool.export_graph(result.run.target)) == set(graph)


def test_no_term_is_lost_with_a_link_that_is_not_accepted(build):
    result, built = build(TERMS)
    assert result.top_concepts == len(list(built.subjects(SKOS.topConceptOf)))
    kgtool.review.accept(result.run.name, above=1)
    graph = kgtool.export_graph(result.run.target)
    assert sorted(labels(graph, SKOS.prefLabel) + labels(graph, SKOS.altLabel)) == sorted(TERMS)


def test_an_acronym_is_not_certain_to_be_the_word_that_it_spells(build):
    result, _ = build(["AIDS", "Aids", "Hearing aids"])
    kgtool.review.accept(result.run.name, above=1)
    assert {"AIDS", "Aids"} <= set(labels(kgtool.export_graph(result.run.target), SKOS.prefLabel))


def test_the_order_of_the_terms_has_no_effect(build):
    assert set(build(TERMS)[1]) == set(build(TERMS[::-1])[1])


def test_a_rejected_link_is_not_built_again(build):
    result, _ = build(TERMS)
    link = ("Deep reinforcement learning", "Reinforcement learning")
    rows = kgtool.review.list_proposals(result.run.name)
    kgtool.review.reject(result.run.name, [row.number for row in rows if (row.subject, row.object) == link])
    _, graph = build(TERMS)
    assert link not in links(graph)
    assert link[0] in labels(graph, SKOS.prefLabel)


def test_another_base_gets_a_scheme_of_its_own(build):
    build(TERMS[:4], base=BASE)
    assert all(node.startswith("urn:x:") for node in build(TERMS[:4], base="urn:x:y:")[1].subjects())


@pytest.mark.parametrize(
    ("terms", "expected"),
    [
        (["Boats"], set()),
        (["Boats", "Grammar"], set()),
        (["Boats", "Fishing boats"], {("Fishing boats", "Boats")}),
    ],
)
def test_one_or_two_terms_are_enough(build, terms, expected):
    _, graph = build(terms)
    assert (sorted(labels(graph, SKOS.prefLabel)), links(graph)) == (terms, expected)


def test_a_dropped_link_keeps_its_reason_and_is_no_proposal(build, cli):
    result, _ = build(["Fishing boats", "Fishing vessels", "Fishing gear", "Fishing nets", "Boats", "Ships"])
    listed = cli("query", "dropped-links", "--graph", result.run.name, "--format", "csv").stdout.splitlines()
    assert len(listed) - 1 == result.dropped > 0
    assert all("cycle" in line or "follows from" in line for line in listed[1:])
    assert len(kgtool.review.list_proposals(result.run.name)) == result.run.predictions - result.dropped


def test_a_language_model_reads_only_doubtful_links_and_only_once(small_model, monkeypatch):
    from kgtool.relations.strategies import open_classifier

    classifier = open_classifier(llm=small_model, strategy="logits")
    names, scores = ["Owls", "Birds", "Night", "Barn owls"], {(0, 1): 0.3, (0, 2): 0.3, (3, 0): 0.9}
    opinions = ask_about(names, scores, classifier)
    assert set(opinions) == {(0, 1), (0, 2)}
    monkeypatch.setattr(classifier, "classify", None)
    assert ask_about(names, scores, classifier) == opinions
    shares = revised(scores, {(0, 1): 0.9, (0, 2): 0.1})
    assert (shares[0, 1] > 0.4, sum(shares.values())) == (True, pytest.approx(0.6))


def test_a_vocabulary_is_not_learnt_in_a_language_that_it_lacks(shop, as_file, small_encoder):
    with pytest.raises(kgtool.KgtoolError, match="no preferred label in de"):
        kgtool.taxonomy.train(as_file(shop), model="shop", languages="de", encoder=small_encoder)


def test_rankers_trained_on_a_vocabulary_can_build(build, shop, as_file, small_encoder):
    report = kgtool.taxonomy.train(as_file(shop), model="shop", encoder=small_encoder)
    assert (report.languages, report.concepts, report.links) == (["en"], len(shop), len(shop.links))
    result, graph = build(["Kettles", "Copper kettles", "Ropes", "Hemp ropes"], model="shop")
    assert result.run.provenance["model"] == "shop"
    assert links(graph) == {("Copper kettles", "Kettles"), ("Hemp ropes", "Ropes")}


def test_a_keyword_stands_under_its_heading_at_the_documented_threshold(build):
    headings = {
        "Jupiter, rings": "Jupiter",
        "Saturn, rings": "Saturn",
        "Jupiter, rings, dust": "Jupiter, rings",
        "stars: binaries": "stars: general",
        "Rivers -- Spain": "River",
    }
    result, _ = build([*headings, *headings.values(), "Rings", "Metals", "Metals, gases, and liquids"])
    kgtool.review.accept(result.run.name, above=0.8)
    kept = links(kgtool.export_graph(result.run.target))
    assert set(headings.items()) <= kept and ("Metals, gases, and liquids", "Metals") not in kept


def test_subdivisions_of_a_missing_heading_stay_siblings(build):
    assert links(build(["Atmospheres, chemistry", "Atmospheres, composition"])[1]) == set()


def test_a_large_model_arranges_and_marks_the_groups_that_it_adds(build):
    answers = {
        "Animals": {"verdict": "top"},
        "Owls": {"verdict": "group", "choices": ["Birds", "Animals"]},
        "Rooks": {"verdict": "group", "choices": ["birds", "Animals"]},
        "Eels": {"verdict": "group", "choices": ["Fish", "Animals"]},
        "Barn owls": {"verdict": "child", "choices": ["Owls"]},
    }
    with hosting(serving_answers(lambda item: answers[item["term"]])) as host:
        _, graph = build(list(answers), llm=host.spec)
    assert links(graph) == {
        *(("Owls", "Birds"), ("Rooks", "Birds"), ("Birds", "Animals")),
        *(("Eels", "Animals"), ("Barn owls", "Owls")),
    }
    [(group, note)] = graph.subject_objects(SKOS.editorialNote)
    assert str(graph.value(group, SKOS.prefLabel)) == "Birds" and "language model" in note
