import shutil

import pytest

from kgtool.child_process import LimitError, in_child_process


def test_a_child_that_dies_before_it_has_read_its_job_is_a_message(monkeypatch):
    monkeypatch.setattr("sys.executable", shutil.which("false"))
    more_than_a_pipe_holds = "x" * 2**22
    with pytest.raises(LimitError, match="ended without an answer"):
        in_child_process(len, more_than_a_pipe_holds)
