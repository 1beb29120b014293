"""The jobs that a page can start."""

from dataclasses import replace

from kgtool.forms import LANGUAGE, RUN_NAME, VOCABULARY, Field, Form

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
_TERMS = Field("terms", "Terms, one a line", "lines", required=True)
_RECORDS = Field("records", "Records", "files", required=True, content="records")

FORMS = [
    LOAD,
    Form(
        "extend",
        "Place new terms",
        "kgtool:taxonomy.extend",
        (VOCABULARY, _TERMS, LANGUAGE, RUN_NAME),
        purpose="Proposes parents in a vocabulary for each term, or finds that it is a synonym.",
    ),
    Form(
        "build",
        "Build a taxonomy",
        "kgtool:taxonomy.build",
        (_TERMS, LANGUAGE, RUN_NAME),
        purpose="Arranges a list of terms as a new vocabulary.",
        asks_llm=True,
    ),
    Form(
        "audit",
        "Audit a hierarchy",
        "kgtool:taxonomy.audit",
        (VOCABULARY, LANGUAGE, RUN_NAME),
        purpose="Finds doubtful links, missing links and duplicates.",
    ),
    Form(
        "classify",
        "Classify pairs",
        "kgtool:relations.classify",
        (
            Field("pairs", "Pairs", "file", required=True, content="pairs", hint="Columns: subject, object."),
            replace(VOCABULARY, required=False),
            Field("model", "Trained model", "model", content="relations"),
            LANGUAGE,
            RUN_NAME,
        ),
        purpose="Says whether one term of each pair is broader, narrower, the same or unrelated.",
        asks_llm=True,
    ),
    Form(
        "repairs",
        "Propose repairs",
        "kgtool:check",
        (replace(VOCABULARY, name="graph"), RUN_NAME),
        purpose="Checks a vocabulary, and proposes a change for each fault that has one.",
        fixed={"propose": True},
    ),
    Form(
        "subjects",
        "Suggest subjects",
        "kgtool:subjects.suggest",
        (
            _RECORDS,
            Field("model", "Trained model", "model", content="subjects"),
            replace(VOCABULARY, required=False, hint="Needed if there is no trained model."),
            Field("limit", "Subjects for each record", "count", hint="By default, 20."),
            LANGUAGE,
            RUN_NAME,
        ),
        purpose="For catalogue records in MARC, a table or JSON.",
        asks_llm=True,
    ),
    Form(
        "train-subjects",
        "Train a subject model",
        "kgtool:subjects.train",
        (
            replace(_RECORDS, name="corpus", label="Records that have subjects"),
            VOCABULARY,
            Field("model", "Name of the model", "name", required=True),
            LANGUAGE,
        ),
        purpose="Learns from indexed records, and from the subjects that you have accepted.",
        fixed={"profile": "fast"},
    ),
    Form(
        "mentions",
        "Find software mentions",
        "kgtool:mentions.extract",
        (
            Field("documents", "Articles", "files", required=True),
            Field("model", "Trained model", "model", content="mentions"),
            RUN_NAME,
        ),
        purpose="In articles as PDF, JATS, TEI or plain text.",
        asks_llm=True,
    ),
]
