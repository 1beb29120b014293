"""What the language model is asked, and how its answers are laid back on the sentence."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from string import ascii_uppercase

from kgtool.formats.documents.labels import ATTRIBUTES, INTENTIONS, KINDS
from kgtool.formats.documents.words import words_in
from kgtool.mentions.relation_extraction import Option, Question
from kgtool.mentions.tagger import Mark, Sentence
from kgtool.models.protocol import JsonSchema, object_schema, reply_object

SOFTWARE_TASK = """\
List the software that a sentence from a scientific article names, in order. Copy each name exactly,
without its version or developer.
type: Application (runs by itself), PlugIn (a package or toolbox for other software), ProgrammingEnvironment,
OperatingSystem, or SoftwareCoreference (words such as "the code" for the authors' software).
intention: Usage (the authors used it), Creation (they made it), Deposition (they say where theirs is),
or Mention (anything else).
"""
ATTRIBUTE_TASK = f"""\
List what a sentence from a scientific article says of the given software, in order. Copy the words exactly.
type: {", ".join(ATTRIBUTES)}. List nothing that is not about that software.
"""
RELATION_TASK = "Each question is about a sentence from a scientific article. One statement is true.\n"
TEMPLATES = (SOFTWARE_TASK, ATTRIBUTE_TASK, RELATION_TASK)

_MOST_LISTED = 16
_CLAIMS = {
    "AlternativeName_of": "another name of",
    "PlugIn_of": "a plug-in of",
    "Specification_of": "a more exact name for",
    "URL_of": "the address of",
}


def _schema(**choices: Sequence[str]) -> JsonSchema:
    chosen = {name: {"type": "string", "enum": list(values)} for name, values in choices.items()}
    item = object_schema(text={"type": "string", "maxLength": 120}, **chosen)
    return object_schema(mentions={"type": "array", "items": item, "maxItems": _MOST_LISTED})


SOFTWARE_SCHEMA = _schema(type=KINDS, intention=INTENTIONS)
ATTRIBUTE_SCHEMA = _schema(type=ATTRIBUTES)


@dataclass(frozen=True)
class Shown:
    """A sentence with the text that its spans count in."""

    text: str
    sentence: Sentence

    def words(self, mark: Mark | None = None) -> str:
        spans = self.sentence.spans[mark.first : mark.stop] if mark else self.sentence.spans
        return " ".join(self.text[spans[0][0] : spans[-1][1]].split())


def _quoted(value: object) -> str:
    """As JSON, so that an article's text cannot pose as a line of the prompt."""
    return json.dumps(value, ensure_ascii=False)


def listing_prompt(asked: Shown, examples: Iterable[Shown], *, attributes: bool) -> str:
    def posed(shown: Shown) -> str:
        software = [shown.words(mark) for mark in shown.sentence.marks if mark.is_software]
        given = f"Software: {_quoted(software)}\n" if attributes else ""
        return f"\nSentence: {_quoted(shown.words())}\n{given}Answer:"

    def answered(shown: Shown) -> str:
        listed = [
            {"text": shown.words(mark), "type": mark.type}
            | ({} if attributes else {"intention": mark.intention})
            for mark in shown.sentence.marks
            if mark.is_software != attributes
        ]
        return f"{posed(shown)} {_quoted({'mentions': listed})}\n"

    return (ATTRIBUTE_TASK if attributes else SOFTWARE_TASK) + "".join(map(answered, examples)) + posed(asked)


def aligned(reply: str, sentence: Sentence, *, attributes: bool) -> tuple[list[Mark], int]:
    """The listed mentions that are in the sentence, and how many are not. A bad reply is a `ValueError`.

    Each takes the next free occurrence of its words, so a name that is listed twice is marked twice.
    """
    try:
        listed = [
            (each["text"], each["type"], "" if attributes else each["intention"])
            for each in reply_object(reply)["mentions"]
        ]
    except (KeyError, TypeError) as error:
        raise ValueError("the reply does not fit the schema") from error
    taken = {at for mark in sentence.marks for at in range(mark.first, mark.stop)}
    words = [word.casefold() for word in sentence.words]
    marks: list[Mark] = []
    invented = 0
    for text, kind, intention in listed:
        if not all(isinstance(each, str) for each in (text, kind, intention)) or not (
            kind in ATTRIBUTES if attributes else kind in KINDS and intention in INTENTIONS
        ):
            raise ValueError("the reply does not fit the schema")
        wanted = [word.casefold() for word in words_in(text)]
        places = [at for at in range(len(words)) if wanted and words[at : at + len(wanted)] == wanted]
        invented += not places
        if free := [at for at in places if taken.isdisjoint(range(at, at + len(wanted)))]:
            first = next((at for at in free if not marks or at >= marks[-1].stop), free[0])
            marks.append(Mark(first, first + len(wanted), kind, intention))
            taken.update(range(first, first + len(wanted)))
    return marks, invented


def choices(question: Question) -> list[Option | None]:
    """None is the choice that no relation holds."""
    return [*question.options, *[None] * question.optional]


def posed_question(shown: Shown, question: Question) -> str:
    marks = shown.sentence.marks
    names = [shown.words(mark) for mark in marks]

    def named(at: int) -> str:
        which = (
            f" (number {names[: at + 1].count(names[at])} of that name)" if names.count(names[at]) > 1 else ""
        )
        return _quoted(names[at]) + which

    lines = [f"\nSentence: {_quoted(shown.words())}"]
    for letter, option in zip(ascii_uppercase, choices(question), strict=False):
        if option:
            claim = _CLAIMS.get(option.relation, f"the {option.relation.removesuffix('_of').lower()} of")
            lines.append(f"{letter}. {named(question.source)} is {claim} {named(option.target)}.")
        else:
            lines.append(f"{letter}. None of these.")
    return "\n".join([*lines, "Answer:"])
