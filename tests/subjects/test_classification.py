"""Class numbers in, through training and evaluation, and out to their own MARC fields."""

import csv
import json
from dataclasses import replace

import pytest
from click.testing import CliRunner
from lxml import html

import kgtool
from kgtool import KgtoolError, review
from kgtool.cli import main
from kgtool.formats.records.class_numbers import Classification, class_field
from kgtool.formats.records.reader import RecordReader, read_marc
from kgtool.formats.records.results import Result, Suggestion
from kgtool.graphs.records import open_records, records_source
from kgtool.store.folder import StoreFolder
from kgtool.store.runs import Job
from kgtool.subjects import Record
from kgtool.subjects.headings import Headings
from kgtool.subjects.runs import record_results
from kgtool.subjects.vocabulary import HeadingFacts, read_vocabulary
from tests.subjects.test_repository_input import OAI, marc
from tests.web.conftest import running

CLASSES = {"590": "Animals", "595": "Arthropods", "595.7": "Insects", "598": "Birds", "620": "Engineering"}
PARENTS = {"595": "590", "595.7": "595", "598": "590"}
BOOKS = {"595.7/99": "bees wasps", "598": "owls finches", "620": "girders bolts"}


def collection(path, records):
    path.write_text(f"<collection>{''.join(records)}</collection>")
    return path


@pytest.fixture(scope="module")
def dewey(tmp_path_factory):
    """The arguments that train a model, which is there."""
    folder = tmp_path_factory.mktemp("dewey")
    classes = (
        marc("w", n, f"153$a{n}{'$e' + PARENTS[n] if n in PARENTS else ''}$j{name}")
        for n, name in CLASSES.items()
    )
    books = (
        marc("a", f"{n}-{copy}", f"082$a{n}", "084$a620$2other", f"245$a{words} {copy}", "653$aEngineering")
        for n, words in BOOKS.items()
        for copy in range(12)
    )
    arguments = {
        "corpus": collection(folder / "books.xml", books),
        "vocab": collection(folder / "classes.xml", classes),
        "model": str(folder / "model"),
        "profile": "fast",
    }
    assert kgtool.subjects.train(**arguments, classification="ddc", store=folder / "s").trained_subjects == 3
    return arguments


def test_class_numbers_are_read_with_their_classification(tmp_path):
    fields = ["082$a595.7/99", "083$z2$a43", "083$a638", "084$aWQ 1000$2rvk", "245$aBees"]
    collection(tmp_path / "a.xml", [marc("a", 1, *fields)])
    (tmp_path / "b.csv").write_text(
        "title,dc.subject.ddc,notation,dc.subject\nBees,595 Insects,A 1;B 2,Wax\n"
    )
    (tmp_path / "c.xml").write_text(OAI.replace("Hives", "ddc:590"))
    assert [(each.class_numbers, each.subjects) for each in RecordReader([tmp_path])] == [
        (("(ddc)595.799", "(ddc)638", "(rvk)WQ 1000"), ()),
        (("(ddc)595", "A 1", "B 2"), ("Wax",)),
        (("(ddc)590",), ("Wax",)),
    ]


def test_a_longer_number_belongs_to_the_nearest_class_above():
    dewey = Classification("ddc", {each: each for each in ("004", "590", "595.7")})
    found = map(dewey.find, ["595.799", "598.2", "4,6", "621"])
    assert list(found) == ["595.7", "590", "004", None]
    assert [class_field(code, "1").tag for code in ("udc", "ddc", "rvk")] == ["080", "082", "084"]


def test_an_unknown_vocabulary_takes_no_numbers_of_a_named_classification(dewey, tmp_path):
    books = collection(tmp_path / "a.xml", [marc("a", 1, "082$a598", "245$aOwls")])
    with pytest.raises(KgtoolError, match="--classification"):
        kgtool.subjects.train(**dewey | {"corpus": books, "model": "other"})


def test_a_thesaurus_with_notations_keeps_the_keywords_beside_other_numbers(dewey):
    vocabulary = read_vocabulary(dewey["vocab"])
    other, own = (Record(subjects=("Birds",), class_numbers=(number,)) for number in ("QL 5", "620"))
    assert vocabulary.classified(other) == other
    assert vocabulary.classified(own).subjects == (vocabulary.classification.find("620"),)


def test_notations_reach_every_output_and_their_marc_field(dewey, tmp_path):
    records = [marc("a", 1, "245$abees wasps"), marc("a", 2, "082$a598", "245$aowls finches")]
    new = collection(tmp_path / "new.xml", records)
    kgtool.subjects.suggest(new, model=dewey["model"], limit=1, run="r", output=tmp_path / "a.jsonl")
    assert json.loads((tmp_path / "a.jsonl").read_text().split("\n")[0])["results"][0]["notation"] == "595.7"
    kgtool.subjects.import_results(tmp_path / "a.jsonl", records=new, run="again")
    kgtool.subjects.export("again", tmp_path / "a.csv")
    rows = csv.DictReader((tmp_path / "a.csv").read_text("utf-8-sig").splitlines())
    assert [row["notation"] for row in rows] == ["595.7", "598"]
    listed = review.list_proposals("r", order="input")
    assert [(each.notation, each.notes) for each in listed] == [("595.7", []), ("598", ["already stated"])]
    header = CliRunner().invoke(main, ["review", "list", "r"]).output.split()
    assert header[2:5] == ["record", "relation", "subject"] and "notation" in header
    review.accept("r", everything=True, who="me")
    assert kgtool.subjects.export("r", tmp_path / "copy.xml", marc=new) == 1
    first, second = read_marc(tmp_path / "copy.xml")
    assert [each.tag for each in first.fields] == ["082", "245", "883"]
    assert (first.fields[0].indicators, first.fields[0].all("a")) == ("04", ["595.7"])
    assert [each.tag for each in second.fields] == ["082", "245"]


def test_a_card_has_the_suggested_class_number_and_the_records_own(dewey, tmp_path):
    new = collection(tmp_path / "new.xml", [marc("a", 1, "082$a598.2", "245$abees wasps")])
    kgtool.subjects.suggest(new, model=dewey["model"], limit=1, run="r")
    with running() as client:
        card = html.fromstring(client.get("/parts/runs/r/proposals/1").text)
    assert card.xpath("//h2//b/text()") == ["595.7 Insects"]
    assert card.xpath("//*[@class='record']//*[@class='tag']/text()") == ["(ddc)598.2"]


def test_a_sheet_has_the_class_number_and_is_in_the_runs_language(tmp_path):
    (tmp_path / "v.ttl").write_text(
        """@prefix : <http://www.w3.org/2004/02/skos/core#> .
        <urn:x:7> a :Concept; :prefLabel "Urheilu"@fi, "Sports"@en .
        <urn:x:79> a :Concept; :prefLabel "Palloilu"@fi, "Ball games"@en; :broader <urn:x:7>;
            :scopeNote "Pallopelit"@fi, "Bollsport"@sv ."""
    )
    kgtool.load(tmp_path / "v.ttl", name="v")
    folder, result = (
        StoreFolder(None),
        Result(Record("Jalkapallo"), [Suggestion("urn:x:79", "Palloilu", 0.9)], {"urn:x:79": "79"}),
    )
    with open_records([result.record], folder, name="books") as given:
        results = [replace(result, record=next(iter(given.records)))]
        source = records_source(given, folder)
    job = Job(task="subjects", target=source.entry.name, inputs={}, parameters={})
    headings = Headings(read_vocabulary("v").subjects, HeadingFacts())
    record_results(folder, job, lambda _: results, "r", source, headings, "fi")
    review.sheet("r", tmp_path / "s.csv")
    [row] = csv.DictReader((tmp_path / "s.csv").read_text("utf-8-sig").splitlines())
    assert (row["notation"], row["path"], row["definition"]) == ("79", "Urheilu > Palloilu", "Pallopelit")


def test_a_near_class_gets_credit_by_the_hierarchy(dewey, tmp_path):
    gold = collection(tmp_path / "gold.xml", [marc("a", 1, "082$a598.2", "245$abees wasps", "653$aWax")])
    kgtool.subjects.suggest(gold, model=dewey["model"], limit=1, run="r")
    (evaluation,) = kgtool.evaluate(["r"], gold=gold)
    # Insects, Arthropods and Animals, against Birds and Animals.
    first = evaluation.by_hierarchy[0]
    assert (evaluation.at_k[0].precision, first.precision, first.recall) == (0, pytest.approx(1 / 3), 1 / 2)
