"""Library functions described as forms, for those who fill them in on a page."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Literal

Kind = Literal["file", "files", "lines", "source", "model", "name", "language", "text", "count", "flag"]


@dataclass(frozen=True)
class Field:
    #: The function's keyword.
    name: str
    label: str
    #: `lines` are typed, or are a file.
    kind: Kind
    _: KW_ONLY
    required: bool = False
    #: What a stored source or model must hold. With it, a stored source may stand in for files.
    content: str = ""
    hint: str = ""


@dataclass(frozen=True)
class Form:
    name: str
    title: str
    #: As `module:name`, so that only the process that runs it imports it.
    function: str
    fields: tuple[Field, ...] = ()
    _: KW_ONLY
    purpose: str = ""
    #: Keywords that are not asked for.
    fixed: Mapping[str, object] = field(default_factory=dict)
    #: Whether the function takes `llm`.
    asks_llm: bool = False
    #: For a download, the file's name: with the stored `{name}`, and the `{suffix}` of an uploaded file.
    saves: str = ""


def download(extension: str, title: str) -> Form:
    return Form(extension, title, "kgtool:export", saves=f"{{name}}-curated.{extension}")


VOCABULARY = Field("vocab", "Vocabulary", "source", required=True, content="graph")
LANGUAGE = Field("language", "Language", "language", hint="Of texts that name none, such as en or de.")
RUN_NAME = Field("run", "Name of the run", "name", hint="By default, one is made up.")
