"""Freezes today's format: `python -m tests.released.freeze`. Run it once, when a release raises the format.

The archive holds a store with every kind of source, run, decision and model, its backup, and what they gave.
"""

import json
import os
import re
import shutil
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import kgtool
import kgtool.mentions
from kgtool.formats.table_writer import write_table
from kgtool.packaged import packaged_path
from kgtool.relations.short_prompt import PREFIX
from kgtool.store.catalogue import FORMAT
from kgtool.terms import Pair, Relation
from tests.released.observing import PREDICTIONS, contents
from tests.released.tiny_bases import save_encoder, save_language_model
from tests.subject_fixtures import made_up_records, write_lines, write_vocabulary

ANNOTATED = Path(kgtool.mentions.__file__).parent / "data" / "examples.txt"
GOODS = "bread cheese shoes chairs knives carpets boats clocks lamps hats tents soap bricks maps"
KINDS = "alpine antique baltic budget coastal danish imported luxury modern nordic rustic urban"
TUNING = {"epochs": 25, "learning_rate": 4e-3, "batch_size": 16, "accumulation": 1, "rank": 4}
#: What a store respells or renames, and an export must not.
AWKWARD = """
sky:Stars skos:notation "007"^^<http://www.w3.org/2001/XMLSchema#int> ; skos:altLabel "Suns"@en-GB ;
    skos:note [ skos:definition "Say \\"é\\"\\nin two lines" ] .
"""


def pairs_of(kinds):
    for kind in kinds:
        for good in GOODS.split()[:4]:
            yield Pair(good, f"{kind} {good}", Relation.BROADER)
            yield Pair(f"{kind} {good} again", f"{good} {kind} again", Relation.SAME_AS)
            yield Pair(f"{kind} {good} stone", f"{kind} maps stone", Relation.OTHER)


def write_inputs():
    Path("sky.ttl").write_text(packaged_path("examples/sky.ttl").read_text() + AWKWARD, encoding="utf-8")
    shutil.copy(packaged_path("examples/sky-pairs.csv"), "pairs.csv")
    for name, kinds in (("learnt-pairs.csv", KINDS.split()[:9]), ("new-pairs.csv", KINDS.split()[9:])):
        rows = [(each.subject, each.object, str(each.relation)) for each in pairs_of(kinds)]
        write_table(Path(name), ["subject", "object", "relation"], rows)
    rows = [(good, "", f"{good} goods") for good in GOODS.split()]
    rows += [(f"{kind} {good}", good, f"{good} {kind}") for good in GOODS.split() for kind in KINDS.split()]
    write_table(Path("shop.csv"), ["prefLabel", "broader", "altLabel"], rows)
    Path("terms.txt").write_text("Neutron Stars\nDwarf Planets\nSpiral Galaxies\n")
    Path("article.txt").write_text("\n".join(ANNOTATED.read_text().splitlines()[:3]))
    write_vocabulary(Path("subjects.ttl"))
    write_lines(Path("records.jsonl"), made_up_records(120, seed=1))
    write_lines(Path("new-records.jsonl"), [r for r in made_up_records(8, seed=1) if len(r["subjects"]) == 1])
    text = "\n".join(path.read_text(encoding="utf-8") for path in [ANNOTATED, *sorted(Path().glob("*.*"))])
    save_encoder("encoder", re.findall(r"[^\W\d]+|\d|\S", f"{text} {text.lower()}"))
    save_language_model("llm", PREFIX * 50 + text)


def train_models():
    pairs, records = "learnt-pairs.csv", "records.jsonl"
    kgtool.relations.train(pairs, model="relations-screen", encoder="encoder", probe_pairs=0)
    kgtool.relations.train(pairs, model="relations-probe", encoder="encoder", llm="llm")
    kgtool.relations.train(pairs, model="relations-adapter", llm="llm", lora=True, settings=TUNING)
    kgtool.taxonomy.train("shop.csv", model="taxonomy", encoder="encoder")
    kgtool.subjects.train(records, vocab="subjects", model="subjects-fast", profile="fast")
    kgtool.subjects.train(records, vocab="subjects", model="subjects-best", encoder="encoder")
    kgtool.subjects.finetune(
        "new-records.jsonl",
        vocab="subjects",
        model="subjects-adapter",
        llm="llm",
        stages=["supervised"],
        settings=TUNING | {"epochs": 150},
    )
    kgtool.mentions.train("corpus", model="mentions-fast", profile="fast", encoder="encoder")
    with patch("kgtool.mentions.learning.fine_tuning._RATES", (1e-3, 2e-2)):
        kgtool.mentions.train("corpus", model="mentions-best", encoder="encoder", epochs=150)


def predict_and_decide():
    screen, ranker = ({"model": name, "encoder": "encoder"} for name in ("relations-screen", "taxonomy"))
    kgtool.relations.classify("pairs", vocab="sky", run="pairs-run", **screen)
    kgtool.taxonomy.extend("sky", "terms.txt", run="extension-run", **ranker)
    kgtool.taxonomy.build("terms.txt", run="building-run", llm="none", **ranker)
    kgtool.taxonomy.audit("sky", run="audit-run", **ranker)
    kgtool.subjects.suggest("new-records.jsonl", model="subjects-fast", run="subjects-run", limit=2)
    kgtool.mentions.extract("article.txt", model="mentions-fast", run="mentions-run")
    for run in ("pairs-run", "extension-run", "building-run", "subjects-run", "mentions-run"):
        first, second, *_ = (each.number for each in kgtool.review.list_proposals(run))
        kgtool.review.accept(run, [first], why="It is «right».")
        kgtool.review.reject(run, [second])
    kgtool.mentions.train("mentions-run", model="mentions-corrected", base="mentions-fast")
    kgtool.review.retract("sky", "Eclipses", "broader", "Astronomy")
    kgtool.review.retract("sky", "Comets", "broader", "Celestial bodies")
    kgtool.review.undo()
    kgtool.edit.add("sky", "Red giants", parents="Stars")
    kgtool.edit.rename("sky", "Exoplanets", "Extrasolar planets")
    kgtool.edit.merge("sky", "Variable stars", into="Stars")
    kgtool.edit.state("sky", "Red giants", "definition", "Cool and luminous stars.")
    Path("outline.md").write_text("- Comets\n  - Sungrazers\n  - Periodic comets\n")
    kgtool.propose("outline.md", vocab="sky", run="proposed-run")
    kgtool.review.accept("proposed-run", [1], instead="Celestial bodies")


def freeze(archive):
    os.environ.update(KGTOOL_STORE="store", KGTOOL_REVIEWER="editor", KGTOOL_CACHE="../cache")
    write_inputs()
    for path in ("sky.ttl", "pairs.csv", "subjects.ttl", "new-records.jsonl"):
        kgtool.load(path, name=Path(path).stem)
    for suffix in (".txt", ".ann"):
        shutil.copy(ANNOTATED.with_suffix(suffix), ".")
    kgtool.load(ANNOTATED.name, name="corpus")
    train_models()
    predict_and_decide()
    expected = {"contents": contents()}
    kgtool.backup("backup.zip")
    kept = shutil.copytree(".", "../kept", ignore=shutil.ignore_patterns("exported.nt", "LOG*"))
    expected["predictions"] = {name: predict(name) for name, predict in PREDICTIONS.items()}
    Path(kept, "expected.json").write_text(json.dumps(expected, indent=1), encoding="utf-8")
    shutil.make_archive(archive, "xztar", Path(kept).resolve())


if __name__ == "__main__":
    archive = Path(__file__).resolve().with_name(f"format-{FORMAT}")
    if archive.with_suffix(".tar.xz").exists():
        raise SystemExit(f"Format {FORMAT} is frozen already.")
    with TemporaryDirectory() as scratch:
        Path(scratch, "work").mkdir()
        with chdir(Path(scratch, "work")):
            freeze(str(archive))
