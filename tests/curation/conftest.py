import pytest

import kgtool


@pytest.fixture
def load(turtle):
    """Loads `v`, or its next version: a concept for each name, and further Turtle."""

    def concepts(names, more="", **options):
        body = "".join(f':{name} a skos:Concept ; skos:prefLabel "{name}"@en . ' for name in names.split())
        kgtool.load(turtle(body + more), name="v", replace=True, **options)

    return concepts


@pytest.fixture
def stated():
    """The pairs that `v` exports for a property, as texts and local names."""

    def pairs(predicate):
        found = kgtool.export_graph("v").subject_objects(predicate)
        return {tuple(str(end).removeprefix("https://example.org/") for end in pair) for pair in found}

    return pairs


@pytest.fixture
def proposed(tmp_path):
    """Proposes a file with this text to `v`, and gives the run's name."""

    def run(text, suffix=".csv", **options):
        name = f"run{len(kgtool.list_graphs())}"
        (path := tmp_path / f"{name}{suffix}").write_text(text, encoding="utf-8")
        kgtool.propose(path, vocab="v", run=name, **options)
        return name

    return run


@pytest.fixture
def pairs(proposed):
    """As `proposed`, for rows such as `Cars,Sedans,broader`."""
    return lambda *rows, **options: proposed("\n".join(["subject,object,relation,score", *rows]), **options)
