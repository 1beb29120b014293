"""Time `kgtool check` as a whole process.

python benchmarks/checks.py pyshacl VOCABULARY                   beside pySHACL on rdflib, comparing results
python benchmarks/checks.py scale 207000 [--xl]                  on a generated vocabulary with known faults
"""

import argparse
import json
import statistics
import sys
from collections import Counter, defaultdict
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from generated_vocabulary import write_vocabulary
from measuring import KGTOOL, Cost, measure
from pyoxigraph import RdfFormat, Store

RESULTS = """PREFIX sh: <http://www.w3.org/ns/shacl#>
SELECT DISTINCT ?shape ?focus ?path ?value WHERE {
  [] sh:result ?result . ?result sh:sourceShape ?shape ; sh:focusNode ?focus ; sh:value ?value .
  OPTIONAL { ?result sh:resultPath ?path }
}"""


def median_cost(*command: object, times: int = 1) -> Cost:
    costs = [measure(*command).cost for _ in range(times)]
    return Cost(*map(statistics.median, zip(*costs, strict=True)))


def check(vocabulary: object, report: Path, *options: object, times: int = 1) -> Cost:
    return median_cost(KGTOOL, "check", vocabulary, "--fail-on", "never", "-o", report, *options, times=times)


def as_skos(vocabulary: Path, scratch: Path) -> Path:
    """pySHACL gets valid SKOS, which the IEEE Thesaurus is not."""
    store, skos = ("--store", scratch / "store"), scratch / "vocabulary.ttl"
    measure(KGTOOL, "load", vocabulary, "--as", "vocabulary", *store)
    measure(KGTOOL, "export", "vocabulary", "-o", skos, *store)
    return skos


def compare(ours: Cost, name: str, theirs: Cost) -> None:
    print(f"kgtool: {ours}\n{name}: {theirs}")
    print(f"{theirs.seconds / ours.seconds:.1f}x, by CPU time {theirs.cpu_seconds / ours.cpu_seconds:.1f}x")


def beside_pyshacl(vocabulary: Path, scratch: Path) -> None:
    ours, theirs = scratch / "ours.ttl", scratch / "theirs.ttl"
    cost = median_cost(sys.executable, __file__, "validate", as_skos(vocabulary, scratch), "--report", theirs)
    compare(check(vocabulary, ours, times=3), "pySHACL", cost)
    found, expected = results(ours), results(theirs)
    differing = Counter(shape.value for shape, *_ in found ^ expected)
    print(f"results: {len(found):,} and {len(expected):,}; differing: {dict(differing) or 'none'}")


def results(report: Path) -> set[tuple]:
    store = Store()
    store.load(path=report, format=RdfFormat.TURTLE)
    return set(map(tuple, store.query(RESULTS)))


def validate(vocabulary: Path, report: Path) -> None:
    """pySHACL, helped: as it comes, it has rdflib parse each query again for every focus node."""
    import pyshacl
    import rdflib
    from rdflib.plugins.sparql import prepareQuery, processor

    from kgtool.checks.shapes import shape_files

    prepared, query = cache(prepareQuery), processor.SPARQLProcessor.query
    processor.SPARQLProcessor.query = lambda self, text, *rest, **named: query(
        self, prepared(text), *rest, **named
    )
    shapes = rdflib.Graph()
    for file in shape_files():
        shapes.parse(file)
    pyshacl.validate(rdflib.Graph().parse(vocabulary), shacl_graph=shapes)[1].serialize(
        report, "nt", encoding="utf-8"
    )


def at_scale(size: int, scratch: Path, xl: bool) -> None:
    vocabulary, report, store = scratch / "vocabulary.ttl", scratch / "report.json", scratch / "store"
    planted = write_vocabulary(vocabulary, size, xl=xl)
    print(
        f"load: {median_cost(KGTOOL, 'load', vocabulary, '--as', 'generated', '--store', store)}", flush=True
    )
    print(f"check: {check('generated', report, '--store', store)}")
    found = defaultdict(set)
    for finding in json.loads(report.read_bytes())["findings"]:
        found[finding["check"]].add(frozenset(finding["focus"]))
    for name, faults in planted.items():
        print(
            f"{name}: {len(faults & found[name])} of {len(faults)} found, {len(found[name] - faults)} others"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("job", choices=["pyshacl", "scale", "validate"])
    parser.add_argument("input")
    parser.add_argument("--report", type=Path)
    parser.add_argument("--xl", action="store_true", help="generate the labels in SKOS-XL")
    arguments = parser.parse_args()
    with TemporaryDirectory() as scratch:
        match arguments.job:
            case "pyshacl":
                beside_pyshacl(Path(arguments.input), Path(scratch))
            case "scale":
                at_scale(int(arguments.input), Path(scratch), arguments.xl)
            case "validate":
                validate(Path(arguments.input), arguments.report)


if __name__ == "__main__":
    main()
