import json
import shutil

import pytest

import kgtool
from kgtool.errors import KgtoolError, ModelError
from kgtool.formats.table_writer import write_table
from kgtool.models.model_files import find_folder
from kgtool.relations.examples import choose_examples, read_material
from kgtool.relations.probe import packaged_pairs
from kgtool.relations.sampling import question_of, reverse, term_keys
from kgtool.relations.strategies import open_classifier
from kgtool.store.folder import StoreFolder
from kgtool.terms import Pair, Relation
from tests.model_fixtures import SMALL_ENCODER

LEARNT, UNSEEN = packaged_pairs()[:240], packaged_pairs()[240:300]


def pair_list(path, pairs):
    rows = [(pair.subject, pair.object, str(pair.relation or "")) for pair in pairs]
    write_table(path, ["subject", "object", "relation"], rows)
    return path


def examples_from(sources, exclude=(), hard_share=0.5):
    material = read_material(sources, None, StoreFolder(None), 0)
    examples = choose_examples(material, term_keys(exclude), hard_share=hard_share, seed=0)
    return [each.pair for each in examples if not each.packaged], [each.pair for each in examples]


def relation_in(pairs, first, second):
    both = (each for pair in pairs for each in (pair, reverse(pair)))
    return next((pair.relation for pair in both if (pair.subject, pair.object) == (first, second)), None)


@pytest.fixture(scope="module")
def trained(tmp_path_factory, small_model):
    """The folder of a model with a probe, and the report of its training."""
    folder = tmp_path_factory.mktemp("trained") / "topics"
    report = kgtool.relations.train(
        [LEARNT], model=str(folder), llm=small_model, encoder=SMALL_ENCODER, probe_pairs=60
    )
    return folder, report


@pytest.fixture(scope="module")
def classifier(trained):
    return open_classifier(model=str(trained[0]))


def test_the_reported_quality_foretells_that_on_new_pairs(trained, classifier):
    report, verdicts = trained[1], classifier.classify(UNSEEN)
    right = (
        sum(verdict.relation == pair.relation for verdict, pair in zip(verdicts, UNSEEN, strict=True)) / 60
    )
    assert report.pairs == 240 and 60 <= report.probe_pairs < 80
    assert right > 0.6 and report.macro_f1 == pytest.approx(right, abs=0.15)
    assert sum(verdict.score for verdict in verdicts) / 60 == pytest.approx(right, abs=0.15)


def test_the_first_stage_decides_some_pairs_and_the_probe_the_others(classifier):
    chances, readings = classifier.cascade.decide(
        UNSEEN, classifier.parts.features(UNSEEN), classifier.parts.read
    )
    assert 0 < sum(readings == 0) < len(UNSEEN)
    assert all(chances[readings == 0].max(axis=1) > 0.95)


def test_swapping_the_terms_gives_exactly_the_inverse(classifier):
    inverses = classifier.classify([reverse(pair) for pair in UNSEEN])
    assert [(each.relation.inverse, each.score) for each in inverses] == [
        (each.relation, each.score) for each in classifier.classify(UNSEEN)
    ]


def test_an_answer_depends_neither_on_other_pairs_nor_on_the_cache(
    trained, classifier, tmp_path, monkeypatch
):
    together = classifier.classify(UNSEEN)[:12]
    monkeypatch.setenv("KGTOOL_CACHE", str(tmp_path / "empty"))
    fresh = open_classifier(model=str(trained[0]))
    alone = [fresh.classify([pair])[0] for pair in UNSEEN[:12]]
    assert [each.relation for each in alone] == [each.relation for each in together]
    assert [each.score for each in alone] == pytest.approx([each.score for each in together], abs=1e-4)


def test_states_that_are_kept_spare_loading_the_language_model(trained, classifier, caplog):
    verdicts = classifier.classify(UNSEEN)
    caplog.set_level("INFO", "kgtool")
    caplog.clear()
    assert open_classifier(model=str(trained[0])).classify(UNSEEN) == verdicts
    assert "Loading" not in caplog.text


def test_a_run_names_the_trained_model_its_language_model_and_its_encoder(trained, small_model):
    provenance = kgtool.relations.classify(UNSEEN[:2], model=str(trained[0])).run.provenance
    assert (provenance["trained_model"], provenance["model"]) == ("topics", small_model)
    assert provenance["encoder"] == SMALL_ENCODER and len(provenance["trained_model_digest"]) == 64


def test_a_model_follows_its_weights_to_another_folder_but_takes_no_others(trained, classifier, small_model):
    llm, encoder = (str(find_folder(spec)[0]) for spec in (small_model, SMALL_ENCODER))
    moved = open_classifier(model=str(trained[0]), llm=llm, encoder=encoder)
    assert moved.classify(UNSEEN[:1])[0].score == pytest.approx(
        classifier.classify(UNSEEN[:1])[0].score, abs=1e-4
    )
    with pytest.raises(ModelError, match="needs the weights"):
        open_classifier(model=str(trained[0]), llm="HuggingFaceTB/SmolLM2-1.7B-Instruct")
    with pytest.raises(ModelError, match="other vectors"):
        open_classifier(model=str(trained[0]), encoder="sentence-transformers/all-mpnet-base-v2")
    with pytest.raises(ModelError, match="not both"):
        open_classifier(model=str(trained[0]), strategy="probe")


def test_a_server_is_refused_even_if_a_models_manifest_names_it(trained, tmp_path):
    manifest = shutil.copytree(trained[0], tmp_path / "copy") / "kgtool-model.json"
    content = json.loads(manifest.read_text())
    content["provenance"]["model"] = "http://"
    del content["checksum"]
    manifest.write_text(json.dumps(content))
    with pytest.raises(ModelError, match="local LLM"):
        open_classifier(model=str(manifest.parent))


def test_training_without_a_language_model_is_repeatable_from_a_file_or_the_store(cli, tmp_path):
    pairs = pair_list(tmp_path / "pairs.csv", LEARNT)
    kgtool.load(pairs, name="listed")
    reports = {}
    for source, name, form in ((pairs, "one", "json"), ("listed", "two", "table")):
        options = ["--model", name, "--probe-pairs", 0, "--encoder", SMALL_ENCODER, "--format", form]
        reports[form] = cli("relations", "train", source, *options).stdout
    assert json.loads(reports["json"])["screened"] == 1 and "without_llm" in reports["table"]
    one, two = (
        kgtool.relations.classify(UNSEEN[:2], model=name, run=f"by-{name}") for name in ("one", "two")
    )
    assert one.run.provenance["trained_model_digest"] == two.run.provenance["trained_model_digest"]


def test_a_vocabulary_gives_hard_negatives_unless_told_otherwise(sky):
    sampler = read_material(["sky"], None, StoreFolder(None), 0).vocabularies[0]
    siblings = {question_of(pair) for pair in sampler.draw_near(9999)}

    def near(hard_share):
        return sum(question_of(pair) in siblings for pair in examples_from(["sky"], hard_share=hard_share)[0])

    assert near(0) < near(0.5) < near(1)


def test_no_excluded_term_is_learnt_from_whatever_its_source(sky):
    own, everything = examples_from(["sky", LEARNT[:5]])
    assert len(everything) > len(own), "so small a source is topped up with packaged pairs"
    excluded = [Pair(pair.subject.upper(), pair.object) for pair in [*own[::4], *everything[::9], LEARNT[0]]]
    assert not term_keys(excluded) & term_keys(examples_from(["sky", LEARNT[:5]], excluded)[1])


def test_review_decisions_are_learnt_from(turtle, pair_run):
    body = ':a skos:prefLabel "Saws"@en ; skos:broader :b . :b skos:prefLabel "Tools"@en .'
    kgtool.load(turtle(body), name="tools")
    rows = [
        ("Saws", "Jigsaws", "broader"),
        ("Tools", "Implements", "same-as"),
        ("Saws", "Timber", "other"),
        ("Sawdust", "Saws", "narrower"),
        ("Saws", "Tools", "broader"),
        ("Tools", "Planes", "other"),
        ("Tools", "Undecided", "broader"),
    ]
    pair_run([(*row, 0.9) for row in rows], vocab="tools")
    kgtool.review.accept("run", [1, 2, 3])
    kgtool.review.reject("run", [4, 5, 6])
    decided = read_material(["tools"], None, StoreFolder(None), 0).decided
    assert [relation_in(decided, first, second) for first, second, _ in rows] == [
        *("broader", "same-as", "other"),
        *("other", "narrower", None),
        None,
    ]


def test_a_pair_that_is_given_two_relations_is_left_out():
    agreed, disputed = Pair("Fish", "Cod", Relation.BROADER), Pair("Boats", "Ships", Relation.BROADER)
    own, _ = examples_from([[agreed, reverse(agreed), disputed, Pair("ships", "boats", Relation.SAME_AS)]])
    assert own == [Pair("cod", "fish", Relation.NARROWER)]


def test_a_source_with_nothing_to_learn_is_refused_and_leaves_no_model(turtle, tmp_path, store):
    labelled = pair_list(tmp_path / "labelled.csv", LEARNT[:9])
    for source, exclude, cause in [
        (pair_list(tmp_path / "bare.csv", [Pair("a", "b")]), [], "has a relation"),
        (turtle(':a skos:prefLabel "A"@en .'), [], "no broader links"),
        (labelled, [labelled], "No pair is left"),
    ]:
        with pytest.raises(KgtoolError, match=cause):
            kgtool.relations.train(source, model="nothing", exclude=exclude)
    assert not store.exists()
