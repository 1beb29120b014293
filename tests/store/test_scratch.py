import subprocess
import sys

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
