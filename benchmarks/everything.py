"""Time every command through the command line, Python and HTTP, and print the table.

    python benchmarks/everything.py DATA WORK                      all that WORK has no figure for
    python benchmarks/everything.py DATA WORK review load --again  the rows whose names start so, afresh

DATA holds `tib-sid/`, `gnd/`, `somesci/` and `relation-pairs/`. WORK keeps inputs, stores and results.
"""

import argparse
import json
import sys
import time
from pathlib import Path

from measuring import CommandError
from timed.jobs import JOBS, SIZES
from timed.running import Runner
from timed.table import WAYS, cell, table


def chosen(options):
    for job in JOBS.values():
        wanted = job.name.startswith(tuple(options.rows or [""])) and options.models in (None, job.slow)
        for size in job.sizes if job.call and wanted else ():
            for way in options.ways if size in options.sizes else ():
                # The usual size only shows the growth, which is the same in every way.
                if way == "command_line" or (size != "usual" and (way == "python" or job.requests)):
                    yield job, size, way


def main(options):
    options.work.mkdir(parents=True, exist_ok=True)
    file = options.work / f"results-{options.seed}.json"
    results = json.loads(file.read_text()) if file.exists() else {}
    end, failed = time.monotonic() + 60 * options.minutes, False
    for job, size, way in chosen(options):
        if time.monotonic() > end:
            break
        known = results.setdefault(job.name, {}).setdefault(size, {})
        if options.again or isinstance(known.get(way, ""), str):
            runner = Runner(options.data.resolve(), options.work.resolve(), size, options.seed, options.limit)
            try:
                known[way] = getattr(runner, way)(job)
            except CommandError as error:
                known[way], failed = "failed", True
                print(error, file=sys.stderr)
            print(f"{job.name}; {size}; {way}: {cell(known[way])}", file=sys.stderr, flush=True)
            file.write_text(json.dumps(results))
    print(*table(results), sep="\n")
    return failed


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("rows", nargs="*")
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=SIZES)
    parser.add_argument("--ways", nargs="+", choices=WAYS, default=WAYS)
    parser.add_argument(
        "--models", action=argparse.BooleanOptionalAction, help="only, or no, rows that run one"
    )
    parser.add_argument("--again", action="store_true", help="also rows that have a figure")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--limit", type=float, default=300, help="seconds after which a command is killed")
    parser.add_argument("--minutes", type=float, default=float("inf"), help="start no command after this")
    sys.exit(main(parser.parse_args()))
