import subprocess
import sys

import pytest

from kgtool.store.scratch import scratch_folder

KILLED = """
import os, pathlib, sys
from kgtool.store.scratch import scratch_folder

with scratch_folder(pathlib.Path(sys.argv[1])) as folder:
    (folder / "half").touch()
    os.kill(os.getpid(), 9)
"""


def test_what_a_killed_command_left_is_swept_and_work_in_progress_is_not(tmp_path):
    with scratch_folder(tmp_path) as in_use:
        assert subprocess.run([sys.executable, "-c", KILLED, tmp_path]).returncode in (-9, 9)
        assert list(tmp_path.glob("*/half"))
        with scratch_folder(tmp_path):
            assert in_use.exists() and not list(tmp_path.glob("*/half"))
    assert not list(tmp_path.iterdir())


def test_what_cannot_be_deleted_at_once_is_swept_later(tmp_path, monkeypatch):
    with monkeypatch.context() as as_if_open, scratch_folder(tmp_path) as folder:
        as_if_open.setattr("shutil.rmtree", lambda *_, **__: None)
    assert folder.exists()
    with scratch_folder(tmp_path):
        pass
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(sys.platform != "win32", reason="elsewhere an open file can be replaced")
def test_an_output_that_is_open_in_another_program_is_explained_and_kept(sky, cli, tmp_path, monkeypatch):
    monkeypatch.setattr("kgtool.store.locks._TRIES", 1)
    (output := tmp_path / "sky.xlsx").write_text("earlier")
    with output.open():
        assert "close it" in cli("export", "sky", "-o", output, status=2).stderr
    assert output.read_text() == "earlier" and not list(tmp_path.glob(".kgtool-*"))
