"""Where each kind of XML keeps an article's facts and text."""

import re
from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Schema:
    """Paths are ElementPath, and the sets hold local names. A fact's first path that has it counts."""

    title: tuple[str, ...]
    doi: tuple[str, ...]
    pmc: tuple[str, ...] = ()
    journal: tuple[str, ...]
    #: Of publication. The earliest is the article's year.
    dates: tuple[str, ...]
    parts: tuple[str, ...]
    #: What is read where there is none of the parts.
    summary: tuple[str, ...] = ()
    #: These start a block of their own.
    blocks: frozenset[str]
    #: These may stand in the middle of a paragraph, which goes on after them.
    asides: frozenset[str]
    left_out: frozenset[str]


def _paths(*paths: str) -> tuple[str, ...]:
    """With each name in any namespace."""
    return tuple(re.sub(r"(^|/)(?=[a-zA-Z])", r"\1{*}", path) for path in paths)


def _names(names: str) -> frozenset[str]:
    return frozenset(names.split())


_META, _FILE = "front/article-meta", "teiHeader/fileDesc"
JATS = Schema(
    title=_paths(f"{_META}/title-group/article-title"),
    doi=_paths(f"{_META}/article-id[@pub-id-type='doi']"),
    pmc=_paths(*(f"{_META}/article-id[@pub-id-type='{kind}']" for kind in ("pmc", "pmcid"))),
    journal=_paths(
        "front/journal-meta//journal-title", "front/journal-meta/journal-id[@journal-id-type='nlm-ta']"
    ),
    dates=_paths(f"{_META}/pub-date/year"),
    parts=_paths(
        f"{_META}/abstract", f"{_META}/custom-meta-group", "front/notes", "body", "back", "floats-group"
    ),
    blocks=_names("p title sec list-item def-item tr meta-value disp-quote"),
    asides=_names("fig fig-group table-wrap fn caption boxed-text supplementary-material"),
    left_out=_names(
        "ref-list mixed-citation element-citation label object-id meta-name "
        "math tex-math disp-formula permissions license copyright-statement"
    ),
)
TEI = Schema(
    title=_paths(f"{_FILE}/titleStmt/title"),
    doi=_paths(f"{_FILE}//idno[@type='DOI']", f"{_FILE}//idno[@type='doi']", f"{_FILE}//idno/@DOI"),
    pmc=_paths(f"{_FILE}//idno[@type='PMCID']", f"{_FILE}//idno[@type='PMC']", f"{_FILE}//idno/@PMC"),
    journal=_paths(f"{_FILE}/sourceDesc//monogr/title[@level='j']"),
    dates=_paths(
        *(f"{_FILE}//date[@type='{kind}']/@when" for kind in ("published", "e-published")),
        f"{_FILE}//date[@type='published']",
    ),
    parts=_paths("teiHeader/profileDesc/abstract", "text"),
    blocks=_names("p head div item row figDesc"),
    asides=_names("figure note table"),
    left_out=_names("listBibl biblStruct formula label"),
)
#: The answer of its article API, or an article without that wrapper.
ELSEVIER = Schema(
    title=_paths(".//head/title", ".//simple-head/title", "coredata/title"),
    doi=_paths("coredata/doi", ".//item-info/doi"),
    journal=_paths("coredata/publicationName"),
    dates=_paths("coredata/coverDate", ".//item-info/copyright/@year"),
    parts=_paths(".//abstract", ".//data-availability", ".//body", ".//floats", ".//rawtext"),
    summary=_paths("coredata/description"),
    blocks=_names("para simple-para note-para section section-title list-item def-term row"),
    asides=_names("figure table footnote table-footnote caption textbox e-component"),
    left_out=_names("bibliography further-reading label math formula alt-text"),
)
