"""Every command, as the command line, Python and HTTP ask for it."""

import csv
import json
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from urllib.parse import urlencode

from generated_vocabulary import BASE

SIZES = ("small", "usual", "large")
AMOUNTS = {
    "concepts": (200, 10_000, 100_000),
    "proposals": (20, 1_000, 10_000),
    "pairs": (4, 10, 100),
    "labelled pairs": (40, 40, 400),
    "topics": (100, 100, 1_000),
    "training topics": (600, 600, 2_000),
    "new terms": (2, 10, 100),
    "terms": (10, 100, 1_000),
    "training records": (100, 1_000, 10_000),
    "records": (1, 300, 3_000),
    "catalogue records": (60, 60, 600),
    "records to write": (1, 1, 10),
    "examples": (2, 2, 20),
    "articles": (1, 20, 200),
    "annotated documents": (10, 20, 200),
}
LLM = "HuggingFaceTB/SmolLM2-135M-Instruct"
ENCODER = "sentence-transformers/all-MiniLM-L6-v2"


@dataclass(frozen=True)
class Job:
    """In `command` and `call`, `{n}` is the amount of the first unit, and `{address}` that of `beside`."""

    name: str
    #: What follows `kgtool`; or a script of this folder, which only prepares a store and is not reported.
    command: str
    #: What follows `kgtool.` in Python.
    call: str = ""
    _: KW_ONLY
    units: tuple[str, ...] = ()
    #: The job that leaves the store which this one starts from.
    after: str | None = None
    #: Gives the paths and JSON bodies that ask the server for the same, from the folder of inputs.
    requests: Callable[[Path], list] | None = None
    #: A server that the job talks to.
    beside: str | None = None
    #: Whether it runs a neural model, which is too slow to time at all three sizes.
    slow: bool = False

    @property
    def sizes(self):
        return SIZES[:1] if not self.units else SIZES[::2] if self.slow else SIZES


def get(path, **parameters):
    return lambda _: [(f"{path}?{urlencode(parameters)}", None)]


def post(path, **body):
    return lambda _: [(path, body)]


def pair_requests(inputs):
    with (inputs / "pairs.csv").open(encoding="utf-8") as file:
        pairs = [{"subject": row[0], "object": row[1]} for row in list(csv.reader(file))[1:]]
    return [("/api/pairs", {"pairs": pairs})]


def record_requests(model, file):
    def requests(inputs):
        records = [json.loads(line) for line in (inputs / file).read_bytes().splitlines()]
        documents = [{key: each[key] for key in ("text", "metadata")} for each in records]
        path = f"/v1/projects/{model}/suggest-batch?limit=20"
        return [(path, {"documents": documents[at : at + 32]}) for at in range(0, len(documents), 32)]

    return requests


def article_requests(inputs):
    return [("/api/mentions", {"text": path.read_text("utf-8")}) for path in inputs.glob("articles/*")]


VOCABULARY, RUN, RECORDS = ("concepts",), ("proposals", "concepts"), ("records",)
IN_STORE = {"units": VOCABULARY, "after": "load"}
IN_RUN = {"units": RUN, "after": "proposals"}
DECIDED = {"units": RUN, "after": "review accept --above"}
LOOK_UP = f"SELECT * WHERE {{ <{BASE}1> ?p ?o }} LIMIT 10"
PARENTS = "SELECT ?parent (COUNT(*) AS ?n) { ?s skos:broader ?parent } GROUP BY ?parent"
TUNING = {"epochs": 1, "batch_size": 4, "accumulation": 1, "max_length": 104}

# fmt: off
STORE = [
    Job("--help", "--help", "__version__"),
    Job("demo", "demo out", "demo('out')", slow=True),
    Job("datasets list", "datasets list", "datasets.list_datasets()"),
    Job("datasets fetch", "datasets fetch physh --mirror {address}",
        "datasets.fetch('physh', mirror='{address}')", units=VOCABULARY, beside="mirror"),
    Job("load", "load vocabulary.ttl --as vocabulary", "load('vocabulary.ttl', name='vocabulary')",
        units=VOCABULARY),
    Job("load, one more concept", "load tiny.ttl --as tiny", "load('tiny.ttl', name='tiny')", **IN_STORE),
    Job("list", "list", "list_graphs()", requests=get("/"), **IN_STORE),
    Job("show", "show vocabulary", "show('vocabulary')",
        requests=get("/vocabularies/vocabulary"), **IN_STORE),
    Job("drop, that one concept", "drop tiny", "drop('tiny')",
        units=VOCABULARY, after="load, one more concept"),
    Job("drop, a run", "drop run", "drop('run')", **IN_RUN),
    Job("backup", "backup out.zip", "backup('out.zip')", **IN_STORE),
    Job("restore", "restore out.zip --store restored", "restore('out.zip', store='restored')",
        units=VOCABULARY, after="backup"),
    Job("query, one concept", "query look-up.rq", "query('look-up.rq')",
        requests=get("/sparql", query=LOOK_UP), **IN_STORE),
    Job("query, all parents", "query parents.rq", "query('parents.rq')",
        requests=get("/sparql", query=PARENTS), **IN_STORE),
]
CURATING = [
    Job("check", "check vocabulary", "check('vocabulary')",
        requests=get("/parts/vocabularies/vocabulary/findings"), **IN_STORE),
    Job("proposals", "large_review.py relations kgtool-store {concepts} {n} {seed}", units=RUN, after="load"),
    Job("review list", "review list run --limit 25", "review.list_proposals('run', limit=25)",
        requests=get("/api/runs/run/proposals"), **IN_RUN),
    Job("review accept, one", "review accept run 1 --skip-conflicts",
        "review.accept('run', [1], skip_conflicts=True)",
        requests=post("/api/runs/run/decisions", action="accept", numbers=[1], skip_conflicts=True),
        **IN_RUN),
    Job("review accept --above", "review accept run --above 0.5 --skip-conflicts",
        "review.accept('run', above=0.5, skip_conflicts=True)",
        requests=post("/api/runs/run/decisions", action="accept", threshold=0.5, skip_conflicts=True),
        **IN_RUN),
    Job("review reject --below", "review reject run --below 0.5", "review.reject('run', below=0.5)",
        requests=post("/api/runs/run/decisions", action="reject", threshold=0.5), **IN_RUN),
    Job("review retract", f"review retract vocabulary {BASE}1 broader {BASE}0",
        f"review.retract('vocabulary', '{BASE}1', 'broader', '{BASE}0')", **IN_STORE),
    Job("review undo", "review undo", "review.undo()", requests=post("/api/undo", why="timed"), **DECIDED),
    Job("review log", "review log", "review.log()", **DECIDED),
    Job("review sheet", "review sheet run -o sheet.xlsx", "review.sheet('run', 'sheet.xlsx')", **IN_RUN),
    Job("filled sheet", "timed/sheet.py sheet.xlsx", units=RUN, after="review sheet"),
    Job("review apply", "review apply filled.xlsx --skip-conflicts",
        "review.apply('filled.xlsx', skip_conflicts=True)", units=RUN, after="filled sheet"),
    Job("serve, until it answers", "serve --port {port}", "serve(port={port})", **DECIDED),
    Job("export", "export vocabulary -o out.ttl", "export('vocabulary', 'out.ttl')",
        requests=get("/export/vocabulary"), **DECIDED),
    Job("publish", "publish vocabulary --endpoint {address}/sparql --graph urn:timed",
        "publish('vocabulary', endpoint='{address}/sparql', graph='urn:timed')",
        beside="endpoint", **IN_STORE),
    Job("diff", "diff vocabulary next-version.ttl", "diff('vocabulary', 'next-version.ttl')", **IN_STORE),
    Job("edit add", f"edit add vocabulary Neu --parent {BASE}1",
        f"edit.add('vocabulary', 'Neu', parents='{BASE}1')",
        requests=post("/api/vocabularies/vocabulary/edits", act="add", text="Neu", other=f"{BASE}1"),
        **DECIDED),
    Job("edit merge", f"edit merge vocabulary {BASE}2 --into {BASE}1",
        f"edit.merge('vocabulary', '{BASE}2', into='{BASE}1')",
        requests=post("/api/vocabularies/vocabulary/edits", act="merge", concept=f"{BASE}2",
                      other=f"{BASE}1"), units=VOCABULARY, after="review retract"),
    Job("propose --whole", "propose next-version.ttl --vocab vocabulary --run new --whole",
        "propose('next-version.ttl', vocab='vocabulary', run='new', whole=True)", **IN_STORE),
]
RELATIONS = [
    Job("relations classify", "relations classify pairs.csv --run run -o out.csv",
        "relations.classify('pairs.csv', run='run', output='out.csv')",
        requests=pair_requests, units=("pairs",), slow=True),
    Job("pairs as gold", "load pairs.csv --as gold", units=("pairs",), after="relations classify", slow=True),
    Job("evaluate, pairs", "evaluate run --gold gold", "evaluate('run', gold='gold')", slow=True,
        requests=get("/parts/runs/run/evaluation", gold="gold"), units=("pairs",), after="pairs as gold"),
    Job("relations sample", "relations sample vocabulary --size 40 -o out.csv",
        "relations.sample('vocabulary', size=40, output='out.csv')", **IN_STORE),
    Job("relations train",
        f"relations train labelled.csv --model m --llm {LLM} --encoder {ENCODER} --probe-pairs {{n}}",
        f"relations.train('labelled.csv', model='m', llm='{LLM}', encoder='{ENCODER}', probe_pairs={{n}})",
        units=("labelled pairs",), slow=True),
    Job("taxonomy extend", f"taxonomy extend topics.ttl new-terms.txt --encoder {ENCODER} -o out.csv",
        f"taxonomy.extend('topics.ttl', 'new-terms.txt', encoder='{ENCODER}', output='out.csv')",
        units=("new terms", "topics"), slow=True),
    Job("taxonomy build", f"taxonomy build terms.txt --encoder {ENCODER} --llm none -o out.ttl",
        f"taxonomy.build('terms.txt', encoder='{ENCODER}', llm='none', output='out.ttl')",
        units=("terms",), slow=True),
    Job("taxonomy audit", f"taxonomy audit topics.ttl --encoder {ENCODER}",
        f"taxonomy.audit('topics.ttl', encoder='{ENCODER}')", units=("topics",), slow=True),
    Job("taxonomy train", f"taxonomy train training-topics.ttl --model m --encoder {ENCODER}",
        f"taxonomy.train('training-topics.ttl', model='m', encoder='{ENCODER}')",
        units=("training topics",), slow=True),
    Job("mappings match", f"mappings match topics.ttl training-topics.ttl --encoder {ENCODER}",
        f"mappings.match('topics.ttl', 'training-topics.ttl', encoder='{ENCODER}')",
        units=("topics", "training topics"), slow=True),
    Job("reconcile", "reconcile pairs.csv --vocab vocabulary --column subject -o out.csv",
        "reconcile('pairs.csv', vocab='vocabulary', column='subject', output='out.csv')",
        units=("pairs", "concepts"), after="load"),
]
SUBJECTS = [
    Job("subjects train, fast", "subjects train train.jsonl --vocab gnd.tsv --model fast --profile fast",
        "subjects.train('train.jsonl', vocab='gnd.tsv', model='fast', profile='fast')",
        units=("training records",)),
    Job("subjects suggest, fast", "subjects suggest records.jsonl --model fast --run run -o out.jsonl",
        "subjects.suggest('records.jsonl', model='fast', run='run', output='out.jsonl')",
        requests=record_requests("fast", "records.jsonl"), units=RECORDS,
        after="subjects train, fast"),
    Job("evaluate, subjects", "evaluate run --gold records.jsonl", "evaluate('run', gold='records.jsonl')",
        requests=get("/parts/runs/run/evaluation", gold="records"), units=RECORDS,
        after="subjects suggest, fast"),
    Job("review list, subjects", "review list run --limit 25", "review.list_proposals('run', limit=25)",
        requests=get("/api/runs/run/proposals"), units=RECORDS, after="subjects suggest, fast"),
    Job("subjects export", "subjects export run -o out.jsonl", "subjects.export('run', 'out.jsonl')",
        units=RECORDS, after="subjects suggest, fast"),
    Job("subjects import", "subjects import annif.jsonl --records records.jsonl",
        "subjects.import_results('annif.jsonl', records='records.jsonl')", units=RECORDS),
    Job("subjects train, best", "subjects train catalogue.jsonl --vocab used.tsv --model best",
        "subjects.train('catalogue.jsonl', vocab='used.tsv', model='best')",
        units=("catalogue records",), slow=True),
    Job("subjects suggest, best", "subjects suggest catalogue.jsonl --model best",
        "subjects.suggest('catalogue.jsonl', model='best')",
        requests=record_requests("best", "catalogue.jsonl"),
        units=("catalogue records",), after="subjects train, best", slow=True),
    Job("subjects synthesize",
        f"subjects synthesize catalogue.jsonl --vocab used.tsv --as made-up --llm {LLM} --count {{n}} "
        "--abstract-words 20 --min-grade 1",
        f"subjects.synthesize('catalogue.jsonl', vocab='used.tsv', name='made-up', llm='{LLM}', count={{n}}, "
        "abstract_words=20, min_grade=1)", units=("records to write",), slow=True),
    Job("subjects finetune",
        f"subjects finetune catalogue.jsonl --vocab used.tsv --model tuned --llm {LLM} --stages supervised "
        "--abstract-words 0 --set examples={n} " + " ".join(f"--set {k}={v}" for k, v in TUNING.items()),
        f"subjects.finetune('catalogue.jsonl', vocab='used.tsv', model='tuned', llm='{LLM}', "
        "stages=['supervised'], abstract_words=0, "
        f"settings=dict(examples={{n}}, {', '.join(f'{k}={v}' for k, v in TUNING.items())}))",
        units=("examples",), slow=True),
]
MENTIONS = [
    Job("mentions extract", "mentions extract articles -o out.jsonl",
        "mentions.extract('articles', output='out.jsonl')", requests=article_requests, units=("articles",)),
    Job("mentions train", "mentions train annotated --model m --profile fast",
        "mentions.train('annotated', model='m', profile='fast')", units=("annotated documents",), slow=True),
    Job("mentions as gold", "load annotated --as gold", units=("annotated documents",)),
    Job("mentions to score", "mentions extract gold --run run", units=("annotated documents",),
        after="mentions as gold"),
    Job("evaluate, mentions", "evaluate run --gold gold", "evaluate('run', gold='gold')",
        requests=get("/parts/runs/run/evaluation", gold="gold"), units=("annotated documents",),
        after="mentions to score"),
]
# fmt: on

JOBS = {job.name: job for job in (*STORE, *CURATING, *RELATIONS, *SUBJECTS, *MENTIONS)}
