"""Every shape has graphs that fail it and graphs that pass, in kgtool and in pySHACL alone."""

import pyshacl
import pytest
from pyparsing import ParseResults
from rdflib.plugins.sparql.parser import parseQuery
from rdflib.plugins.sparql.parserutils import CompValue

from kgtool.checks.faults import find_faults
from kgtool.checks.shapes import packaged_rules, shape_files

RUN = """:run a kg:Run ; kg:task "t" ; kg:target :v ; prov:used :input ; prov:startedAtTime "1" ;
    prov:wasAssociatedWith :tool . """
STATEMENT = ":s rdf:subject :a ; rdf:predicate skos:broader ; rdf:object :b ; prov:wasGeneratedBy :run . "
MAINLAND = ":b skos:broader :a . :c skos:broader :a . :d skos:broader :b . "
TWO = ":a a skos:Concept . :b a skos:Concept . "
SCHEMES = ":s a skos:ConceptScheme . :t a skos:ConceptScheme . "
SUGGESTION = ":s rdf:predicate dcterms:subject ; prov:wasGeneratedBy :run ; "
RECORD = ":r a dcterms:BibliographicResource . "
SENTENCE = ':s nif:isString "We used SPSS 22." . '
SPSS = SENTENCE + ':a nif:referenceContext :s ; nif:anchorOf "SPSS" ; nif:beginIndex 8 ; nif:endIndex 12 . '
TYPED = (
    SPSS + ":a its:taClassRef sms:Application . :b nif:referenceContext :s ; its:taClassRef sms:Version . "
)

# check: (graphs that fail, graphs that pass)
CASES = {
    "mention-offsets": (
        [SPSS.replace("8 ;", "7 ;"), SPSS.replace("12 .", "99 ."), SPSS.replace(SENTENCE, "")],
        [SPSS, SPSS.replace("We used", "🙂e used")],
    ),
    "overlapping-mentions": (
        [TYPED + ":b nif:beginIndex 11 ; nif:endIndex 15 ."],
        [TYPED + ":b nif:beginIndex 12 ; nif:endIndex 15 ."],
    ),
    "mention-clash": (
        [
            ":a its:taClassRef sms:Application, sms:PlugIn .",
            ":a its:taClassRef sms:Usage, sms:Allusion .",
            ":a its:taClassRef sms:Usage, sms:Version .",
        ],
        [
            ":a its:taClassRef sms:Application, sms:Usage, sms:Software, :Other .",
            ":a its:taClassRef sms:URL, :Link .",
        ],
    ),
    "relation-signature": (
        [
            TYPED + ":a sms:referredToByDeveloper :b .",
            TYPED + ':b nif:anchorOf "22" ; sms:referredToByPlugIn :a .',
        ],
        [TYPED + ":a sms:referredToByVersion :b ."],
    ),
    "relation-without-mention": (
        [TYPED + ":a sms:referredToByVersion :c ."],
        [TYPED + ":a sms:referredToByVersion :b ."],
    ),
    "text-for-iri": (
        [
            ':a skos:broader "Trees" .',
            ':a a "skos:Concept" .',
            ':a skos:inScheme "Mine" ; skos:exactMatch "https://example.org/b" .',
        ],
        [':a skos:broader :b ; skos:inScheme [] ; skos:notation "1" .'],
    ),
    "misspelt-namespace": (
        [
            ":a <https://www.w3.org/2004/02/skos/core#broader> :b .",
            ":a a <http://www.w3.org/2004/02/skos/core/Concept> .",
            ':a <http://www.w3.org/2004/02/skos/coreprefLabel> "x" .',
        ],
        [":a skos:broader :b ; skosxl:prefLabel [] ; :broader :c ."],
    ),
    "hierarchy-cycle": (
        [
            ":a skos:broader :b ; skos:narrower :b .",
            ":a skos:broader :a .",
            ":a skos:broadMatch :b . :b skos:broader :a .",
        ],
        [":a skos:broader :b . :b skos:narrower :a ."],
    ),
    "related-clash": (
        [
            ":a skos:broader :b . :c skos:narrower :b ; skos:related :a .",
            ":a skos:broadMatch :b ; skos:relatedMatch :b .",
        ],
        [":a skos:broader :c ; skos:related :b . :b skos:broader :c ."],
    ),
    "mapping-clash": (
        [":a skos:exactMatch :b ; skos:narrowMatch :c . :c skos:exactMatch :b ."],
        [":a skos:closeMatch :b ; skos:broadMatch :b ; skos:exactMatch :c ."],
    ),
    "double-preflabel": (
        [
            ':a skos:prefLabel "x"@en-GB, "y"@en-gb .',
            ':a skos:prefLabel "x", "y" .',
            ':a skos:prefLabel "x"@en ; skosxl:prefLabel :l . :l skosxl:literalForm "y"@en .',
        ],
        [
            ':a skos:prefLabel "x"@en, "y"@en-GB, "z" .',
            ':a skos:prefLabel "x"@en ; skosxl:prefLabel :l . :l skosxl:literalForm "x"@en .',
        ],
    ),
    "label-clash": (
        [
            ':a skos:prefLabel "x"@en ; skos:altLabel "x"@en .',
            ':a skos:hiddenLabel "x" ; skosxl:altLabel :l . :l skosxl:literalForm "x" .',
        ],
        [':a skos:prefLabel "x"@en ; skos:altLabel "x"@de ; skos:hiddenLabel "X"@en .'],
    ),
    "double-literal-form": ([':l skosxl:literalForm "x"@en, "x"@de .'], [':l skosxl:literalForm "x"@en .']),
    "scheme-is-concept": (
        [":s a skos:ConceptScheme, skos:Concept .", ":a skos:inScheme :s . :b skos:broader :s ."],
        [":s a skos:ConceptScheme ; skos:hasTopConcept :a . :a skos:inScheme :s ; skos:narrower :b ."],
    ),
    "collection-clash": (
        [":g a skos:OrderedCollection . :a skos:narrower :g .", ":g skos:member :a ; a skos:ConceptScheme ."],
        [":g a skos:Collection ; skos:member :a ; skos:inScheme :s . :a skos:broader :b ."],
    ),
    "redundant-broader": (
        [":a skos:broader :b . :b skos:broader :c . :c skos:narrower :a ."],
        [
            ":a skos:broader :b, :c . :b skos:broader :a .",
            ":a skos:broader :b, :c . :d skos:narrower :b, :c .",
        ],
    ),
    "disconnected-cluster": (
        [MAINLAND + ":y skos:broader :x .", MAINLAND + ":y skos:related :x ."],
        [
            MAINLAND + ":y skos:broader :x ; skos:related :d .",
            MAINLAND + ":x skos:narrower :y ; skos:topConceptOf :s .",
        ],
    ),
    "orphan": (
        [":a a skos:Concept .", ":a a :Topic . :Topic rdfs:subClassOf skos:Concept ."],
        [TWO + ":a skos:narrower :b .", TWO + ":a owl:deprecated true . :s skos:hasTopConcept :b ."],
    ),
    "missing-inverse": (
        [":a skos:broader :b . :b skos:narrower :a, :c .", ":a skos:related :b ."],
        [":a skos:broader :b . :b skos:narrower :a .", ":a skos:broader :b ."],
    ),
    "one-direction-only": (
        [":a skos:broader :b .", ":a skos:narrower :b ."],
        [":a skos:broader :b . :b skos:narrower :a ."],
    ),
    "only-transitive": (
        [":a skos:narrowerTransitive :b ."],
        [":a skos:broaderTransitive :c ; skos:broader :b . :c skos:narrower :b ."],
    ),
    "no-top-concept": (
        [":s a skos:ConceptScheme ."],
        [":s a skos:ConceptScheme . :a skos:topConceptOf :s ."],
    ),
    "top-concept-has-broader": (
        [
            ":s skos:hasTopConcept :a . :b skos:narrower :a ; skos:inScheme :s .",
            ":a skos:topConceptOf :s ; skos:broader :b .",
        ],
        [":a skos:topConceptOf :s ; skos:broader :b . :b skos:inScheme :t ."],
    ),
    "self-relation": ([":a skos:related :a .", ":a skos:exactMatch :a ."], [":a skos:related :b ."]),
    "related-siblings": (
        [":a skos:broader :c ; skos:related :b . :c skos:narrower :b ."],
        [":a skos:broader :c ; skos:related :b . :b skos:broader :d ."],
    ),
    "deprecated-link": (
        [
            ":a skos:broader :b . :b owl:deprecated true .",
            ':a skos:broader :b . :b owl:deprecated "true" .',
            ":a skos:related :b . :a a <http://purl.org/finnonto/schema/skosext#DeprecatedConcept> .",
        ],
        [
            ":a skos:broader :b ; owl:deprecated true . :b owl:deprecated true .",
            ":a skos:broader :b ; owl:deprecated false .",
        ],
    ),
    "undefined-concept": (
        [":a a skos:Concept ; skos:broader :typo ."],
        [":a a :Topic ; skos:broader :b . :Topic rdfs:subClassOf skos:Concept . :b owl:deprecated true ."],
    ),
    "mapping-within-scheme": (
        [":a skos:inScheme :s ; skos:closeMatch :b . :b skos:topConceptOf :s ."],
        [":a skos:inScheme :s ; skos:closeMatch :b . :b skos:inScheme :t ."],
    ),
    "unknown-skos-term": (
        [':a skos:preflabel "x" .', ":a a skos:concept ."],
        [':a a skos:Concept ; skos:prefLabel "x" .'],
    ),
    "not-http-iri": (["<urn:a> a skos:Concept ."], [TWO]),
    "no-outside-link": (
        [TWO + ":a skos:exactMatch :x ."],
        [TWO + ":a skos:exactMatch :x . :b rdfs:seeAlso :y ."],
    ),
    "missing-label": (
        [':a a skos:Concept ; skos:altLabel "x" .', ":s a skos:ConceptScheme ."],
        [
            ':a a skos:Concept ; skosxl:prefLabel [ skosxl:literalForm "x" ] .',
            ':s a skos:ConceptScheme ; dcterms:title "s" .',
            "<urn:kgtool:scheme> a skos:ConceptScheme .",
        ],
    ),
    "malformed-label": (
        [
            ':a skos:prefLabel ""@en .',
            ':a skos:altLabel "x "@en .',
            ':a skos:altLabel "x\\u001By" .',
            ":a skos:prefLabel :b .",
        ],
        [':a skos:prefLabel "Größe 日本"@de ; skos:altLabel "a b" .'],
    ),
    "missing-language-tag": (
        [':a skos:prefLabel "x" .'],
        [':a skos:prefLabel "x"@en ; skos:definition :note .'],
    ),
    "invalid-language-tag": (
        [':a skos:prefLabel "x"@english .', ':a skos:altLabel "x"@ger .'],
        [':a skos:prefLabel "x"@en-GB, "y"@gsw, "z" .'],
    ),
    "incomplete-language": (
        [TWO + ':a skos:prefLabel "x"@en, "x"@de . :b skos:prefLabel "y"@en .'],
        [TWO + ':a skos:prefLabel "x"@en, "x"@de . :b skos:prefLabel "y"@en, "y"@de .'],
    ),
    "no-common-language": (
        [TWO + ':a skos:prefLabel "x"@de . :b skos:prefLabel "y"@en .'],
        [TWO + ':a skos:prefLabel "x"@de, "x"@en . :b skos:prefLabel "y"@en .', TWO],
    ),
    "shared-label": (
        [
            ':a skos:prefLabel "Bank"@en . :b skos:prefLabel "bank"@en .',
            SCHEMES
            + ':a skos:prefLabel "x" ; skos:inScheme :s, :t . :b skos:prefLabel "x" ; skos:inScheme :t .',
        ],
        [
            ':a skos:prefLabel "x"@en . :b skos:prefLabel "x"@de .',
            ':a skos:prefLabel "x"@en . :c skos:prefLabel "x"@en ; owl:deprecated true .',
            SCHEMES + ':a skos:prefLabel "x" ; skos:inScheme :s . :b skos:prefLabel "x" ; skos:inScheme :t .',
        ],
    ),
    "ambiguous-label": (
        [':a skos:altLabel "x"@en . :b skos:prefLabel "x"@en .'],
        [':a skos:altLabel "x"@en . :b skos:prefLabel "x"@en ; owl:deprecated true .'],
    ),
    "duplicate-notation": (
        [':a skos:notation "1" . :b skos:notation "1" .'],
        [':a skos:notation "1" ; skos:inScheme :s . :b skos:notation "1" ; skos:inScheme :t .'],
    ),
    "several-notations": ([':a skos:notation "1", "2" .'], [':a skos:notation "1"^^:old, "2"^^:new .']),
    "undocumented": ([":a a skos:Concept ."], [":a a skos:Concept ; skos:scopeNote [ rdf:value 'x' ] ."]),
    "run-provenance": (
        [RUN + ':tool kg:toolVersion "1" .', RUN + ':run prov:endedAtTime "2" .'],
        [RUN + ':tool kg:toolVersion "1" . :run prov:endedAtTime "2" .'],
    ),
    "prediction-provenance": (
        [STATEMENT + ":s kg:score 1.5e0 .", ":s kg:rank 1 ."],
        [STATEMENT + ":s kg:score 0.5e0 ."],
    ),
    "contradiction": (
        [
            ":a skos:broader :b . :b kg:synonym :a .",
            ":a skos:broader :b ; kg:noRelation :b .",
            ":a kg:synonym :b . :b kg:noRelation :a .",
        ],
        [":a skos:broader :b ; kg:synonym :c ; kg:noRelation :d ."],
    ),
    "malformed-suggestion": (
        [
            SUGGESTION + 'rdf:object "bees" ; kg:rank 1 ; kg:score 0.5e0 .',
            SUGGESTION + "rdf:object :a ; kg:rank 1 .",
            SUGGESTION + "rdf:object :a ; kg:rank 0 ; kg:score 0.5e0 .",
        ],
        [SUGGESTION + "rdf:object :a ; kg:rank 1 ; kg:score 0.5e0 ."],
    ),
    "deprecated-subject": (
        [RECORD + ":r dcterms:subject :a . :a owl:deprecated true ."],
        [RECORD + ":r dcterms:subject :a . :b owl:deprecated true ."],
    ),
    "record-without-text": ([RECORD], [RECORD + ':r dcterms:abstract "x" .']),
}


def cases(side):
    return [
        pytest.param(check, graph, id=f"{check}-{n}")
        for check in CASES
        for n, graph in enumerate(CASES[check][side])
    ]


def test_every_shape_has_fixtures():
    assert CASES.keys() == packaged_rules().keys()


@pytest.mark.parametrize(("check", "body"), cases(0))
def test_a_faulty_graph_fails_in_both_engines_alike(both_engines, check, body):
    ours, theirs = both_engines(body, [check])
    assert ours
    assert ours == theirs


@pytest.mark.parametrize(("check", "body"), cases(1))
def test_a_sound_graph_passes_in_both_engines(both_engines, check, body):
    assert both_engines(body, [check]) == (set(), set())


@pytest.mark.parametrize("file", shape_files(), ids=lambda file: file.name)
def test_each_file_is_valid_shacl_that_runs_alone(file, turtle):
    conforms, _, text = pyshacl.validate(str(turtle(":x :y :z .")), shacl_graph=str(file), meta_shacl=True)
    assert conforms, text


def test_odd_terms_in_every_position_give_findings_and_no_crash(graph_of):
    properties = (
        "broader narrower related exactMatch broadMatch prefLabel altLabel notation inScheme topConceptOf"
    )
    statements = [f'_:a skos:{name} _:a, _:b, "text", 5, <<( :a :b :c )>> .' for name in properties.split()]
    checks = {
        finding.check for finding in find_faults(graph_of("_:a a skos:Concept ." + " ".join(statements)))
    }
    assert {"hierarchy-cycle", "malformed-label", "undefined-concept"} <= checks


def test_no_shape_has_a_sequence_path_inside_exists_which_oxigraph_answers_by_a_scan_each_time():
    def joins(part, inside):
        if isinstance(part, CompValue):
            inside = inside or part.name in ("Builtin_EXISTS", "Builtin_NOTEXISTS")
            if inside and part.name == "PathAlternative" and len(part.part) == 1:
                yield from (steps.part for steps in part.part if len(steps.part) > 1)
            part = list(part.values())
        for each in part if isinstance(part, list | ParseResults) else ():
            yield from joins(each, inside)

    assert list(joins(parseQuery("ASK { FILTER NOT EXISTS { ?concept <a:>/<b:> [] } }"), False))
    slow = [name for name, rule in packaged_rules().items() if list(joins(parseQuery(rule.select), False))]
    assert not slow
