import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

from rdflib import SKOS, Graph
from rdflib.compare import isomorphic

ROOT = Path(__file__).parents[1]


def test_the_wheel_runs_the_demo_from_any_folder(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True
    )
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    for folder in ("ontologies", "shapes", "sparql", "examples"):
        assert any((tmp_path / "site/kgtool/_data" / folder).iterdir())

    def python(*arguments):
        environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
        done = subprocess.run(
            [sys.executable, *arguments], cwd=tmp_path, env=environment, capture_output=True
        )
        assert done.returncode == 0, done.stderr.decode()
        return done.stdout.decode()

    assert python("-c", "import kgtool; print(kgtool.__file__)").startswith(str(tmp_path))
    printed = python("-m", "kgtool", "demo")
    assert "macro_f1" in printed and printed.endswith("kgtool serve --store kgtool-demo/kgtool-store\n")
    assert "has parent" in python("-m", "kgtool", "review", "list", "guesses", "--store", printed.split()[-1])
    curated = Graph().parse(tmp_path / "kgtool-demo/sky-curated.ttl")
    source = Graph().parse(tmp_path / "kgtool-demo/sky.ttl")
    assert not source - curated
    assert (None, SKOS.broader, None) in curated - source


def test_the_python_page_runs(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "work")
    monkeypatch.chdir(tmp_path / "work")
    names = {}
    exec(re.search(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)[1], names)
    assert isomorphic(names["graph"], Graph().parse("sky-curated.ttl"))
