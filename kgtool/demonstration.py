"""The whole loop on a small example: load, classify, evaluate, query, check, review, export."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from shutil import copyfile, rmtree

import kgtool
from kgtool.graphs.inputs import PathLike
from kgtool.packaged import packaged_path

VOCABULARY, PAIRS, CURATED = "sky.ttl", "sky-pairs.csv", "sky-curated.ttl"


@dataclass(frozen=True)
class Step:
    #: The command that does the same.
    command: str
    result: object


def demo(folder: PathLike | None = None, *, llm: str | None = None) -> Iterator[Step]:
    """Run the example step by step in a new folder, with a store of its own, and leave curated SKOS there.

    Most proposals stay pending, to be reviewed in the browser.
    """
    names = (Path(f"kgtool-demo-{n}" if n > 1 else "kgtool-demo") for n in count(1))
    home = Path(folder) if folder else next(name for name in names if not name.exists())
    if home.exists() and any(home.iterdir()):
        raise kgtool.KgtoolError(f"{home} holds other files. Give the demo a new or empty folder.")
    home.mkdir(parents=True, exist_ok=True)
    try:
        yield from _steps(home, llm)
    except (kgtool.KgtoolError, KeyboardInterrupt):
        # So that the same command can be tried again, say once there is a network.
        rmtree(home / "kgtool-store", ignore_errors=True)
        for name in (VOCABULARY, PAIRS):
            (home / name).unlink(missing_ok=True)
        if not folder:
            home.rmdir()
        raise


def _steps(home: Path, llm: str | None) -> Iterator[Step]:
    for name in (VOCABULARY, PAIRS):
        copyfile(packaged_path(f"examples/{name}"), home / name)
    store = home / "kgtool-store"
    model = f" --llm {shlex.quote(llm)}" if llm else ""

    yield Step(f"cd {shlex.quote(str(home))}", None)
    yield Step(f"kgtool load {VOCABULARY} --as sky", kgtool.load(home / VOCABULARY, name="sky", store=store))
    yield Step(
        f"kgtool relations classify {PAIRS} --vocab sky --run guesses{model}",
        kgtool.relations.classify(home / PAIRS, vocab="sky", run="guesses", llm=llm, store=store),
    )
    yield Step(
        f"kgtool evaluate guesses --gold {PAIRS}", kgtool.evaluate("guesses", gold=home / PAIRS, store=store)
    )
    yield Step("kgtool query predicted-parents", kgtool.query("predicted-parents", store=store))
    yield Step("kgtool check sky --with guesses", kgtool.check("sky", with_run="guesses", store=store))
    proposals = kgtool.review.list_proposals("guesses", store=store)
    if surest := [each.number for each in proposals if each.relation == "has parent"][:3]:
        yield Step(
            f"kgtool review accept guesses {' '.join(map(str, surest))} --skip-conflicts --who demo",
            kgtool.review.accept("guesses", surest, skip_conflicts=True, who="demo", store=store),
        )
    kgtool.export("sky", home / CURATED, store=store)
    yield Step(f"kgtool export sky -o {CURATED}", home / CURATED)
