import pytest

import kgtool
from kgtool.mentions import Settings

TEXT = (
    "Peaks missed by Zorblix were discarded.\n"
    "Samples were analysed using Quuxal software version 2.1.\n"
    "Trees were drawn with SPSS build seven.\n"
)


def found(extractor, text):
    document = extractor.extract_text(text)
    mentions = [(each.text, each.label) for each in document.mentions]
    return mentions, [(mentions[each.source][0], mentions[each.target][0]) for each in document.relations]


def annotate(path, text, *marks, more=""):
    path.write_text(text)
    lines = (
        f"T{number}\t{label} {text.index(words)} {text.index(words) + len(words)}\t{words}\n"
        for number, (words, label) in enumerate(marks, 1)
    )
    path.with_suffix(".ann").write_text("".join(lines) + more)
    return path


def test_corrected_articles_add_to_the_built_in_model(cli, tmp_path, corpus, built_in):
    marks = [("Zorblix", "PlugIn_Mention"), ("SPSS", "Application_Usage"), ("build seven", "Version")]
    more = "R1\tVersion_of Arg1:T3 Arg2:T2\nN1\tReference T1 IRI:https://example.org/zorblix\tZorblix\n"
    cli("mentions", "train", annotate(tmp_path / "a.txt", TEXT, *marks, more=more), "--model", "ours")
    ours = Settings(model="ours").open()
    assert found(ours, TEXT) == (marks, [("build seven", "SPSS")])
    elsewhere = "Zorblix gave more peaks. We used Quuxal software for the rest."
    [only] = ours.extract_text(elsewhere).mentions
    assert (only.text, only.type, only.identity) == ("Zorblix", "PlugIn", "https://example.org/zorblix")
    assert found(ours, corpus.read_text()) == found(built_in, corpus.read_text())

    # An ordinary word, and a well-known program, are corrected only in their own context.
    second = annotate(
        tmp_path / "b.txt",
        "Heights came from Tree. Data were analysed using SPSS software.",
        ("Tree", "Application_Usage"),
    )
    training = kgtool.mentions.train(second, model="ours", base="ours")
    assert (training.mistakes_before, training.mistakes_after) == (2, 0)
    ours = Settings(model="ours").open()
    mentions, _ = found(ours, "Tree heights fell. Zorblix gave more peaks. We used SPSS for the tests.")
    assert [text for text, _ in mentions] == ["Zorblix", "SPSS"]


@pytest.mark.parametrize("source", ["run", "software-mentions"])
def test_decisions_teach_a_model_and_pending_proposals_do_not(tmp_path, source):
    text = "Samples were analysed using Quuxal software, SPSS version 22.0 and Stata 14."
    (tmp_path / "a.txt").write_text("Mice were housed in pairs. " + text)
    kgtool.mentions.extract(tmp_path / "a.txt", run="run")
    with pytest.raises(kgtool.KgtoolError, match="Review it first"):
        kgtool.mentions.train(source, model="ours")
    numbers = {
        (row.subject, row.object.split()[0]): row.number for row in kgtool.review.list_proposals("run")
    }
    kgtool.review.reject("run", [numbers["Quuxal", "Application"], numbers["Stata", "14"]])
    kgtool.review.accept("run", [numbers["SPSS", "Application"]])
    assert kgtool.mentions.train(source, model="ours").reviewed == 1
    ours = Settings(model="ours").open()
    mentions, relations = found(ours, text)
    assert ([text for text, _ in mentions], relations) == (
        ["SPSS", "22.0", "Stata", "14"],
        [("22.0", "SPSS")],
    )
    assert found(ours, "We used the Quuxal package.") == ([], [])


def test_a_base_and_a_profile_exclude_each_other(corpus):
    with pytest.raises(kgtool.KgtoolError, match="--base"):
        kgtool.mentions.train(corpus, model="ours", base="other", profile="fast")
