import json
import random
import shutil
from dataclasses import replace
from itertools import product

import pytest
from seqeval.metrics import classification_report

import kgtool
from kgtool.formats.documents.labels import RELATION_PROPERTIES, TYPE_CLASSES, signatures
from kgtool.formats.documents.reader import DocumentReader
from kgtool.formats.documents.results import write_results
from kgtool.formats.documents.runs import run_contents
from kgtool.store.folder import StoreFolder
from kgtool.store.runs import Job, record_run

SOFTWARE = ["Application_Usage", "Application_Mention", "PlugIn_Creation", "SoftwareCoreference_Deposition"]


def read(path):
    with DocumentReader([path]) as reader:
        return list(reader)


def store_run(documents):
    job = Job(task="mentions", target="none", inputs={})
    contents = [each for number, one in enumerate(documents, 1) for each in run_contents(one, number, set())]
    record_run(StoreFolder(None), job, [0], lambda _: contents, name="run")


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.UndefinedMetricWarning")
@pytest.mark.parametrize(
    ("seed", "labels"), [(0, SOFTWARE), (1, SOFTWARE[:2]), (2, ["Version", "URL", "License"])]
)
def test_scores_are_those_of_seqeval(tmp_path, cli, seed, labels):
    choose = random.Random(seed)
    tags = ["O"] * 4 + [f"{edge}-{label}" for label in labels for edge in "BI"]
    gold = [choose.choices(tags[:-2], k=8) for _ in range(40)]
    said = [[tag if choose.random() < 0.7 else choose.choice(tags) for tag in line] for line in gold]
    for name, lines in (("gold", gold), ("said", said)):
        (tmp_path / f"{name}.data.txt").write_text("a b c d e f g h\n" * 40)
        (tmp_path / f"{name}.labels.txt").write_text("".join(" ".join(line) + "\n" for line in lines))
    store_run(read(tmp_path / "said.data.txt"))
    ours = json.loads(
        cli("evaluate", "run", "--gold", tmp_path / "gold.labels.txt", "--format", "json").stdout
    )
    theirs = classification_report(gold, said, output_dict=True)
    ours = ours["labels"] | {"weighted avg": ours["layers"]["attributes" if seed == 2 else "software"]}
    for label in [*labels, "weighted avg"]:
        assert list(ours[label].values()) == pytest.approx(list(theirs[label].values()))


def test_relations_and_links_are_scored_whatever_the_sentences(corpus, tmp_path, cli):
    [gold] = read(corpus)
    gold = replace(
        gold, mentions=tuple(replace(each, identity=f"urn:x:{at}") for at, each in enumerate(gold.mentions))
    )
    write_results(tmp_path / "gold.brat", [gold])
    merged = (replace(gold.mentions[0], identity="urn:x:3"), *gold.mentions[1:])
    kept = tuple(each for each in gold.relations if each.type != "Version_of")
    store_run([replace(gold, sentences=((0, len(gold.text)),), mentions=merged, relations=kept)])
    [scores] = kgtool.evaluate("run", gold=tmp_path / "gold.brat")
    software = sum(each.is_software for each in gold.mentions)
    assert (scores.software_f1, scores.attributes_f1) == (1, 1)
    assert scores.relations_f1 == pytest.approx(len(kept) / len(gold.relations))
    linking = scores.layers["linking"]
    assert (linking.precision, linking.recall, scores.same_link) == pytest.approx(
        (1 - 1 / software, 1, 1 - 1 / software)
    )
    assert "Version_of" in cli("evaluate", "run", "--gold", tmp_path / "gold.brat").stdout


def test_a_missing_document_counts_as_wrong_within_the_split_that_was_run(tmp_path, articles):
    (folder := tmp_path / "gold").mkdir()
    for number in (1, 2, 3):
        (folder / f"PMC{number}.txt").write_text(f"We used SAS {number}.")
        (folder / f"PMC{number}.ann").write_text("T1\tApplication_Usage 8 11\tSAS\n")
    (folder / "train_devel_test_split.json").write_text('{"train": ["PMC1"], "test": ["PMC2", "PMC3"]}')
    store_run(read(folder)[2:])
    [scores] = kgtool.evaluate("run", gold=folder)
    assert (scores.documents, scores.missing, scores.layers["software"].recall) == (2, 1, 0.5)
    with pytest.raises(kgtool.KgtoolError, match="annotates none"):
        kgtool.evaluate("run", gold=articles)


def test_the_shapes_allow_just_the_relations_that_the_ontology_does(turtle):
    cases = list(product(TYPE_CLASSES, RELATION_PROPERTIES, TYPE_CLASSES))
    lines = [
        f':to{at} nif:anchorOf "x" ; its:taClassRef sms:{target} ; '
        f"{RELATION_PROPERTIES[relation]} :{source} ."
        for at, (source, relation, target) in enumerate(cases)
    ]
    lines += [f":{name} its:taClassRef sms:{name} ." for name in TYPE_CLASSES]
    findings = kgtool.check(turtle("\n".join(lines))).findings
    flagged = {
        cases[int(each.focus[0].rpartition("/to")[2])]
        for each in findings
        if each.check == "relation-signature"
    }
    assert flagged == {each for each in cases if each[1] not in signatures().get((each[0], each[2]), ())}


def test_inference_uses_the_axioms(corpus):
    kgtool.load(corpus, name="gold")
    count = "SELECT (COUNT(*) AS ?n) { ?phrase a sms:Software }"
    assert list(kgtool.query(count, graphs=["gold"], infer=True).values()) == [
        [sum(m.is_software for m in read(corpus)[0].mentions)]
    ]


@pytest.mark.skipif(not shutil.which("java"), reason="HermiT needs Java")
@pytest.mark.parametrize(
    ("planted", "consistent"),
    [("", True), (":a its:taClassRef sms:PlugIn .", False), (":b sms:referredToByDeveloper :c .", False)],
)
def test_hermit_finds_a_planted_clash(turtle, planted, consistent):
    sound = ":a its:taClassRef sms:Application, sms:Usage ; sms:referredToByVersion :b . "
    checks = {each.check for each in kgtool.check(turtle(sound + planted), owl=True).findings}
    assert ("owl-inconsistent" not in checks) == consistent


def test_brat_keeps_an_articles_identity_and_other_offsets_are_refused(tmp_path):
    front = '<front><article-meta><article-id pub-id-type="doi">10.1234/a</article-id></article-meta></front>'
    body = "<body><p>Title</p><p>We used SPSS 22.</p></body>"
    (tmp_path / "a.xml").write_text(f"<article>{front}{body}</article>")
    kgtool.mentions.extract(tmp_path / "a.xml", run="xml", output=tmp_path / "gold.brat")
    assert kgtool.evaluate("xml", gold=tmp_path / "gold.brat")[0].software_f1 == 1
    (tmp_path / "a.txt").write_text("SPSS 22 was used.\n\ndoi:10.1234/a")
    kgtool.mentions.extract(tmp_path / "a.txt", run="text")
    with pytest.raises(kgtool.KgtoolError, match="offsets differ"):
        kgtool.evaluate("text", gold=tmp_path / "gold.brat")
