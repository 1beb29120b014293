import inspect
import json
import subprocess
import sys
from functools import reduce
from pathlib import Path

import click
import pytest

import kgtool
from kgtool.cli import main
from kgtool.cli.output import print_rows
from kgtool.packaged import packaged_path

MANUAL = Path(__file__).parents[2] / "docs" / "commands.md"


def leaves(group=main, path=("kgtool",)):
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        if isinstance(command, click.Group):
            yield from leaves(command, (*path, name))
        else:
            yield " ".join((*path, name)), command


@pytest.mark.parametrize(("name", "command"), list(leaves()), ids=[name for name, _ in leaves()])
def test_every_command_has_an_example_and_is_in_the_manual(name, command):
    assert name in command.help
    [row] = [
        line
        for line in MANUAL.read_text("utf-8").splitlines()
        if line.startswith((f"| `{name} ", f"| `{name}`"))
    ]
    options = [each for each in command.params if isinstance(each, click.Option)]
    shared = {"--store", "--format"}
    assert [
        each.name for each in options if not any(flag in row or flag in shared for flag in each.opts)
    ] == []


@pytest.mark.parametrize(("name", "command"), list(leaves()), ids=[name for name, _ in leaves()])
def test_every_option_is_a_keyword_of_the_function_with_the_same_default(name, command):
    groups = name.split()[1:-1]
    function = reduce(getattr, [*groups, command.callback.__name__], kgtool)
    keywords = inspect.signature(function).parameters
    dotted = ".".join([*groups, command.callback.__name__])
    assert f"| `{name.removeprefix('kgtool ')}` | `{dotted}(" in MANUAL.with_name("python.md").read_text(
        "utf-8"
    )
    if "llm_options" in keywords:
        keywords = {**keywords, **inspect.signature(kgtool.subjects.LlmOptions).parameters}
    # These only choose what is printed, and the exit status.
    options = [each for each in command.params if each.name not in ("form", "fail_on", "list")]
    for option in (each for each in options if isinstance(each, click.Option)):
        default = keywords[option.name].default
        if isinstance(option.default, str | int | float):
            assert option.default == (",".join(default) if isinstance(default, tuple) else default)


def imported_by(*commands):
    script = f"""
import sys
from kgtool.cli import main
for command in {commands!r}:
    assert not main(command, standalone_mode=False)
print(*sys.modules)"""
    return set(
        subprocess.run([sys.executable, "-c", script], capture_output=True, check=True)
        .stdout.decode()
        .split()
    )


def test_help_imports_no_library_but_click():
    assert not imported_by(["--help"]) & {"pyoxigraph", "numpy", "rdflib", "lxml", "torch"}


def test_commands_without_a_model_import_no_torch(sky, pair_run, tmp_path):
    pair_run([("Stars", "Red giants", "broader", 0.9)])
    modules = imported_by(
        ["load", str(packaged_path("examples/sky-pairs.csv")), "--as", "gold"],
        ["list"],
        ["show", "run"],
        ["query", "runs"],
        ["evaluate", "run", "--gold", "gold"],
        ["check", "sky", "--with", "run"],
        ["review", "accept", "run", "1"],
        ["export", "sky", "-o", str(tmp_path / "sky.ttl")],
        ["diff", "sky", "sky"],
        ["backup", str(tmp_path / "all.zip")],
    )
    assert not modules & {"torch", "transformers", "rdflib"}


def test_the_store_option_works_before_and_after_the_command(cli, turtle, tmp_path, store):
    cli("--store", tmp_path / "other", "load", turtle(":a :b :c ."), "--as", "x")
    listed = json.loads(cli("list", "--store", tmp_path / "other", "--format", "json").stdout)
    assert [entry["name"] for entry in listed] == ["x"]
    assert not store.exists()


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (["show", "skye"], "Did you mean 'sky'"),
        (["load", "absent.ttl", "--as", "x"], "absent.ttl"),
        (["export", "absent.ttl", "-o", "out.ttl"], "no such file"),
        (["export", "sky", "-o", "absent/out.ttl"], "cannot write there"),
        (["query", "SELECT * {"], "Not a valid"),
        (["query", "parents"], "predicted-parents"),
        (["review", "list", "sky"], "holds no proposals"),
    ],
)
def test_a_failure_is_a_message_and_status_2(cli, sky, command, cause):
    result = cli(*command, status=2)
    assert cause in result.stderr and not result.stdout


@pytest.mark.parametrize(("terminal", "lines"), [(True, 2), (False, 1)])
def test_a_long_cell_wraps_only_on_a_terminal(capsys, monkeypatch, terminal, lines):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: terminal)
    print_rows(["title", "subject"], [["word " * 20, "Bees"]])
    header, _, *rows = capsys.readouterr().out.splitlines()
    assert len(rows) == lines and "".join(rows).count("word") == 20
    assert (rows[0].index("Bees") == header.index("subject")) == terminal


@pytest.mark.parametrize("error", [MemoryError(), RuntimeError("DefaultCPUAllocator: can't allocate memory")])
def test_running_out_of_memory_is_a_clear_error(cli, monkeypatch, error):
    def exhausted(**_):
        raise error

    monkeypatch.setattr("kgtool.list_graphs", exhausted)
    assert "memory ran out" in cli("list", status=2).output


def as_typed(*arguments):
    return [sys.executable, "-m", "kgtool", *arguments]


def test_results_and_messages_are_the_same_bytes_whatever_the_systems_code_page(turtle, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    asking = ["query", "SELECT ?o { ?s ?p ?o }", "--graph", turtle(r':a :p "Ωμέγα\nä" .'), "--format", "csv"]
    assert subprocess.check_output(as_typed(*asking)).decode() == 'o\n"Ωμέγα\nä"\n'
    assert "Ωμέγα" in subprocess.run(as_typed("query", "Ωμέγα"), capture_output=True).stderr.decode()


def test_an_argument_is_taken_as_it_was_typed(sky):
    asking = as_typed("query", 'SELECT $PATH { BIND("$$ 5%% %PATH%" AS $PATH) }', "--format", "csv")
    assert subprocess.check_output(asking) == b"PATH\n$$ 5%% %PATH%\n"


@pytest.mark.skipif(sys.platform != "win32", reason="elsewhere the shell expands wildcards")
def test_wildcards_name_files_on_windows(turtle, tmp_path):
    (tmp_path / "new [2]").mkdir()
    for name in "ab":
        turtle(f":{name} :p :o .", f"new [2]/{name}.ttl")
    assert b"2 triples" in subprocess.check_output(as_typed("load", tmp_path / "new [2]/*.ttl", "--as", "x"))


def test_a_reader_that_stops_early_is_no_failure(sky):
    asking = as_typed("query", "SELECT * { ?s ?p ?o . ?a a ?b }", "--format", "csv")
    with subprocess.Popen(asking, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as command:
        command.stdout.readline()
        command.stdout.close()
        assert (command.stderr.read(), command.wait()) == (b"", 0)
