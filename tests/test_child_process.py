import os
import shutil
import sys

import pytest

from kgtool.child_process import LimitError, Limits, in_child_process
from kgtool.errors import KgtoolError


@pytest.mark.skipif(sys.platform == "win32", reason="it has no `false`")
def test_a_child_that_dies_before_it_has_read_its_job_is_a_message(monkeypatch):
    monkeypatch.setattr("sys.executable", shutil.which("false"))
    more_than_a_pipe_holds = "x" * 2**22
    with pytest.raises(LimitError, match="ended without an answer"):
        in_child_process(len, more_than_a_pipe_holds)


def test_an_exception_in_the_child_is_named_and_not_taken_for_lack_of_memory():
    with pytest.raises(KgtoolError, match="failed with ValueError: invalid literal") as raised:
        in_child_process(int, "seven")
    assert "memory" not in str(raised.value)
    assert "Traceback" in raised.value.__notes__[0]


def test_a_job_is_stopped_at_its_memory_limit():
    holding = "import time; held = b'x' * 2**28; time.sleep(300)"
    with pytest.raises(LimitError, match="stopped at 128 MiB"):
        in_child_process(exec, holding, limits=Limits(memory_bytes=2**27))


def test_a_job_has_no_part_in_the_pipe_that_ties_it_to_its_parent():
    assert in_child_process(os.read, 0, 1) == b""


@pytest.mark.parametrize(
    ("job", "cause"), [((bytearray, 2**60), "ran out of memory"), ((os._exit, 3), "status was 3")]
)
def test_a_child_that_ends_says_how(job, cause):
    with pytest.raises(LimitError, match=cause):
        in_child_process(*job)
