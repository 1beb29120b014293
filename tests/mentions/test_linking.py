from dataclasses import replace

import pytest

import kgtool
from kgtool.formats.documents.document import Mention, MentionRelation
from kgtool.formats.documents.plain_text import text_document
from kgtool.mentions.link_cues import home_page
from kgtool.mentions.registry import Registry

TABLE = """uri,label,definition
https://example.org/r/zorblix,Zorblix (R),An R package for graphs
https://example.org/py/zorblix,Zorblix (Python),A library for graphs
https://example.org/quuxal,Quuxal,A Python library
https://example.org/spss,SPSS,
"""


def identity(linker, text, name, attribute=None):
    marks = [(name, "Application"), *([attribute] if attribute else [])]
    mentions = tuple(
        Mention(text.index(words), text.index(words) + len(words), words, kind) for words, kind in marks
    )
    relations = (MentionRelation(f"{attribute[1]}_of", 1, 0),) if attribute else ()
    return (
        linker.linked(replace(text_document(text), mentions=mentions, relations=relations))
        .mentions[0]
        .identity
    )


@pytest.mark.parametrize(
    ("address", "home"),
    [
        ("https://github.com/zorblix/Zorblix/releases/tag/v2", "https://github.com/zorblix/Zorblix"),
        ("www.zorblix.org/download.html", "https://zorblix.org/"),
        (
            "http://CRAN.R-project.org/web/packages/zorblix/index.html",
            "https://cran.r-project.org/package=zorblix",
        ),
        (
            "https://bioconductor.org/packages/release/bioc/html/zorblix.html",
            "https://bioconductor.org/packages/zorblix",
        ),
        ("https://www.r-project.org/", ""),
        ("https://github.com/somebody/zorblix-plugins", ""),
    ],
)
def test_an_address_is_a_link_only_if_it_names_the_program(address, home):
    assert home_page(address, "zorblix") == home


def test_an_address_goes_on_after_a_line_end(built_in):
    text = "We used Zorblix (http://zorblix.example.\norg/get)."
    address = ("http://zorblix.example", "URL")
    assert identity(built_in.model.linker, text, "Zorblix", address) == "https://zorblix.example.org/"


def test_a_doubtful_acronym_needs_evidence(built_in):
    linker = built_in.model.linker
    assert identity(linker, "It speaks the REST protocol.", "REST") == "urn:kgtool:software:rest"
    assert identity(linker, "We used REST 1.8.", "REST", ("1.8", "Version")) == linker.links["rest"][0]


def test_a_registry_goes_first_and_cues_choose_among_namesakes(built_in, tmp_path):
    (tmp_path / "tools.csv").write_text(TABLE)
    linker = replace(built_in.model.linker, registry=Registry.read(str(tmp_path / "tools.csv"), None))
    for text, name, expected in [
        ("We used the R package zorblix.", "zorblix", "https://example.org/r/zorblix"),
        ("We used the Zorblix library for Python.", "Zorblix", "https://example.org/py/zorblix"),
        ("We used Zorblix.", "Zorblix", "urn:kgtool:software:zorblix"),
        ("We used Quuxal.", "Quuxal", "https://example.org/quuxal"),
        ("We used the Quuxal R package.", "Quuxal", "urn:kgtool:software:quuxal"),
        ("We used Quuxel.", "Quuxel", "urn:kgtool:software:quuxel"),
    ]:
        assert identity(linker, text, name) == expected


def test_a_program_counts_once_whether_or_not_its_paper_gives_an_address(cli, tmp_path):
    (tmp_path / "tools.csv").write_text(TABLE)
    kgtool.load(tmp_path / "tools.csv", name="tools")
    (tmp_path / "a.txt").write_text(
        "Reads were aligned using Blorf software (http://blorf.org/get) and SPSS 25."
    )
    (tmp_path / "b.txt").write_text("Reads were aligned using Blorf software version 2.1.")
    cli("mentions", "extract", tmp_path / "a.txt", tmp_path / "b.txt", "--registry", "tools")
    assert list(kgtool.query("most-used-software").values()) == [
        ["Blorf", 2, 2, "https://blorf.org/"],
        ["SPSS", 1, 1, "https://example.org/spss"],
    ]


def test_a_registry_label_with_the_maker_edition_or_version_goes_first(built_in, tmp_path):
    labels = ["QIIME", "QIIME 2", "PRIMER", "Primer3", "GraphPad Prism", "JMP Pro"]
    rows = (f"urn:x:{label.replace(' ', '')},{label}\n" for label in labels)
    (tmp_path / "tools.csv").write_text("uri,label\n" + "".join(rows))
    linker = replace(built_in.model.linker, registry=Registry.read(str(tmp_path / "tools.csv"), None))
    for text, name, attribute, expected in [
        ("We used QIIME2.", "QIIME", ("2", "Version"), "QIIME2"),
        ("We used QIIME 1.9.2.", "QIIME", ("1.9.2", "Version"), "QIIME"),
        ("We used Primer 3.0.", "Primer", ("3.0", "Version"), "Primer3"),
        ("We used PRIMER v7.", "PRIMER", ("v7", "Version"), "PRIMER"),
        ("We used Prism (GraphPad Inc).", "Prism", ("GraphPad Inc", "Developer"), "GraphPadPrism"),
        ("We used JMP Pro.", "JMP", ("Pro", "Extension"), "JMPPro"),
    ]:
        assert identity(linker, text, name, attribute) == f"urn:x:{expected}"

    text = "QIIME 1 QIIME 2 QIIME"
    spans = [(0, 5), (6, 7), (8, 13), (14, 15), (16, 21)]
    mentions = tuple(Mention(a, b, text[a:b], "Version" if b - a == 1 else "Application") for a, b in spans)
    one, two = MentionRelation("Version_of", 1, 0), MentionRelation("Version_of", 3, 2)
    for relations, expected in [
        ((two,), ["urn:x:QIIME2"] * 3),
        ((one, two), ["urn:x:QIIME", "urn:x:QIIME2", "urn:kgtool:software:qiime"]),
    ]:
        linked = linker.linked(replace(text_document(text), mentions=mentions, relations=relations))
        assert [each.identity for each in linked.mentions[::2]] == expected
