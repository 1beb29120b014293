import csv
import json

import pytest
from pyoxigraph import Literal, NamedNode, Quad, Store

import kgtool
from kgtool import KgtoolError
from kgtool.checks.faults import find_faults
from kgtool.namespaces import DCTERMS, PROV, RDF
from kgtool.subjects import Record, SubjectModel, export, import_results, suggest
from kgtool.subjects.vocabulary import Subjects


def lines_of(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def test_the_output_has_a_line_for_each_record_in_annifs_shape(library, tmp_path, cli):
    cli(
        "subjects",
        "suggest",
        library.new,
        "--model",
        library.model,
        "--limit",
        3,
        "-o",
        tmp_path / "out.jsonl",
    )
    lines = lines_of(tmp_path / "out.jsonl")
    assert [line["document_id"] for line in lines] == [line["document_id"] for line in lines_of(library.new)]
    assert all(len(line["results"]) == 3 for line in lines)
    assert lines[0]["results"][0].keys() == {"uri", "label", "score", "evidence", "notation"}


def test_a_stored_run_exports_what_suggest_wrote(library, tmp_path):
    suggest(library.new, model=library.model, run="first", output=tmp_path / "direct.jsonl")
    export("first", tmp_path / "stored.jsonl")
    assert (tmp_path / "stored.jsonl").read_bytes() == (tmp_path / "direct.jsonl").read_bytes()


def test_suggestions_depend_on_neither_a_records_own_subjects_nor_its_batch(library, tmp_path):
    whole = [each.suggestions for each in suggest(library.new, model=library.model).results()]
    bare = library.write_lines(tmp_path / "bare.jsonl", [{**lines_of(library.new)[7], "subjects": []}])
    (alone,) = suggest(bare, model=library.model).results()
    assert [(each.uri, each.evidence) for each in alone.suggestions[:3]] == [
        (each.uri, each.evidence) for each in whole[7][:3]
    ]
    assert alone.suggestions[0].score == pytest.approx(whole[7][0].score, abs=1e-4)


def test_a_stopped_job_resumes_and_writes_all_its_output(library, tmp_path, monkeypatch):
    suggest(library.new, model=library.model, run="whole", output=tmp_path / "whole.jsonl")
    monkeypatch.setattr("kgtool.subjects.indexer.RECORDS_A_BATCH", 10)
    answer, asked, broken = SubjectModel.suggest, [], {"r2-30"}

    def interrupted(self, records, **options):
        if records[0].identifier in broken:
            raise KeyboardInterrupt
        asked.extend(records)
        return answer(self, records, **options)

    monkeypatch.setattr(SubjectModel, "suggest", interrupted)
    with pytest.raises(KeyboardInterrupt):
        suggest(library.new, model=library.model, run="stopped", output=tmp_path / "resumed.jsonl")
    assert not (tmp_path / "resumed.jsonl").exists()
    broken.clear()
    asked.clear()
    suggest(library.new, model=library.model, run="stopped", output=tmp_path / "resumed.jsonl")
    assert len(asked) == 30
    firsts = [
        [line["results"][0]["uri"] for line in lines_of(tmp_path / name)]
        for name in ("whole.jsonl", "resumed.jsonl")
    ]
    assert firsts[0] == firsts[1]


def test_a_bad_line_is_named_and_skipped_and_an_empty_record_gets_no_subjects(library, tmp_path, cli):
    (tmp_path / "mixed.jsonl").write_text('{"text": "honey hive"}\n{"text": "cut\n{"text": " ?! "}\n')
    options = "--model", library.model, "-o", tmp_path / "out.jsonl"
    result = cli("subjects", "suggest", tmp_path / "mixed.jsonl", *options, status=1)
    assert "mixed.jsonl, line 2" in result.stderr
    assert [bool(line["results"]) for line in lines_of(tmp_path / "out.jsonl")] == [True, False]


def test_a_changed_file_of_the_same_name_becomes_another_source(library, tmp_path):
    targets = []
    for text in ("honey hive", "magma crater", "honey hive"):
        (tmp_path / "book.txt").write_text(text)
        targets.append(suggest(tmp_path / "book.txt", model=library.model).run.target)
    assert targets[0] == targets[2] == "book" != targets[1]


def test_accepting_adds_a_subject_to_the_record_and_a_rejection_outlives_the_run(library, tmp_path):
    records = [Record(title="The swarm leaves the hive", identifier="urn:book:1")]
    target = suggest(records, model=library.model, run="first").run.target
    best, second = kgtool.review.list_proposals("first")[:2]
    assert (best.subject, best.object) == ("The swarm leaves the hive", "Imkerei")
    kgtool.review.accept("first", [best.number])
    kgtool.review.reject("first", [second.number])
    kgtool.export(target, tmp_path / "records.nt")
    assert (
        f"<urn:book:1> {DCTERMS.subject} <{library.iri('Imkerei')}>" in (tmp_path / "records.nt").read_text()
    )
    suggest(records, model=library.model, run="again", limit=5)
    assert second.object not in [row.object for row in kgtool.review.list_proposals("again")]


def test_a_run_and_its_records_pass_the_shapes_and_faulty_ones_do_not(library):
    run = suggest(library.new, model=library.model, run="first", limit=3).run
    assert kgtool.check("first").findings == kgtool.check(run.target).findings == []
    statement, record, old = (NamedNode(f"urn:x:{name}") for name in ("statement", "record", "old"))
    faulty = Store()
    faulty.extend(
        Quad(*triple)
        for triple in [
            (statement, RDF.predicate, DCTERMS.subject),
            (statement, RDF.object, Literal("bees")),
            (statement, PROV.wasGeneratedBy, NamedNode("urn:x:run")),
            (record, RDF.type, DCTERMS.BibliographicResource),
            (record, DCTERMS.subject, old),
            (old, NamedNode("http://www.w3.org/2002/07/owl#deprecated"), Literal(True)),
        ]
    )
    found = {finding.check for finding in find_faults(faulty)}
    assert found >= {"malformed-suggestion", "record-without-text", "deprecated-subject"}


def test_a_table_keeps_a_title_from_becoming_a_formula(library, tmp_path):
    suggest([Record(title="=honey()")], model=library.model, limit=1, output=tmp_path / "out.csv")
    (row,) = csv.DictReader((tmp_path / "out.csv").read_text().splitlines())
    assert (row["title"], row["rank"], row["label"]) == ("'=honey()", "1", "Imkerei")


def test_an_output_never_replaces_an_input_or_fills_a_used_folder(library, tmp_path, store):
    (tmp_path / "used").mkdir()
    (tmp_path / "used" / "notes").touch()
    for output, cause in [
        (library.new, "is an input"),
        (tmp_path / "used", "Name a new folder"),
        (tmp_path / "a.pdf", "must end in"),
    ]:
        with pytest.raises(KgtoolError, match=cause):
            suggest(library.new, model=library.model, output=output)
    assert not store.exists()


def test_annifs_results_become_a_run_and_a_submission(library, tmp_path):
    hits = [
        {"uri": f"http://d-nb.info/gnd/400000{n}-1", "label": "x", "notation": None, "score": n / 10}
        for n in (1, 2)
    ]
    line = {
        "document_id": "https://example.org/TIBKAT%3A12X",
        "text": "t",
        "metadata": {"type": "Book", "language": "de"},
    }
    import_results(library.write_lines(tmp_path / "annif.jsonl", [{**line, "results": hits}]), run="annif")
    export("annif", tmp_path / "submission")
    written = json.loads((tmp_path / "submission/Book/de/3A12X.json").read_text())
    assert written == {"dcterms:subject": ["gnd:4000002-1", "gnd:4000001-1"]}


def test_annifs_results_without_ids_find_their_records_by_order(library, tmp_path):
    lines = [{"results": [{**line["subjects"][0], "score": 0.5}]} for line in lines_of(library.new)]
    import_results(library.write_lines(tmp_path / "bare.jsonl", lines), records=library.new, run="annif")
    assert kgtool.evaluate("annif", gold=library.new)[0].at_k[0].precision == 1
    with pytest.raises(KgtoolError, match="59 results without ids, for 60 records"):
        import_results(library.write_lines(tmp_path / "short.jsonl", lines[1:]), records=library.new)


def test_a_submission_stays_inside_its_folder_whatever_the_ids(library, tmp_path):
    records = [Record(title="honey", identifier="../../escape", type="..", language="de")]
    suggest(records, model=library.model, output=tmp_path / "out")
    assert len(list((tmp_path / "out").glob("*/de/*.json"))) == 1


@pytest.mark.parametrize(("tag", "chosen"), [("EN", "en"), ("en-GB", "en"), ("pt-BR", "pt-br"), ("fr", "")])
def test_labels_are_found_in_a_language_however_its_tag_is_typed(tag, chosen):
    subjects = Subjects(["urn:bee"], {"de": ["Biene"], "en": ["Bee"], "pt-br": ["Abelha"]})
    assert subjects.label_language(tag) == chosen
