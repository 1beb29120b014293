from pathlib import Path

import pytest

import kgtool
from kgtool.errors import KgtoolError
from kgtool.graphs.stored_names import stored_entry
from kgtool.store.folder import StoreFolder


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("is_corpus", [False, True])
def test_a_stored_source_goes_before_a_folder_of_its_name(sky, is_corpus):
    Path("sky").mkdir()
    found = [stored_entry(each, StoreFolder(), is_corpus=is_corpus) for each in ("sky", "./sky", Path("sky"))]
    assert [each and each.name for each in found] == ["sky", None, None]


def test_a_folder_of_records_goes_before_its_copy_only_as_a_corpus():
    Path("books").mkdir()
    Path("books/a.jsonl").write_text('{"title": "Bees", "abstract": "On bees."}\n')
    kgtool.load("books", name="books")
    assert stored_entry("books", StoreFolder()).content == "records"
    assert stored_entry("books", StoreFolder(), is_corpus=True) is None


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ("skye", "Did you mean 'sky'"),
        ("sky.ttl", "no such file\\.$"),
        ("https://example.org/v", "an address"),
    ],
)
def test_what_is_neither_is_named(sky, given, cause):
    with pytest.raises(KgtoolError, match=cause):
        stored_entry(given, StoreFolder())
