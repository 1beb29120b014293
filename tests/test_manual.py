"""The manual's links lead somewhere, its commands exist, and its queries find something."""

import re
import shlex
import shutil
from pathlib import Path

import click
import pytest

import kgtool
from kgtool.cli import main
from kgtool.store.catalogue import FORMAT

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


@each_page
def test_every_command_shown_has_the_options_that_it_is_given(page):
    text = page.read_text(encoding="utf-8").replace("\\\n", " ")
    in_blocks = "\n".join(re.findall(r"```sh\n(.*?)```", text, re.DOTALL))
    for line in re.findall(r"^kgtool (.*)", in_blocks, re.M) + re.findall(r"^ {4}kgtool (.*)", text, re.M):
        words, command = shlex.split(line, comments=True), main
        while isinstance(command, click.Group):
            command = command.get_command(click.Context(command), words.pop(0))
        known = {name for each in command.params for name in (*each.opts, *each.secondary_opts)}
        assert {word.partition("=")[0] for word in words if word.startswith("-")} <= known, line


def test_the_example_queries_answer(tmp_path):
    shutil.unpack_archive(ROOT / f"tests/released/format-{FORMAT}.tar.xz", tmp_path, filter="data")
    queries = re.findall(r"```sparql\n(.*?)```", (ROOT / "docs/data-model.md").read_text(), re.DOTALL)
    assert queries
    for query in queries:
        rows = list(kgtool.query(query).values())
        assert rows and all(None not in row for row in rows), query
