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
