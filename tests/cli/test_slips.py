"""What people do off the tutorials' path: a second batch, a changed mind, a typo, a swapped argument."""

import json
import shutil

import pytest

import kgtool
from kgtool import review
from kgtool.packaged import packaged_path


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def inbox(tmp_path):
    (tmp_path / "inbox").mkdir()
    (tmp_path / "inbox/a.txt").write_text("Am Leuchtturm we used SPSS 22 for the analysis.")
    return tmp_path / "inbox"


def test_a_folder_is_read_again_though_its_stored_copy_has_its_name(cli, library, inbox):
    cli("subjects", "suggest", "inbox", "--model", library.model, "--run", "may")
    review.accept("may", [1])
    (inbox / "b.txt").write_text("Die Glasharmonika")
    again = cli("subjects", "suggest", "inbox", "--model", library.model, "--run", "june")
    assert "for 2 records" in again.stdout and "--as inbox --replace" in again.stderr

    shutil.rmtree(inbox)
    assert "for 1 record" in cli("subjects", "suggest", "inbox", "--model", library.model).stdout


def test_decisions_about_records_carry_over_to_a_grown_batch(cli, library, tmp_path):
    (tmp_path / "new").mkdir()
    first, second = library.made_up_records(2, seed=3)
    library.write_lines(tmp_path / "new/a.jsonl", [first])
    cli("subjects", "suggest", "new", "--model", library.model, "--run", "may")
    review.accept("may", [1])
    library.write_lines(tmp_path / "new/b.jsonl", [second])
    cli("load", "new", "--as", "new", "--replace")
    cli("subjects", "suggest", "new", "--model", library.model, "--run", "june")
    assert len(review.list_proposals("june", status="accepted")) == 1


def test_a_folder_is_read_again_though_a_run_has_its_name(cli, inbox):
    cli("mentions", "extract", "inbox", "--run", "inbox")
    (inbox / "b.txt").write_text("The images were analysed using ImageJ.")
    assert "from 2 documents" in cli("mentions", "extract", "inbox", "--run", "later").stdout
    assert "analysed using «ImageJ»" in cli("review", "list", "later").stdout


def test_a_source_from_other_files_goes_before_a_folder_of_its_name(cli, library, inbox):
    kgtool.load(library.new, name="inbox")
    result = cli("subjects", "suggest", "inbox", "--model", library.model, "--limit", 1)
    assert "for 60 records" in result.stdout and "./inbox" in result.stderr


def test_review_names_an_untitled_record_by_its_text_and_a_subject_by_its_label(library, tmp_path):
    records = library.write_lines(tmp_path / "new.jsonl", [{"text": "Ein Leuchtturm am Meer"}])
    kgtool.subjects.suggest(records, model=library.model, run="run")
    first = review.list_proposals("run")[0]
    review.accept("run", [first.number])
    assert review.log()[0].statement == f"Ein Leuchtturm am Meer has subject {first.object}"
    assert first.subject == "Ein Leuchtturm am Meer" and "://" not in first.object


def test_the_log_shows_a_changed_mind_and_can_be_asked_about_a_run(sky, pair_run):
    pair_run([("Stars", "Pulsars", "broader", 0.9)], name="one")
    pair_run([("Stars", "Novae", "broader", 0.9)], name="two")
    review.accept("one", [1])
    review.accept("two", [1])
    review.reject("one", [1])
    review.retract("sky", "Novae", "broader", "Stars")
    assert [row.state for row in review.log()] == ["superseded", "superseded", "in force", "in force"]
    review.undo([3])
    assert [(row.number, row.state) for row in review.log("one")] == [(1, "in force"), (3, "undone"), (5, "")]


def test_a_runner_up_contradicts_nothing(sky, small_encoder):
    [placed] = kgtool.taxonomy.extend("sky", ["Comet"], encoder=small_encoder, run="run").placements
    assert placed.verdict == "synonym" and "Comets" in [each.label for each in placed.parents]
    assert "contradiction" not in {each.check for each in kgtool.check("sky", with_run="run").findings}


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("load terms.txt --as x --language german", "not a language tag"),
        ("taxonomy extend terms.txt sky", "Give the vocabulary first"),
        ("taxonomy extend terms.txt sky.ttl", "Give the vocabulary first"),
        ("mentions extract articls", "no such file or folder"),
        ("review retract sky Eclipsis broader Astronomy", "Nothing in it is called 'Eclipsis'"),
        ("review retract sky Stars broader Astronomy", "It gives 'Celestial bodies' there"),
        ("review retract sky Stars parent Astronomy", "such as broader"),
        ("export run -o run.csv", "`kgtool review sheet`"),
        ("export sky -o sky.xls", ".xlsx"),
        ("check sky -o report.xlsx", "give --format"),
        ("check", "Missing argument"),
    ],
)
def test_a_slip_is_named(cli, sky, pair_run, tmp_path, command, message):
    (tmp_path / "terms.txt").write_text("Pulsars\nNovae\n")
    shutil.copy(packaged_path("examples/sky.ttl"), tmp_path)
    pair_run([("Stars", "Pulsars", "broader", 0.9)])
    assert message in cli(*command.split(), status=2).stderr


@pytest.mark.parametrize("option", ["--language=de", "--base=https://example.org/", "--context=a.jsonld"])
def test_an_option_for_files_is_refused_for_an_endpoint(cli, silent_server, option):
    result = cli("load", f"{silent_server.address}/sparql", "--as", "x", option, status=2)
    assert "not an endpoint" in result.stderr and not silent_server.was_called()


def test_a_mistyped_folder_is_named_before_there_is_a_store(cli):
    assert "articls: there is no such file" in cli("mentions", "extract", "articls", status=2).stderr


def test_an_address_is_not_taken_for_a_missing_file(cli, silent_server):
    assert "`kgtool load`" in cli("check", f"{silent_server.address}/sparql", status=2).stderr
    assert not silent_server.was_called()


def test_python_takes_one_number_and_names_a_mistyped_choice(sky, pair_run):
    pair_run([("Stars", "Pulsars", "broader", 0.9)])
    review.undo(review.accept("run", 1).decisions[0].number)
    assert [row.state for row in review.log()] == ["undone", ""]
    with pytest.raises(kgtool.KgtoolError, match="no status"):
        review.list_proposals("run", status="acepted")
    with pytest.raises(kgtool.KgtoolError, match="no format"):
        kgtool.check("sky", output="report.txt", form="xml")


def test_a_syntax_error_gives_its_place_and_no_table_of_characters(cli, sky):
    message = cli("query", "SELECT ?x { ?x skos:broader ?y", status=2).stderr
    assert "line 1, column 31" in message and "u{" not in message


def test_a_query_of_a_reviewed_source_says_that_it_leaves_the_decisions_out(cli, sky, pair_run):
    pair_run([("Stars", "Pulsars", "broader", 0.9)])
    assert not cli("query", "classes", "--graph", "sky").stderr
    review.accept("run", [1])
    assert "--curated" in cli("query", "classes", "--graph", "sky").stderr
    assert not cli("query", "classes", "--graph", "sky", "--curated").stderr


def test_exporting_the_file_of_a_reviewed_source_points_to_that_source(cli, sky, pair_run):
    pair_run([("Stars", "Pulsars", "broader", 0.9)])
    assert "stored source sky" in cli("export", packaged_path("examples/sky.ttl"), "-o", "a.ttl").stderr
    assert "stored source" not in cli("export", "sky", "-o", "b.ttl").stderr


def test_the_list_of_checks_comes_as_json_too(cli):
    listed = json.loads(cli("check", "--list", "--format", "json").stdout)
    assert {"check": "hierarchy-cycle", "severity": "error", "title": "Cycle in the hierarchy"} in listed
