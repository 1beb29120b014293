"""Runs the tests that need a disk which they can fill, in a mount namespace of their own."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest


def test_writes_to_a_full_disk(tmp_path):
    mounted = ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs -o size=16m small "$0" && exec "$@"', tmp_path]
    if not shutil.which("unshare") or subprocess.run([*mounted, "true"], capture_output=True).returncode:
        pytest.skip("this account may not mount a file system")
    tests = Path(__file__).with_name("on_a_small_disk.py")
    done = subprocess.run(
        [
            *mounted,
            sys.executable,
            "-m",
            "pytest",
            "-q",
            "-p",
            "no:cacheprovider",
            "--basetemp",
            f"{tmp_path}-inner",
            tests,
        ],
        env=os.environ | {"SMALL_DISK": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout
