"""What a user gets from a frozen store and its models. This runs in the unpacked archive."""

import hashlib
import json
from pathlib import Path

import kgtool
from kgtool.subjects import LlmOptions


def contents():
    """Each graph as queries see it and as it exports, each proposal's status, and the log."""
    seen = {}
    for entry in kgtool.list_graphs():
        seen[entry.name] = [entry.kind, entry.content, entry.state, entry.created, entry.provenance]
        if entry.kind == "model":
            continue
        rows = kgtool.query("SELECT ?s ?p ?o { ?s ?p ?o }", graphs=[entry.name]).rows
        # Blank nodes have no lasting names.
        seen[entry.name].append(
            _digest(" ".join("_" if str(t)[0] == "_" else str(t) for t in r) for r in rows)
        )
        if entry.kind == "source":
            kgtool.export(entry.name, "exported.nt")
            seen[entry.name].append(sorted(Path("exported.nt").read_text(encoding="utf-8").splitlines()))
        else:
            proposals = kgtool.review.list_proposals(entry.name, status="all")
            seen[entry.name].append(sorted([each.number, each.score, each.status] for each in proposals))
    fields = "number", "action", "vocabulary", "run", "who", "when", "why"
    log = [[getattr(each, name) for name in fields] for each in kgtool.review.log()]
    [scores] = kgtool.evaluate("pairs-run", gold="pairs")
    return json.loads(json.dumps({"entries": seen, "log": log, "macro_f1": round(scores.macro_f1, 6)}))


def _digest(lines):
    return hashlib.sha256("\n".join(sorted(lines)).encode()).hexdigest()


def _pairs(model, pairs="new-pairs.csv", **bases):
    answers = kgtool.relations.classify(pairs, model=model, **bases).answers
    return {f"{each.subject}, {each.object}: {each.relation}": each.score for each in answers}


def _parents(model):
    placed = kgtool.taxonomy.extend("sky", "terms.txt", model=model, encoder="encoder").placements
    return {f"{each.term}: {parent.concept}": parent.score for each in placed for parent in each.parents}


def _subjects(model, **options):
    results = kgtool.subjects.suggest("new-records.jsonl", model=model, **options).results()
    return {f"{each.record.title}: {hit.uri}": hit.score for each in results for hit in each.suggestions}


def _mentions(model):
    extractor = kgtool.mentions.Settings(model=model).open()
    found = extractor.extract_text(Path("article.txt").read_text(encoding="utf-8")).mentions
    return {f"{each.start}: {each.text}, {each.type}": each.score for each in found}


_SAMPLED_ALONE = LlmOptions(samples=1, extract=False, order="steps")

#: For each kind of trained model, its scored predictions. The bases have moved since it was trained.
PREDICTIONS = {
    "relations-screen": lambda model: _pairs(model, encoder="encoder"),
    # Pairs unlike those that it learnt, which the screen passes on.
    "relations-probe": lambda model: _pairs(model, "pairs.csv", encoder="encoder", llm="llm"),
    "relations-adapter": lambda model: _pairs(model, llm="llm"),
    "taxonomy": _parents,
    "subjects-fast": _subjects,
    "subjects-best": _subjects,
    "subjects-adapter": lambda model: _subjects(
        model, llm="llm", encoder="encoder", llm_options=_SAMPLED_ALONE, limit=1
    ),
    "mentions-fast": _mentions,
    "mentions-best": _mentions,
    "mentions-corrected": _mentions,
}
