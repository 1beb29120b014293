"""What a page offers: jobs to start and files to download. Each task adds its own."""

from kgtool.forms import LANGUAGE, RUN_NAME, VOCABULARY, Field, Form, download
from kgtool.store.catalogue import Entry
from kgtool.tasks import TASKS, task_named

LOAD = Form(
    "load",
    "Upload",
    "kgtool:load",
    (
        Field("source", "Files", "files", required=True, hint="Several files become one source."),
        Field("name", "Name", "name", hint="By default, the first file's."),
        LANGUAGE,
        Field("base", "Start of new IRIs", "text", hint="For concepts that have none."),
        Field("encoding", "Encoding", "text", hint="For a table that is not Unicode, such as cp1252."),
        Field("context", "JSON-LD context", "file", hint="A copy of the one that the file names."),
        Field("replace", "This is a new version of the source of that name. Keep the decisions", "flag"),
        Field("undo_conflicts", "Undo the decisions that the new version contradicts", "flag"),
    ),
    purpose="A vocabulary in RDF, a spreadsheet or a list; catalogue records; or labelled pairs.",
)
_PROPOSE = Form(
    "propose",
    "Propose from a file",
    "kgtool:propose",
    (
        VOCABULARY,
        Field("file", "File", "file", required=True),
        Field("whole", "It is a whole new version, so propose to remove what it lacks", "flag"),
        LANGUAGE,
        RUN_NAME,
    ),
    purpose="Somebody's pairs, outline or RDF, or an exported spreadsheet that was edited.",
)
_RDF = [
    download("ttl", "Turtle"),
    download("rdf", "RDF/XML"),
    download("jsonld", "JSON-LD"),
    download("nt", "N-Triples"),
    Form(
        "provenance",
        "Turtle with provenance",
        "kgtool:export",
        saves="{name}-curated.ttl",
        fixed={"provenance": True},
    ),
]
_OF_A_VOCABULARY = [
    Form(
        "complete",
        "Turtle for Skosmos",
        "kgtool:export",
        saves="{name}-curated.ttl",
        fixed={"complete": True},
    ),
    download("xlsx", "Excel"),
    download("csv", "CSV"),
    download("tsv", "TSV"),
    download("html", "Web page"),
    Form("notes-md", "Release notes", "kgtool:diff", saves="{name}-changes.md"),
    Form("notes-html", "Release notes", "kgtool:diff", saves="{name}-changes.html"),
]
_OF_A_RUN = [
    Form("sheet", "Pending proposals", "kgtool:review.sheet", saves="{name}-review.xlsx"),
    Form("ttl", "Predictions", "kgtool:export", saves="{name}.ttl"),
]


def job_forms() -> list[Form]:
    return [LOAD, *(form for name in TASKS for form in task_named(name).jobs), _PROPOSE]


def downloads_of(entry: Entry) -> list[Form]:
    if entry.kind == "run" and entry.state == "complete":
        return [*task_named(entry.content).downloads, *_OF_A_RUN]
    if entry.kind != "source":
        return []
    own = [form for name in TASKS if task_named(name).owns(entry) for form in task_named(name).downloads]
    return [*_RDF, *own, *_OF_A_VOCABULARY * is_vocabulary(entry)]


def is_vocabulary(entry: Entry) -> bool:
    return entry.content == "graph" and not any(task_named(name).owns(entry) for name in TASKS)
