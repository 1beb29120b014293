import json
import subprocess
import sys
from contextlib import suppress

import psutil
import pytest

import kgtool
from kgtool.querying.user_queries import packaged_queries
from tests.server_fixtures import PATIENCE, wait_until

ENDLESS = "SELECT (COUNT(*) AS ?n) { " + " ".join(f"?s{n} ?p{n} ?o{n} ." for n in range(7)) + " }"
#: The command, which gets Ctrl-C when its input closes. Windows cannot send that to a single process.
INTERRUPTIBLE = """
import os, signal, threading
from kgtool.cli import main

def interrupt(pipe):
    os.read(pipe, 1)
    signal.raise_signal(signal.SIGINT)

signal.signal(signal.SIGINT, signal.default_int_handler)
threading.Thread(target=interrupt, args=[os.dup(0)], daemon=True).start()
os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
main()
"""


def test_a_runaway_query_stops_at_its_timeout(sky):
    with pytest.raises(kgtool.KgtoolError, match="stopped after"):
        kgtool.query(ENDLESS, timeout=0.5)


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


@pytest.mark.parametrize("ending", ["interrupted", "killed"])
def test_a_query_ends_with_its_command(sky, ending, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    asking = [sys.executable, "-c", INTERRUPTIBLE, "query", ENDLESS]
    with subprocess.Popen(asking, stdin=subprocess.PIPE) as command:
        wait_until(lambda: [*tmp_path.glob("*/answer")])
        # Launchers may stand between them.
        [worker] = [
            each for each in psutil.Process(command.pid).children(recursive=True) if not each.children()
        ]
        started = worker.cpu_times().user
        wait_until(lambda: worker.cpu_times().user > started + 0.3)
        if ending == "killed":
            command.kill()
        else:
            command.stdin.close()
            assert command.wait(PATIENCE) == 130
    try:
        wait_until(lambda: has_ended(worker))
    finally:
        with suppress(psutil.NoSuchProcess):
            worker.kill()


def test_graph_limits_the_query_to_that_graph(sky, turtle):
    kgtool.load(turtle(":a :b :c ."), name="other")
    for pattern in ("?s ?p ?o", "GRAPH ?g { ?s ?p ?o }", "GRAPH graph:other { ?s ?p ?o }"):
        assert len(kgtool.query(f"SELECT * {{ {pattern} }}", graphs=["other"]).rows) == 1


def test_an_update_is_refused(sky):
    with pytest.raises(kgtool.KgtoolError, match="Not a valid SELECT"):
        kgtool.query("DELETE WHERE { ?s ?p ?o }")


def test_inferred_and_curated_triples_show_only_when_asked_for(sky, pair_run):
    pair_run([("Stars", "Red giants", "broader", 0.9)])
    kgtool.review.accept("run", [1])
    ask = 'ASK { [] skos:prefLabel "Red giants"@en ; skos:broaderTransitive/skos:prefLabel "Astronomy"@en }'
    for curated, infer in [(True, True), (True, False), (False, True)]:
        assert kgtool.query(ask, graphs=["sky"], curated=curated, infer=infer).boolean == (curated and infer)


@pytest.mark.parametrize("name", packaged_queries())
def test_packaged_queries_have_the_columns_that_they_state(sky, name):
    columns = ", ".join(kgtool.query(name).columns)
    assert f"# Columns: {columns}.\n" in packaged_queries()[name].read_text()


def test_formats_keep_text_as_text(cli, turtle):
    kgtool.load(turtle(r':a :b "=1+1\u001b[2J"@en .'), name="odd")
    query = "SELECT ?o ?none { ?s ?p ?o }"
    assert "\x1b" not in cli("query", query).stdout
    assert not cli("query", query, "--format", "csv").stdout.splitlines()[1].startswith("=")
    assert json.loads(cli("query", query, "--format", "json").stdout)["results"]["bindings"] == [
        {"o": {"type": "literal", "value": "=1+1\x1b[2J", "xml:lang": "en"}}
    ]
    assert "<https://example.org/a>" in cli("query", "DESCRIBE <https://example.org/a>").stdout
