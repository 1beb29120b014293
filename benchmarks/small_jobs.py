"""The CPU time of small jobs with downloaded models, as multiples of `import torch`.

    python -m benchmarks.small_jobs [ROW]... [--repeat N]

Each job runs first with an empty cache, and then on terms that no cache holds. The median of those counts.
"""

import argparse
import compileall
import json
import os
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.measuring import KGTOOL, measure

ROOT = Path(__file__).parents[1]
SKY = ROOT / "examples" / "sky.ttl"
JOBS = {
    "classify": ["relations", "classify", "pairs.csv"],
    "extend": ["taxonomy", "extend", SKY, "terms.txt"],
    "match": ["mappings", "match", "other.ttl", SKY],
    "reconcile": ["reconcile", "pairs.csv", "--vocab", SKY, "--column", "object", "-o", "matched.csv"],
    "suggest": ["subjects", "suggest", "records.jsonl", "--vocab", SKY],
}
#: Five terms for each run. The built-in model is in doubt about the first and each of the others.
TERMS = [
    ("Harbours", "Fishing", "Docks", "Ports", "Transport"),
    ("Nebulae", "Star formation", "Interstellar dust", "Gas clouds", "Supernova remnants"),
    ("Moons", "Satellites", "Tides", "Planetary rings", "Orbits"),
    ("Meteors", "Meteorites", "Fireballs", "Impact craters", "Asteroids"),
    ("Observatories", "Domes", "Radio dishes", "Planetariums", "Sky surveys"),
    ("Calendars", "Timekeeping", "Almanacs", "Leap years", "Seasons"),
]


def write_inputs(folder: Path, first: str, *others: str) -> None:
    rows = [f"{first},{other}" for other in others]
    concepts = [f'<urn:x:{at}> a s:Concept; s:prefLabel "{term}"@en .' for at, term in enumerate(others)]
    for name, lines in {
        "pairs.csv": ["subject,object", *rows],
        "terms.txt": others[:2],
        "other.ttl": ["@prefix s: <http://www.w3.org/2004/02/skos/core#> .", *concepts],
        "records.jsonl": [json.dumps({"text": f"{first} and {other} among the stars"}) for other in others],
    }.items():
        (folder / name).write_text("\n".join(lines) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=", ".join(JOBS))
    parser.add_argument("--repeat", type=int, default=3, choices=range(1, len(TERMS)))
    arguments = parser.parse_args()
    compileall.compile_dir(ROOT / "kgtool", quiet=2)  # As an installation does.
    print("| Job | CPU seconds | Times `import torch` | MB | First use: times | MB |\n" + "|---" * 6 + "|")
    for row in arguments.rows or JOBS:
        costs, imports = [], []
        with TemporaryDirectory() as work:
            for number, terms in enumerate(TERMS[: 1 + arguments.repeat]):
                write_inputs(Path(work), *terms)
                places = {"KGTOOL_CACHE": f"{work}/cache", "KGTOOL_STORE": f"{work}/store-{number}"}
                costs.append(measure(KGTOOL, *JOBS[row], cwd=work, env=os.environ | places).cost)
                imports.append(measure(sys.executable, "-c", "import torch").cost.cpu_seconds)
        (first, *later), unit = costs, median(imports)
        seconds, megabytes = median(each.cpu_seconds for each in later), max(each.megabytes for each in later)
        print(
            f"| `{row}` | {seconds:.2f} | {seconds / unit:.2f} "
            f"| {megabytes:,.0f} | {first.cpu_seconds / unit:.1f} | {first.megabytes:,.0f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
