import json

import pytest

import kgtool
from kgtool.mentions import Settings

TEXT = "Paths were fitted with SPSS version 22.0 and Amos, and tests with Stata 14 and SAS 9.4 beta."
LINK = "https://example.org/stata"


@pytest.fixture
def numbers(tmp_path):
    (tmp_path / "a.txt").write_text("Mice were housed in pairs. " + TEXT)
    kgtool.mentions.extract(tmp_path / "a.txt", run="run")
    return {row.subject: row.number for row in kgtool.review.list_proposals("run") if row.relation == "is"}


def exported(name, tmp_path):
    kgtool.export(name, output=tmp_path / "out.jsonl")
    document = json.loads((tmp_path / "out.jsonl").read_text())
    mentions = document["mentions"]
    relations = {
        (mentions[each["source"]]["text"], mentions[each["target"]]["text"]) for each in document["relations"]
    }
    return {each["text"]: each for each in mentions}, relations


def test_corrections_reach_exports_queries_and_a_model(numbers, tmp_path):
    kgtool.review.accept("run", [numbers["Stata"]], instead="https://example.org/slip")
    answers = {"SPSS": "plugin Mention", "Stata": LINK, "SAS": "and SAS; no link", "9.4": "9.4 beta"}
    for name, answer in answers.items():
        kgtool.review.accept("run", [numbers[name]], instead=answer)
    for name in ("software-mentions", "run"):
        mentions, relations = exported(name, tmp_path)
        assert (mentions["SPSS"]["type"], mentions["SPSS"]["intention"]) == ("PlugIn", "Mention")
        assert (mentions["Stata"]["identity"], mentions["and SAS"]["identity"]) == (
            LINK,
            "urn:kgtool:software:andsas",
        )
        assert "SAS" not in mentions
        assert ("9.4 beta", "and SAS") in relations
    assert ("22.0", "SPSS") in relations
    used = {row[0]: row[3] for row in kgtool.query("most-used-software", graphs="run").values()}
    assert (used["Stata"], "and SAS" in used, "SPSS" in used, "SAS" in used) == (LINK, True, False, False)
    versions = [row[:2] for row in kgtool.query("software-versions").values()]
    assert versions == [["SPSS", "22.0"], ["Stata", "14"], ["and SAS", "9.4 beta"]]

    kgtool.mentions.train("run", model="ours")
    learnt = {each.text: each for each in Settings(model="ours").open().extract_text(TEXT).mentions}
    assert (learnt["SPSS"].label, learnt["Stata"].identity) == ("PlugIn_Mention", LINK)
    assert {"and SAS", "9.4 beta"} <= learnt.keys()

    kgtool.review.undo()
    assert ("9.4", "and SAS") in exported("run", tmp_path)[1]


def test_an_answer_that_fits_nothing_decides_nothing(numbers):
    for answer in ("Excel", "PS", "Version", "http://a|b"):
        with pytest.raises(kgtool.KgtoolError, match=r"does not have the words|not an IRI"):
            kgtool.review.accept("run", [numbers["SPSS"]], instead=answer)
    assert {row.status for row in kgtool.review.list_proposals("run")} == {"pending"}


def test_a_mention_that_nobody_proposed_reaches_exports_and_a_model(numbers, tmp_path):
    for answer in ("SPSS", "PlugIn"):
        with pytest.raises(kgtool.KgtoolError, match=r"outside its mentions|software's name"):
            kgtool.review.accept("run", [numbers["SPSS"]], also=answer)
    kgtool.review.accept("run", [numbers["SPSS"]], also=f"Paths; PlugIn; {LINK}")
    with pytest.raises(kgtool.KgtoolError, match="outside its mentions"):
        kgtool.review.accept("run", [numbers["Stata"]], also="Paths were")
    for name in ("software-mentions", "run"):
        mentions, relations = exported(name, tmp_path)
        assert [mentions["Paths"][key] for key in ("start", "type", "identity")] == [27, "PlugIn", LINK]
        assert "SPSS" in mentions
    assert ("22.0", "SPSS") in relations
    kgtool.mentions.train("run", model="ours")
    assert "Paths" in [each.text for each in Settings(model="ours").open().extract_text(TEXT).mentions]
    kgtool.review.undo()
    assert "Paths" not in exported("run", tmp_path)[0]


def proposals(text, tmp_path):
    (tmp_path / "a.txt").write_text(text)
    kgtool.mentions.extract(tmp_path / "a.txt", run="run")
    return {(row.subject, row.relation): row.number for row in kgtool.review.list_proposals("run")}


def test_a_name_with_its_maker_keeps_its_link_and_attributes(tmp_path):
    numbers = proposals("Statistical analyses were performed with GraphPad Prism (Version 5.0).", tmp_path)
    link = exported("run", tmp_path)[0]["Prism"]["identity"]
    kgtool.review.accept("run", [numbers["Prism", "is"]], instead="GraphPad Prism")
    mentions, relations = exported("software-mentions", tmp_path)
    assert "wikidata" in link and mentions["GraphPad Prism"]["identity"] == link
    assert relations == {("5.0", "GraphPad Prism")} == exported("run", tmp_path)[1]
    assert not kgtool.check("software-mentions").findings


@pytest.mark.parametrize("is_accepted", [False, True])
def test_a_relation_follows_the_type_of_its_attribute(is_accepted, tmp_path):
    numbers = proposals("Data were analysed using SPSS 25 (IBM).", tmp_path)
    attribute = numbers["IBM", "is"]
    with pytest.raises(kgtool.KgtoolError, match=f"Correct proposal {attribute},"):
        kgtool.review.accept("run", [numbers["SPSS", "has developer"]], instead="Citation")
    if is_accepted:
        kgtool.review.accept("run", everything=True)
    for kind in ("License", "Citation"):
        kgtool.review.accept("run", [attribute], instead=kind)
    training = kgtool.mentions.train("run", model="ours")
    assert (training.documents, training.software) == (1, 1)
    assert training.mistakes_before >= 2 and training.mistakes_after == 0
    kgtool.review.accept("run", everything=True)
    for name in ("run", "software-mentions"):
        kgtool.export(name, output=tmp_path / "out.jsonl")
        relations = json.loads((tmp_path / "out.jsonl").read_text())["relations"]
        assert [each["type"] for each in relations] == ["Version_of", "Citation_of"]
        assert not list(kgtool.query("incomplete-mentions", graphs=name).values())


@pytest.mark.parametrize("is_accepted", [False, True])
def test_relations_follow_each_correction_of_a_span_and_none_stays_behind(is_accepted, tmp_path):
    numbers = proposals("Data were analysed using SAS 9.4 again [3].", tmp_path)
    if is_accepted:
        kgtool.review.accept("run", everything=True)
    steps = [
        ("SAS", "using SAS", "using SAS", "9.4"),
        ("9.4", "9.4 again", "using SAS", "9.4 again"),
        ("SAS", "analysed using SAS", "analysed using SAS", "9.4 again"),
        ("SAS", '"SAS"', "SAS", "9.4 again"),
    ]
    for proposed, answer, name, version in steps:
        kgtool.review.accept("run", [numbers[proposed, "is"]], instead=answer)
        assert name == "SAS" or not kgtool.review.list_proposals("run", status="pending")
        kgtool.export("software-mentions", output=tmp_path / "out.nt")
        assert (tmp_path / "out.nt").read_text().count("referredToBy") == 2
        for stored in ("run", "software-mentions"):
            assert exported(stored, tmp_path)[1] == {(version, name), ("[3]", name)}
        assert [row[1] for row in kgtool.query("software-versions", graphs="run").values()] == [version]
        assert not list(kgtool.query("incomplete-mentions", graphs="run").values())


def test_a_moved_relation_no_longer_counts_once_its_attribute_has_another_type(tmp_path):
    numbers = proposals("Data were analysed using SAS 9.4.", tmp_path)
    kgtool.review.accept("run", [numbers["SAS", "is"]], instead="using SAS")
    kgtool.review.accept("run", [numbers["9.4", "is"]], instead="Extension")
    assert not list(kgtool.query("software-versions", graphs="run").values())
    for _ in range(2):
        kgtool.review.undo()
        assert [row[1] for row in kgtool.query("software-versions", graphs="run").values()] == ["9.4"]
    assert {row.status for row in kgtool.review.list_proposals("run")} == {"pending"}


def test_the_relations_of_a_rejected_mention_are_not_accepted_in_bulk(numbers):
    kgtool.review.reject("run", [numbers["SPSS"], numbers["14"]])
    kgtool.review.accept("run", numbers["SAS"], instead="PlugIn")
    assert len(kgtool.review.accept("run", everything=True).skipped) == 2
    left = {(row.subject, row.object, *row.notes) for row in kgtool.review.list_proposals("run")}
    assert left == {
        (*ends, "one of its mentions was rejected") for ends in (("SPSS", "22.0"), ("Stata", "14"))
    }


@pytest.mark.parametrize("in_sheet", [False, True])
def test_rejecting_a_mention_takes_back_its_accepted_relations(numbers, in_sheet, tmp_path):
    kgtool.review.accept("run", everything=True)
    if in_sheet:
        kgtool.review.sheet("run", sheet := tmp_path / "sheet.csv", status="all")
        head, *rows = sheet.read_text(encoding="utf-8-sig").splitlines()
        [row] = [each for each in rows if f"run/{numbers['SPSS']}/" in each]
        sheet.write_text(f"{head}\nreject{row}\n", encoding="utf-8")
        kgtool.review.apply(sheet)
    else:
        kgtool.review.reject("run", [numbers["SPSS"]])
    assert kgtool.review.list_proposals("run", status="rejected")[1:]
    kgtool.export("software-mentions", tmp_path / "software.nt")
    exported = (tmp_path / "software.nt").read_text(encoding="utf-8")
    assert '#anchorOf> "SAS"' in exported and '#anchorOf> "SPSS"' not in exported


def test_a_span_that_loses_its_link_says_so(numbers, caplog):
    kgtool.review.accept("run", numbers["SPSS"], instead="with SPSS")
    assert "'with SPSS' has no link now. To keep it, add `; http" in caplog.text
