import json
import random
import re
from collections import Counter
from dataclasses import replace

import pytest

import kgtool
from kgtool.errors import KgtoolError
from kgtool.formats.records.record import SYNTHETIC_BASE
from kgtool.graphs.records import open_records
from kgtool.store.folder import StoreFolder
from kgtool.subjects import Record
from kgtool.subjects.llm.knowledge import examples_from, read_knowledge
from kgtool.subjects.llm.synthesis import briefs_for

NATURE = """
:oak a skos:Concept ; skos:prefLabel "Oak"@en, "Eiche"@de ; skos:altLabel "Quercus"@en ;
    skos:related :ash, :cask ; skos:broader :tree ; skos:definition "Bears\\nacorns."@en .
:ash a skos:Concept ; skos:prefLabel "Ash"@en ; skos:broader :tree .
:elm a skos:Concept ; skos:prefLabel "Elm"@en ; skos:broader :tree .
:tree a skos:Concept ; skos:prefLabel "Trees"@en .
:cask a skos:Concept ; skos:prefLabel "Casks; barrels"@en .
:goods a skos:Collection ; skos:prefLabel "Goods"@en ; skos:member :cask .
"""


@pytest.fixture
def nature(turtle):
    return read_knowledge(turtle(NATURE))


@pytest.fixture
def writer(scripted):
    """Writes about the first heading, and marks down whatever is about sailing."""

    def reply(prompt):
        if prompt.startswith("Grade"):
            return {"coherence": 5, "relevance": 4 if "Segeln" in prompt else 5}
        first = re.search(r"\n1\. (.*)", prompt)[1]
        return {
            "headings": [1, 99, 1],
            "title": f"Zauberwort {len(scripted.asked)} {first}",
            "abstract": prompt[-60:],
        }

    scripted.generated = reply
    return scripted


def stored(name):
    with open_records(name, StoreFolder(None)) as opened:
        return list(opened.records)


def test_a_subject_is_described_by_its_class_synonyms_related_terms_and_definition(nature):
    described = {nature.heading(n): nature.description(n) for n in range(5)}
    assert (
        described["Oak"]
        == "Class: Trees\nAlso: Eiche; Quercus\nRelated: Ash; Casks, barrels\nDefinition: Bears acorns."
    )
    assert described["Casks, barrels"] == "Class: Goods\nRelated: Oak" and not described["Trees"]


def test_subject_sets_grow_within_their_class_in_the_mix_of_the_corpus(nature):
    kinds = [("de", "Book")] * 6 + [("en", "Thesis")] * 2
    examples = examples_from([Record("t", "", *kind, ("Oak",)) for kind in kinds], nature.vocabulary)
    briefs = list(briefs_for(examples, nature, 200, rare=False, chance=random.Random(0)))
    assert {tuple(map(nature.heading, each.subjects)) for each in briefs} == {("Oak", "Ash", "Elm")}
    mix = Counter((each.record.language, each.record.type) for each in briefs)
    assert set(mix) == set(kinds) and mix["de", "Book"] == pytest.approx(150, abs=20)
    rare = briefs_for(examples, nature, 4, rare=True, chance=random.Random(0))
    assert {nature.heading(each.subjects[0]) for each in rare} == {"Ash", "Elm", "Trees", "Casks, barrels"}


def test_only_records_with_full_marks_are_kept_and_they_are_marked(library, writer):
    done = kgtool.subjects.synthesize(library.corpus, vocab=library.vocab, name="made-up", count=40)
    records = stored("made-up")
    assert 0 < done.kept == done.full_marks == len(records) < done.written
    assert all(each.is_synthetic and len(each.subjects) == 1 for each in records)
    assert library.iri("Segeln") not in {each.subjects[0] for each in records}
    assert len(kgtool.query("SELECT ?record { ?record a kg:SyntheticRecord }").rows) == done.kept
    assert not any("Handbuch" in prompt for prompt in writer.asked)


def test_a_stopped_synthesis_asks_only_for_what_is_missing(library, writer):
    def stop_at_grading(prompt, reply=writer.generated):
        if prompt.startswith("Grade"):
            writer.generated = reply
            raise KeyboardInterrupt
        return reply(prompt)

    writer.generated = stop_at_grading
    with pytest.raises(KeyboardInterrupt):
        kgtool.subjects.synthesize(library.corpus, vocab=library.vocab, name="made-up", count=9, seed=1)
    writer.asked.clear()
    kgtool.subjects.synthesize(library.corpus, vocab=library.vocab, name="made-up", count=9, seed=1)
    assert {prompt[:5] for prompt in writer.asked} == {"Grade"}


@pytest.mark.parametrize(
    "reply", ['{"title": "cut', "[]", {"headings": ["1"], "title": "a", "abstract": "b"}]
)
def test_replies_of_another_form_store_nothing(library, scripted, store, reply):
    scripted.provenance["revision"], scripted.generated = repr(reply), lambda _: reply
    with pytest.raises(KgtoolError, match="wrote 0 of 3"):
        kgtool.subjects.synthesize(library.corpus, vocab=library.vocab, name="made-up", count=3)
    assert not StoreFolder(store).catalogue().entries


def test_synthetic_records_are_never_gold_even_from_a_file(library, writer, cli, tmp_path):
    kgtool.subjects.synthesize(library.corpus, vocab=library.vocab, name="made-up", count=5)
    rows = [
        {"id": each.identifier, "title": each.title, "subjects": each.subjects} for each in stored("made-up")
    ]
    mixed = library.write_lines(tmp_path / "mixed.jsonl", [*rows, *library.made_up_records(3, seed=5)])
    kgtool.subjects.suggest(mixed, model=library.model, run="trial")
    assert "never be gold" in cli("evaluate", "trial", "--gold", "made-up", status=2).output
    assert json.loads(cli("evaluate", "trial", "--gold", mixed, "--format", "json").stdout)["records"] == 3


def test_training_learns_an_unseen_subject_from_synthetic_records_and_holds_none_out(library, writer, cli):
    kgtool.subjects.synthesize(library.corpus, vocab=library.vocab, name="made-up", count=40, rare=True)
    made_up = stored("made-up")
    assert {each.subjects for each in made_up} == {
        (library.iri("Glasharmonika"),),
        (library.iri("Leuchtturm"),),
    }
    options = "--vocab", library.vocab, "--synthetic", "made-up", "--profile", "fast", "--format", "json"
    training = json.loads(cli("subjects", "train", library.corpus, *options, "--model", "more").stdout)
    assert training["records"] == library.training.records + len(made_up)
    for figure in ("trained_subjects", "held_out"):
        assert training[figure] == getattr(library.training, figure)
    (result,) = kgtool.subjects.open_model("more").model.suggest([Record("Zauberwort")], limit=2)
    assert {each.label for each in result.suggestions} == {"Glasharmonika", "Leuchtturm"}
    assert all("(synthetic) Zauberwort" in each.evidence for each in result.suggestions)


def test_synthetic_records_do_not_flatter_the_held_out_figures(library):
    chance, names = random.Random(0), ["Optik", "Segeln", "Imkerei", "Weinbau", "Astronomie", "Kryptologie"]
    real = [Record(f"volume x{n}y", subjects=(chance.choice(names),)) for n in range(300)]
    copies = [replace(each, identifier=f"{SYNTHETIC_BASE}{n}") for n, each in enumerate(real * 2)]
    training = kgtool.subjects.train(real, vocab=library.vocab, model="m", synthetic=copies, profile="fast")
    assert training.ndcg_at_5 < 0.75
