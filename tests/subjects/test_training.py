import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import kgtool
from kgtool import KgtoolError, ModelError
from kgtool.subjects import Record, model_fit, open_model, suggest, train
from tests.model_fixtures import SMALL_ENCODER


def suggestions(model, title, **options):
    return open_model(model, **options).model.suggest([Record(title=title)])[0].suggestions


def test_a_model_learns_words_that_are_no_labels(library):
    best = suggestions(library.model, "The swarm leaves the hive")[0]
    assert best.label == "Imkerei"
    assert "Given to the similar record" in best.evidence
    assert library.training.ndcg_at_5 > 0.9


def test_a_subject_without_training_records_is_found_by_any_of_its_names(library):
    found = {
        each.label: each.evidence for each in suggestions(library.model, "Alte Leuchtfeuer an der Küste")
    }
    assert found["Leuchtturm"] == 'The title has "Leuchtfeuer".'


def test_a_name_is_found_inside_a_compound(library):
    assert "Glasharmonika" in [each.label for each in suggestions(library.model, "Glasharmonikaspieler")]


def test_every_suggestion_says_why_and_scores_descend(library):
    for result in suggest(library.new, model=library.model).results():
        scores = [each.score for each in result.suggestions]
        assert scores == sorted(scores, reverse=True)
        assert all(each.evidence and 0 <= each.score <= 1 for each in result.suggestions)


def test_leaving_out_the_evidence_changes_nothing_else(library):
    model, records = open_model(library.model).model, [Record(title="honey hive")]
    (explained,), (bare,) = model.suggest(records), model.suggest(records, explain=False)
    assert bare.suggestions == [each._replace(evidence="") for each in explained.suggestions]


def test_a_deprecated_concept_is_never_suggested_though_records_have_it(library):
    assert library.iri("Alchemie") in library.corpus.read_text()
    assert "Alchemie" not in [each.label for each in suggestions(library.model, "Alchemie elixir Tinktur")]


def test_a_later_vocabulary_takes_its_deprecated_concepts_out_of_a_model(library, tmp_path):
    later = library.write_vocabulary(tmp_path / "later.ttl", deprecated=["Imkerei"])
    assert "Imkerei" not in [each.label for each in suggestions(library.model, "honey hive", vocab=later)]


def test_a_model_follows_its_stored_vocabularys_deprecations(library, tmp_path):
    vocab = library.write_vocabulary(tmp_path / "merged.ttl", deprecated=["Alchemie"])
    old, new = library.iri("Alchemie"), library.iri("Leuchtturm")
    with vocab.open("a") as file:
        file.write(f"<{old}> <http://purl.org/dc/terms/isReplacedBy> <{new}> .")
    kgtool.load(vocab, name="ours")
    train(library.corpus, vocab="ours", model="m", profile="fast", block="Segeln")
    assert suggestions("m", "elixir Tinktur Athanor")[0].label == "Leuchtturm"
    assert "Segeln" not in [each.label for each in suggestions("m", "regatta keel Segeln")]
    assert suggestions("m", "honey hive")[0].label == "Imkerei"
    kgtool.load(library.write_vocabulary(vocab, deprecated=["Imkerei"]), name="ours", replace=True)
    assert "Imkerei" not in [each.label for each in suggestions("m", "honey hive")]


def test_subjects_are_blocked_by_iri_label_or_file_and_a_typing_mistake_is_refused(library, tmp_path):
    (tmp_path / "never.txt").write_text(f"# ours\n<{library.iri('Optik')}>\tOptik\n")
    block = [library.iri("Segeln"), "imkerei", tmp_path / "never.txt"]
    results = suggest(library.new, model=library.model, block=block).results()
    labels = {each.label for result in results for each in result.suggestions}
    assert "Weinbau" in labels
    assert not labels & {"Segeln", "Imkerei", "Optik"}
    with pytest.raises(KgtoolError, match="Cannot block 'Imkrei'"):
        suggest(library.new, model=library.model, block="Imkrei")


def test_accepted_subjects_join_the_next_training_and_the_records_own_do_not(library, caplog):
    record = Record(title="Leuchtturm am Wattenmeer", subjects=(library.iri("Glasharmonika"),))
    suggest([record], model=library.model, run="coast")
    number = next(row.number for row in kgtool.review.list_proposals("coast") if row.object == "Leuchtturm")
    kgtool.review.accept("coast", [number])
    assert train(library.corpus, vocab=library.vocab, model="m", profile="fast").reviewed == 1
    assert "learnt too, unless you give --no-reviewed: 1 of records" in caplog.text
    found = {each.label: each.evidence for each in suggestions("m", "Wattenmeer")}
    assert "Leuchtturm am Wattenmeer" in found["Leuchtturm"]
    assert "Glasharmonika" not in found
    assert train(library.corpus, vocab=library.vocab, model="m", profile="fast", reviewed=False).reviewed == 0


def test_the_review_of_another_vocabularys_subjects_changes_nothing(library, tmp_path):
    first = json.loads(library.corpus.read_text().partition("\n")[0])
    foreign = first | {"results": [{"uri": "urn:other:1", "label": "Imkerei", "score": 1}]}
    kgtool.subjects.import_results(library.write_lines(tmp_path / "other.jsonl", [foreign]), run="other")
    kgtool.review.accept("other", [1])
    assert train(library.corpus, vocab=library.vocab, model="m", profile="fast").reviewed == 0
    assert open_model("m").provenance["revision"] == open_model(library.model).provenance["revision"]


def test_the_same_corpus_gives_the_same_model_in_safe_formats(library, tmp_path):
    train(library.corpus, vocab=library.vocab, model=str(tmp_path / "again"), profile="fast")
    assert (
        open_model(str(tmp_path / "again")).provenance["revision"]
        == open_model(library.model).provenance["revision"]
    )
    assert {path.suffix for path in Path(library.model).iterdir()} == {".json", ".safetensors"}


def test_a_model_without_titles_holds_no_text_of_its_records_and_scores_the_same(library, cli, tmp_path):
    untitled = str(tmp_path / "bare")
    options = "--vocab", library.vocab, "--profile", "fast", "--no-titles"
    cli("subjects", "train", library.corpus, "--model", untitled, *options)

    def holds(folder, word):
        return any(word in path.read_bytes() for path in Path(folder).iterdir())

    assert holds(library.model, b"spinnaker") and not holds(untitled, b"spinnaker")
    whole, bare = (suggestions(model, "regatta keel") for model in (library.model, untitled))
    assert [each[:3] for each in bare] == [each[:3] for each in whole]
    assert bare[0].evidence.endswith("of the most similar records.")


def test_a_corpus_beyond_the_sample_is_streamed_and_learnt_whole(library, monkeypatch):
    monkeypatch.setattr(model_fit, "_SAMPLE", 90)
    assert (
        train(library.corpus, vocab=library.vocab, model="m", profile="fast").records
        == library.training.records
    )
    assert suggestions("m", "magma crater")[0].label == "Vulkanismus"


def test_editions_are_held_out_together():
    titles = [f"Book {number % 40}" if number < 40 else f"BOOK  {number % 40}." for number in range(200)]
    keys = np.sort([model_fit.title_key(Record(title=title)) for title in titles])
    folds = [set(keys[fold.start : fold.stop]) for fold in model_fit._folds(keys, len(keys))]
    assert len(folds) > 1
    assert sum(map(len, folds)) == len(set(keys)) == 40


@pytest.mark.parametrize("count", [1, 2, 7])
def test_a_handful_of_records_is_enough_to_train(library, count):
    records = [Record(title=f"honey {n}", subjects=("Imkerei",)) for n in range(count)]
    assert train(records, vocab=library.vocab, model="m", profile="fast").records == count
    assert suggestions("m", "honey")[0].label == "Imkerei"


def test_a_corpus_of_another_vocabulary_is_refused_with_an_example(library, store):
    with pytest.raises(KgtoolError, match="none of theirs, such as urn:x:1"):
        train([Record(title="a", subjects=("urn:x:1",))], vocab=library.vocab, model="m", profile="fast")
    assert not store.exists()


def test_a_changed_model_is_refused(library, tmp_path):
    copy = Path(shutil.copytree(library.model, tmp_path / "copy"))
    (copy / "structure.json").write_text("{}")
    with pytest.raises(ModelError, match="damaged"):
        open_model(str(copy))


def test_the_best_profile_knows_words_that_no_training_record_has(library):
    train(library.corpus, vocab=library.vocab, model="best", encoder=SMALL_ENCODER)
    assert suggestions("best", "The swarm leaves the hive")[0].label == "Imkerei"
    assert suggestions("best", "wine")[0].label == "Weinbau"
    assert suggestions(library.model, "wine")[:1] != suggestions("best", "wine")[:1]


def test_without_training_labels_are_matched_by_their_words_and_their_meaning(tmp_path):
    (tmp_path / "terms.txt").write_text("Beekeeping\nVolcanoes\nCryptography\nSailing\n")
    records = [Record(title="Honey from the hive"), Record(title="A history of sailing")]
    honey, sailing = suggest(records, vocab=tmp_path / "terms.txt", encoder=SMALL_ENCODER).results()
    assert honey.suggestions[0].label == "Beekeeping"
    assert sailing.suggestions[0][1::2] == ("Sailing", 'The title has "sailing".')


def test_finnish_titles_alone_train_a_useful_model(shared_data, tmp_path):
    lines = (shared_data / "annif-formats/documents.jsonl").read_text().splitlines()
    (tmp_path / "train.jsonl").write_text("\n".join(lines[::12][:500]))
    (tmp_path / "test.jsonl").write_text("\n".join(lines[5::24]))
    vocab = shared_data / "annif-formats/subjects.csv"
    train(tmp_path / "train.jsonl", vocab=vocab, model="fi", profile="fast")
    assert kgtool.show("fi").entry.provenance["stemmers"] == "fi"
    suggest(tmp_path / "test.jsonl", model="fi", run="fi-run")
    assert json.loads(lines[0]).keys() == {"text", "subjects"}
    assert kgtool.evaluate("fi-run", gold=tmp_path / "test.jsonl")[0].ndcg_at_5 > 0.4
