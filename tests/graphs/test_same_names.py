"""What is read when a source has the name of a folder beside the store."""

from pathlib import Path

import kgtool
from kgtool.graphs.documents import open_documents
from kgtool.store.folder import StoreFolder


def test_a_loaded_corpus_is_read_from_the_store_where_its_decisions_are(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("corpus").mkdir()
    Path("corpus/a.txt").write_text("We used SPSS.")
    Path("corpus/a.ann").write_text("T1\tApplication_Usage 8 12\tSPSS\n")
    kgtool.load("corpus", name="corpus")
    Path("corpus/a.ann").write_text("")
    for name, expected in [("corpus", ["SPSS"]), ("./corpus", [])]:
        with open_documents(name, StoreFolder()) as opened:
            assert [mention.text for each in opened for mention in each.mentions] == expected
