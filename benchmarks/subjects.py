"""Subject indexing on TIB-SID and Makupalat, as whole processes: quality, time and memory.

    python benchmarks/subjects.py quality DATA WORK --profile fast
    python benchmarks/subjects.py untrained DATA WORK --dev 500
    python benchmarks/subjects.py annif DATA WORK --annif PATH/bin/annif --train 8000 --dev 2000
    python benchmarks/subjects.py classification DATA WORK --annif PATH/bin/annif
    python benchmarks/subjects.py scale DATA WORK --records 1000000 --concepts 207000

DATA holds `tib-sid/`, `gnd/` and `classification/`. WORK is a folder for stores and models.
"""

import argparse
import compileall
import csv
import gzip
import json
import os
import random
import shutil
import statistics
from importlib.util import find_spec
from itertools import count, islice
from pathlib import Path
from tempfile import TemporaryDirectory

from measuring import KGTOOL, measure

#: What each command took by the clock, under its label.
SECONDS = {}
ANNIF_PROJECTS = """
[DEFAULT]
language={language}
vocab=subjects
analyzer=snowball({stemmer})
limit=100
[bonsai]
name=Bonsai
backend=omikuji
cluster_balanced=False
cluster_k=100
max_depth=3
ngram=2
min_df=2
[mllm]
name=MLLM
backend=mllm
[both]
name=Both
backend=ensemble
sources=bonsai:0.807,mllm:0.193
"""


def timed(label, *command, cwd):
    """Run a command, print what it took, and return its output."""
    cost, output, _ = measure(*command, cwd=cwd)
    SECONDS[label] = cost.seconds
    print(f"{label}: {cost}", flush=True)
    return output


def read_split(data, name):
    with gzip.open(data / f"tib-sid/{name}.jsonl.gz") as file:
        return [json.loads(line) for line in file]


def write_lines(path, records):
    with path.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(record) + "\n" for record in records)
    return path


def evaluate(label, runs, gold, work):
    text = timed(f"evaluate {label}", KGTOOL, "evaluate", *runs, "--gold", gold, "--format", "json", cwd=work)
    (work / f"{'-'.join(runs)}-{label}.json").write_text(text)
    for found in json.loads(text) if len(runs) > 1 else [json.loads(text)]:
        for name, means in (("over records", found), ("over cells", found["over_cells"])):
            figures = ", ".join(
                f"{key} {means[key]:.4f}" for key in ("ndcg_at_5", "ndcg_at_20", "mean_recall")
            )
            print(f"  {found['run']}, {means['records']:,} records, {name}: {figures}", flush=True)
        print(f"  precision at 1 {found['at_k'][0]['precision']:.4f}, best cut {found['best_cut']}")


def train(label, corpus, vocabulary, profile, work):
    options = "--vocab", vocabulary, "--model", label, "--profile", profile
    print(timed(f"train {label}", KGTOOL, "subjects", "train", corpus, *options, cwd=work))


def suggest(model, records, run, limit, work):
    options = "--model", model, "--run", run, "--limit", limit, "-o", f"{run}.out.jsonl"
    timed(f"suggest {run}", KGTOOL, "subjects", "suggest", records, *options, cwd=work)


def with_english(data, work):
    """The German names, and the machine-translated English ones beside them."""

    def names(lines):
        rows = (line.rstrip("\n").split("\t") for line in lines)
        return {row[0].strip("<>").rpartition("/")[2]: row[1] for row in rows}

    german = names((data / "gnd/gnd-subjects-de.tsv").read_text(encoding="utf-8").splitlines())
    with gzip.open(data / "gnd/gnd-core-labels-en.tsv.gz", "rt", encoding="utf-8") as file:
        english = names(file)
    with (work / "gnd-de-en.csv").open("w", encoding="utf-8", newline="") as file:
        rows = ((f"http://d-nb.info/gnd/{key}", name, english.get(key, "")) for key, name in german.items())
        csv.writer(file).writerows([("uri", "label_de", "label_en"), *rows])
    return work / "gnd-de-en.csv"


def quality(data, work, options):
    profile, dev = options.profile, data / "tib-sid/dev.jsonl.gz"
    vocabulary = with_english(data, work) if options.english else data / "gnd/gnd-subjects-de.tsv"
    train(profile, data / "tib-sid/train.jsonl.gz", vocabulary, profile, work)
    records = read_split(data, "dev")
    suggest(profile, dev, f"{profile}-dev", options.limit, work)
    evaluate("dev", [f"{profile}-dev"], dev, work)
    seen = {record["metadata"]["title"].casefold() for record in read_split(data, "train")}
    unseen = (record for record in records if record["metadata"]["title"].casefold() not in seen)
    evaluate("new-titles", [f"{profile}-dev"], write_lines(work / "new-titles.jsonl", unseen), work)


def untrained(data, work, options):
    """Labels and the encoder alone, on a sample."""
    dev = write_lines(work / "sample.jsonl", random.Random(0).sample(read_split(data, "dev"), options.dev))
    settings = "--vocab", data / "gnd/gnd-subjects-de.tsv", "--language", "de", "--run", "untrained"
    timed("suggest", KGTOOL, "subjects", "suggest", dev, *settings, cwd=work)
    evaluate("sample", ["untrained"], dev, work)


def annif(data, work, options):
    """Both systems on the same random records. Annif reads the title as the start of the text."""
    vocabulary, chance = data / "gnd/gnd-subjects-de.tsv", random.Random(0)
    for name, size in (("train", options.train), ("dev", options.dev)):
        records = chance.sample(read_split(data, name), size)
        write_lines(work / f"{name}.jsonl", records)
        joined = ({**each, "text": f"{each['metadata']['title']}\n{each['text']}"} for each in records)
        write_lines(work / f"annif-{name}.jsonl", joined)
    run_annif(options.annif, vocabulary, "de", "german", ("annif-train.jsonl", "annif-dev.jsonl"), work)
    training = sum(SECONDS[f"annif {step}"] for step in ("load-vocab", "train bonsai", "train mllm"))
    # pip did this for Annif, but does not for a checkout.
    compileall.compile_dir(Path(find_spec("kgtool").origin).parent, quiet=1)
    times = []
    for _ in range(3 if options.profile == "fast" else 1):
        train(options.profile, "train.jsonl", vocabulary, options.profile, work)
        times.append(SECONDS[f"train {options.profile}"])
    # The first training after an install also compiles the inner loops.
    usual, first = training / statistics.median(times), training / times[0]
    print(f"training: {usual:.1f} times as fast as Annif, and {first:.1f} the first time")
    for model in filter(None, (options.profile, options.beside)):
        seconds = statistics.median(
            suggest_afresh(model, work) for _ in range(3 if model == options.profile else 1)
        )
        print(f"suggesting with {model}: {SECONDS['annif index'] / seconds:.1f} times as fast as Annif")
    suggest(options.profile, "dev.jsonl", f"{options.profile}-dev", 20, work)
    evaluate_beside_annif([f"{options.profile}-dev"], "dev.jsonl", work)


def classification(data, work, options):
    """Makupalat's link descriptions, classed with YKL."""
    data /= "classification"
    (work / "ykl.ttl").write_bytes(gzip.decompress((data / "ykl.ttl.gz").read_bytes()))
    for name in ("train", "test"):
        with gzip.open(data / f"makupalat-{name}.tsv.gz", "rt", encoding="utf-8") as file:
            rows = [line.rstrip("\n").rpartition("\t") for line in file]
        records = (
            {
                "document_id": f"{name}-{number}",
                "text": text,
                "metadata": {"language": "fi"},
                "subjects": [{"uri": iri.strip("<>")} for iri in classes.split()],
            }
            for number, (text, _, classes) in enumerate(rows)
        )
        write_lines(work / f"{name}.jsonl", records)
    for profile in ("fast", "best"):
        train(profile, "train.jsonl", "ykl.ttl", profile, work)
        suggest(profile, "test.jsonl", f"{profile}-test", 20, work)
    run_annif(options.annif, "ykl.ttl", "fi", "finnish", ("train.jsonl", "test.jsonl"), work)
    evaluate_beside_annif(["fast-test", "best-test"], "test.jsonl", work)


def run_annif(peer, vocabulary, language, stemmer, files, work):
    (work / "projects.cfg").write_text(ANNIF_PROJECTS.format(language=language, stemmer=stemmer))
    timed("annif load-vocab", peer, "load-vocab", "--language", language, "subjects", vocabulary, cwd=work)
    for project in ("bonsai", "mllm"):
        cores = os.environ.get("OMP_NUM_THREADS", "2")
        timed(f"annif train {project}", peer, "train", "--jobs", cores, project, files[0], cwd=work)
    index = "index", "both", files[1], "--limit", 20, "--no-include-doc", "-f", "-O", "annif.jsonl"
    timed("annif index", peer, *index, cwd=work)


def evaluate_beside_annif(runs, gold, work):
    timed(
        "import", KGTOOL, "subjects", "import", "annif.jsonl", "--records", gold, "--run", "annif", cwd=work
    )
    evaluate("beside", ["annif", *runs], gold, work)


def suggest_afresh(model, work):
    """The seconds that it takes in a copy of the store, which has neither the records nor a run."""
    with TemporaryDirectory(dir=work) as copy:
        shutil.copytree(work / "kgtool-store", Path(copy, "kgtool-store"), copy_function=os.link)
        suggest(model, work / "dev.jsonl", "afresh", 20, Path(copy))
    return SECONDS["suggest afresh"]


def scale(data, work, options):
    """Made-up names pad the vocabulary, and titles joined from two real ones pad the corpus."""
    chance = random.Random(0)
    lines = (data / "gnd/gnd-subjects-de.tsv").read_text(encoding="utf-8").splitlines()
    names = [line.split("\t")[1] for line in lines]
    for number in range(options.concepts - len(names)):
        first, second = chance.sample(names, 2)
        lines.append(f"<urn:padding:{number}>\t{first.split()[0]}{second.split()[0].lower()}")
    (work / "padded.tsv").write_text("\n".join(lines), encoding="utf-8")
    real = read_split(data, "train")

    def made_up():
        for _ in count():
            record, other = chance.sample(real, 2)
            title = " ".join([record["metadata"]["title"], *other["metadata"]["title"].split()[:3]])
            yield {"metadata": {**record["metadata"], "title": title}, "subjects": record["subjects"]}

    write_lines(work / "corpus.jsonl", islice(made_up(), options.records) if options.records else real)
    train("padded", "corpus.jsonl", "padded.tsv", options.profile, work)
    dev = random.Random(0).sample(read_split(data, "dev"), options.dev)
    suggest("padded", write_lines(work / "one.jsonl", dev[:1]), "padded-one", 20, work)
    suggest("padded", write_lines(work / "dev.jsonl", dev), "padded-dev", 20, work)
    evaluate("dev", ["padded-dev"], "dev.jsonl", work)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    benchmarks = {each.__name__: each for each in (quality, untrained, annif, classification, scale)}
    parser.add_argument("benchmark", choices=benchmarks)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--profile", choices=["fast", "best"], default="fast")
    parser.add_argument("--english", action="store_true", help="with English names beside the German")
    parser.add_argument("--limit", type=int, default=20)
    parser.add_argument("--annif", default="annif")
    parser.add_argument("--beside", type=os.path.abspath, help="another model's folder, to time beside Annif")
    parser.add_argument("--train", type=int, default=8000)
    parser.add_argument("--dev", type=int, default=2000)
    parser.add_argument("--records", type=int, default=0, help="made-up titles in place of the real corpus")
    parser.add_argument("--concepts", type=int, default=207_000)
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    os.environ.pop("KGTOOL_STORE", None)
    benchmarks[arguments.benchmark](arguments.data.resolve(), arguments.work.resolve(), arguments)
