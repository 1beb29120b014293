import shutil

import pytest

import kgtool

needs_java = pytest.mark.skipif(not shutil.which("java"), reason="HermiT needs Java")
CROWD = "".join(f':n{n} a :Person ; :knows :n{n + 1} ; :born "2001-01-01"^^xsd:date .' for n in range(100))


def clashes(path, **options):
    return [
        each for each in kgtool.check(path, owl=True, **options).findings if each.check == "owl-inconsistent"
    ]


@needs_java
def test_a_consistent_graph_with_dates_and_odd_text_passes(turtle):
    axioms = ":born a owl:DatatypeProperty ; rdfs:range xsd:date . "
    axioms += ':says a owl:DatatypeProperty . :n1 :says "ü \\"\\n\\\\ 😀"@de .'
    assert clashes(turtle(CROWD + axioms + ":Person owl:disjointWith :Place .")) == []


@needs_java
def test_a_clash_is_narrowed_to_the_statements_responsible(turtle):
    # :livesIn is not declared, which HermiT alone would take as leave to ignore its range.
    axioms = turtle(":Person owl:disjointWith :Place . :livesIn rdfs:range :Place .", "axioms.ttl")
    [clash] = clashes(turtle(CROWD + ':n3 :livesIn :n77 . :n77 rdfs:label "Ada" .'), axioms=axioms)
    assert sorted(triple.predicate.value.rpartition("/")[2] for triple in clash.triples) == [
        "22-rdf-syntax-ns#type",
        "livesIn",
        "owl#disjointWith",
        "rdf-schema#range",
    ]
    assert "“Ada” rdf:type" in clash.message


@needs_java
def test_a_restriction_and_skos_axioms_take_part_in_a_clash(turtle):
    leaf = (
        ":Leaf rdfs:subClassOf [ a owl:Restriction ; owl:onProperty skos:narrower ; owl:maxCardinality 0 ] ."
    )
    [clash] = clashes(turtle(leaf + ":a a :Leaf . :b skos:broader :a . :c skos:broader :b ."))
    assert clash.focus == tuple(f"https://example.org/{name}" for name in ("Leaf", "a", "b"))


@needs_java
def test_imports_are_not_fetched(turtle, silent_server):
    assert clashes(turtle(f":o a owl:Ontology ; owl:imports <{silent_server.address}/more> .")) == []
    assert not silent_server.was_called()


@needs_java
def test_axioms_outside_owl_dl_are_refused_with_the_cause(turtle):
    with pytest.raises(kgtool.KgtoolError, match="Non-simple property"):
        clashes(turtle("skos:broaderTransitive a owl:IrreflexiveProperty . :a skos:broader :b ."))


@needs_java
def test_the_time_limit_is_kept(turtle):
    with pytest.raises(kgtool.KgtoolError, match="--timeout"):
        clashes(turtle(CROWD), timeout=0.01)


def test_without_java_the_message_says_so(turtle, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(kgtool.KgtoolError, match="needs Java"):
        clashes(turtle(CROWD))
