import csv
import json
import subprocess
import sys
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kgtool
from kgtool.executor import LocalExecutor
from kgtool.formats.documents.labels import signatures
from kgtool.formats.documents.plain_text import text_document
from kgtool.mentions import Extractor, Settings, extraction
from kgtool.mentions.model import BEST, BUILT_IN
from kgtool.parallel import in_batches


def rows(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def found(extractor, text):
    return [(each.text, each.label) for each in extractor.extract_text(text).mentions]


def test_each_document_has_a_line_with_its_mentions_and_relations(cli, articles, tmp_path):
    cli("mentions", "extract", articles, "-o", tmp_path / "out.jsonl")
    methods, short, empty = rows(tmp_path / "out.jsonl")
    assert (methods["document"], short["id"], empty["mentions"]) == (
        str(articles / "PMC1.txt"),
        "10.1234/abc",
        [],
    )
    named = [each["text"] for each in methods["mentions"]]
    assert {
        (named[each["source"]], each["type"], named[each["target"]]) for each in methods["relations"]
    } == {
        ("22.0", "Version_of", "SPSS"),
        ("IBM", "Developer_of", "SPSS"),
        ("[12]", "Citation_of", "lme4"),
        ("lme4", "PlugIn_of", "R"),
        ("4.1.2", "Version_of", "R"),
    }
    assert (methods["mentions"][0]["type"], methods["mentions"][0]["intention"]) == ("Application", "Usage")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_offsets_are_characters_of_the_file(tmp_path, encoding):
    text = "Café au lait – naïve.\r\n\r\nAll analyses were performed in GraphPad\r\nPrism 8.\r\n"
    (tmp_path / "a.txt").write_bytes(text.encode(encoding))
    [document] = kgtool.mentions.extract(tmp_path / "a.txt").documents()
    assert [text[each.start : each.end] for each in document.mentions] == ["GraphPad", "Prism", "8"]


@settings(max_examples=150)
@given(
    st.lists(
        st.sampled_from(["We used ", "SPSS", " R", " 2.1", " (", ")", "GPL", "[1]", "\n"])
        | st.text(max_size=4)
    )
)
def test_any_text_gives_mentions_that_fit_it_and_relations_that_fit_the_ontology(built_in, pieces):
    document = built_in.extract_text(text := "".join(pieces))
    mentions = document.mentions
    assert all(text[each.start : each.end] == each.text and 0 <= each.score <= 1 for each in mentions)
    assert all(mentions[at - 1].end <= mentions[at].start for at in range(1, len(mentions)))
    for each in document.relations:
        assert each.type in signatures()[mentions[each.source].type, mentions[each.target].type]


def test_a_new_name_is_found_by_its_context_and_then_in_the_rest_of_its_document(built_in):
    later = "Peaks missed by Zorblix were discarded."
    assert found(built_in, later) == []
    both = found(built_in, f"Spectra were processed using Zorblix software version 2.1. {later}")
    assert [text for text, _ in both] == ["Zorblix", "2.1", "Zorblix"]


def test_licences_and_citations_by_author_are_attributes(built_in):
    text = (
        "Trees were drawn with the ape package (Paradis et al., 2004), which is under the Apache License 2.0."
    )
    expected = [("Paradis et al., 2004", "Citation"), ("Apache License", "License"), ("2.0", "Version")]
    assert found(built_in, text)[1:] == expected


def test_one_program_has_one_identity_under_several_names(articles):
    methods, short, _ = kgtool.mentions.extract(articles).documents()
    spss = [each for document in (methods, short) for each in document.mentions if "SPSS" in each.text]
    assert [each.text for each in spss] == ["SPSS", "SPSS Statistics"]
    assert {each.identity for each in spss} == {"https://www.wikidata.org/wiki/Q181596"}


def test_packaged_queries_see_runs_and_accepted_mentions_once(articles):
    for run in ("one", "two"):
        kgtool.mentions.extract(articles, run=run)
    kgtool.review.accept("one", above=0)
    for graphs in ([], ["one"]):
        assert next(iter(kgtool.query("most-used-software", graphs=graphs).values()))[:3] == ["SPSS", 2, 2]
        versions = {tuple(row[:2]) for row in kgtool.query("software-versions", graphs=graphs).values()}
        assert versions == {("SPSS", "22.0"), ("SPSS", "25"), ("R", "4.1.2")}
        lacking = [row[1:3] for row in kgtool.query("incomplete-mentions", graphs=graphs).values()]
        assert (len(lacking), ["lme4", "version"] in lacking) == (4, True)


@pytest.mark.parametrize("graphs", [[], ["run"], ["run", "software-mentions"]])
def test_the_packaged_queries_leave_out_what_is_rejected(articles, graphs):
    kgtool.mentions.extract(articles, run="run")
    listed = kgtool.review.list_proposals("run")
    numbers = {(row.subject, row.object.split()[0]): row.number for row in listed}
    kgtool.review.reject("run", [numbers["R", "ProgrammingEnvironment"], numbers["SPSS Statistics", "25"]])
    kgtool.review.reject("run", [numbers["lme4", "PlugIn"]])
    kgtool.review.undo()
    kgtool.review.reject("run", [numbers["SPSS", "22.0"]])
    kgtool.review.accept("run", [numbers["SPSS", "22.0"]])
    assert [row[0] for row in kgtool.query("most-used-software", graphs=graphs).values()] == ["SPSS", "lme4"]
    assert [row[:2] for row in kgtool.query("software-versions", graphs=graphs).values()] == [
        ["SPSS", "22.0"]
    ]
    assert sorted(row[1:3] for row in kgtool.query("incomplete-mentions", graphs=graphs).values()) == [
        ["SPSS", "citation"],
        ["SPSS Statistics", "version and citation"],
        ["lme4", "version"],
    ]


def test_predictions_are_reified_and_only_sentences_with_mentions_are_stored(articles):
    kgtool.mentions.extract(articles, run="run")
    assert not list(kgtool.query("SELECT * { ?phrase its:taClassRef|sms:referredToByVersion ?any }").values())
    assert len(list(kgtool.query("SELECT * { ?sentence nif:isString ?text }").values())) == 3
    assert kgtool.check("run").findings == []


def test_a_rejection_outlives_its_run_and_stays_out_of_exports(articles, tmp_path):
    kgtool.mentions.extract(articles, run="first")
    [wrong] = [
        row for row in kgtool.review.list_proposals("first") if (row.subject, row.relation) == ("IBM", "is")
    ][:1]
    kgtool.review.reject("first", [wrong.number])
    (articles / "new.txt").write_text("Figures were drawn in MATLAB.")
    kgtool.mentions.extract(articles, run="second")
    assert [row.subject for row in kgtool.review.list_proposals("second", status="rejected")] == ["IBM"]
    kgtool.review.accept("second", above=0)
    kgtool.export("second", tmp_path / "run.jsonl")
    assert sum(each["text"] == "IBM" for row in rows(tmp_path / "run.jsonl") for each in row["mentions"]) == 1
    kgtool.drop("second", force=True)
    kgtool.export("software-mentions", tmp_path / "accepted.csv")
    with (tmp_path / "accepted.csv").open() as file:
        table = {(row["text"], row["version"]) for row in csv.DictReader(file)}
    assert table == {
        ("SPSS", "22.0"),
        ("lme4", ""),
        ("R", "4.1.2"),
        ("SPSS Statistics", "25"),
        ("MATLAB", ""),
    }


def test_brat_from_a_stored_run_reads_back(articles, tmp_path):
    extracted = kgtool.mentions.extract(articles, run="run", output=tmp_path / "whole.brat")
    assert (tmp_path / "whole.brat" / "PMC1.txt").read_text() == (articles / "PMC1.txt").read_text()
    kgtool.export("run", tmp_path / "short.brat")
    again = kgtool.mentions.extract(tmp_path / "short.brat", given="mentions")
    texts = [[[each.text for each in one.mentions] for one in run.documents()] for run in (extracted, again)]
    assert (texts[0], again.skipped) == (texts[1], [])


def test_a_skipped_file_sets_the_exit_status(cli, articles, tmp_path):
    (articles / "cut.xml").write_text("<article><body>")
    assert "cut.xml" in cli("mentions", "extract", articles, "-o", tmp_path / "out.jsonl", status=1).stderr
    assert len(rows(tmp_path / "out.jsonl")) == 3
    assert "None of" in cli("mentions", "extract", articles / "cut.xml", status=2).stderr
    assert "needs annotations" in cli("mentions", "extract", articles, "--given", "software", status=2).stderr


def test_a_stopped_job_resumes_to_the_same_output(articles, tmp_path, monkeypatch):
    kgtool.mentions.extract(articles, output=tmp_path / "whole.jsonl")
    extract, seen = Extractor.extract, []

    def stopping(self, documents):
        seen.extend(each.name for each in documents)
        if len(seen) == 2:
            raise KeyboardInterrupt
        return extract(self, documents)

    monkeypatch.setattr(extraction, "_BATCH_CHARACTERS", 1)
    monkeypatch.setattr(Extractor, "extract", stopping)
    with pytest.raises(KeyboardInterrupt):
        kgtool.mentions.extract(articles, run="run")
    kgtool.mentions.extract(articles, run="run", output=tmp_path / "resumed.jsonl")
    assert seen.count(str(articles / "PMC1.txt")) == 1
    assert rows(tmp_path / "resumed.jsonl") == rows(tmp_path / "whole.jsonl")


def test_helper_processes_give_the_answers_of_one(built_in, corpus, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    documents = [text_document(line) for line in corpus.read_text().splitlines()]
    shared = LocalExecutor(built_in, Settings().open).stream(
        Extractor.extract, in_batches(documents, 1), "processes"
    )
    assert list(shared) == built_in.extract(documents[::-1])[::-1]


def test_the_built_in_model_is_small_and_needs_no_heavy_library():
    assert sum(file.stat().st_size for file in BUILT_IN.iterdir()) < 5 * 10**6
    code = "import sys, kgtool; kgtool.mentions.Settings().open().extract_text('We used R.')"
    code += "; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert {"torch", "sklearn", "transformers"}.isdisjoint(loaded.split())


def test_a_name_is_found_after_a_lost_space(built_in):
    assert [
        each.text for each in built_in.extract_text("Bands were measured usingImageJ software.").mentions
    ] == ["ImageJ"]


def test_the_best_model_is_packaged_and_finds_names_that_no_list_has():
    assert sum(file.stat().st_size for file in BEST.rglob("*")) < 15 * 10**6
    found = (
        Settings(model="best")
        .open()
        .extract_text("Effect sizes were shrunk with the R package quillfit (v1.2).")
    )
    assert ("quillfit", "PlugIn_Usage") in [(each.text, each.label) for each in found.mentions]


def test_a_users_own_model_called_best_goes_first(corpus):
    kgtool.mentions.train(corpus, model="best")
    assert Settings(model="best").open().model.encoder is None


def test_real_articles_give_their_software(shared_data):
    documents = {each.id: each for each in kgtool.mentions.extract(shared_data / "articles").documents()}
    assert {"ArcGIS", "R"} <= {each.text for each in documents["10.1093/beheco/ary157"].mentions}
    assert {"QIIME", "JMP"} <= {each.text for each in documents["10.1371/journal.pone.0278912"].mentions}


def test_other_unicode_for_the_same_text_gives_the_same_mentions(built_in):
    text = "We used Protégé 5.5 (Müller et al., 2012), MrBayes and Microsoft Office Excel."
    other = unicodedata.normalize("NFD", text).replace("ffi", "ﬃ").replace("MrB", "Mr\xadB")
    clean, odd = (
        [(each.label, each.score) for each in built_in.extract_text(one).mentions] for one in (text, other)
    )
    assert len(clean) >= 4
    assert odd == clean


def test_copies_of_a_document_each_have_their_line_but_are_stored_once(articles):
    once = kgtool.mentions.extract(articles)
    (articles / "b.txt").write_text((articles / "a.txt").read_text())
    twice = kgtool.mentions.extract(articles)
    _, first, copy, _ = twice.documents()
    assert (twice.run.predictions, copy.mentions) == (once.run.predictions, first.mentions)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Analyses were done in R (R Core Team 2017).", ("R Core Team 2017", "Citation")),
        ("We used R 3.2 (R Development Core Team, 2015).", ("R Development Core Team, 2015", "Citation")),
        ("See [1] and [2]. Analyses were done in R (R Core Team 2017).", ("R Core Team", "Developer")),
        ("We used Stata 14 (StataCorp 2015).", ("StataCorp", "Developer")),
    ],
)
def test_a_team_with_a_year_is_a_citation_where_the_article_cites_so(built_in, text, expected):
    assert expected in found(built_in, text)
