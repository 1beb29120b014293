"""What the language model is asked. All that is constant comes first, so that it is read once."""

import hashlib
from collections.abc import Iterable, Sequence

from kgtool.formats.records.record import Record
from kgtool.models.protocol import LABEL_SEPARATOR, JsonSchema, object_schema
from kgtool.subjects.analysis import title_and_abstract

#: No tokenizer makes more than a token of a byte, so any record fits the smallest context of our back ends.
_MOST_BYTES = 1600
FULL_MARKS = 5

INDEXING = "Give subject headings for this work, between semicolons.\n"
KNOWLEDGE = "Describe this subject heading.\n"

_EXAMPLE_WORK = "Life on the mudflats : how wading birds feed between the tides"
#: Right headings for the example, then wrong ones.
_EXAMPLE_HEADINGS = {
    "en": (["Shorebirds", "Tidal flats", "Foraging"], ["Tide mills", "Poultry"]),
    "de": (["Watvögel", "Watt", "Nahrungssuche"], ["Gezeitenmühle", "Geflügel"]),
}


def heading(label: str) -> str:
    """A label as the model reads and writes it."""
    return label.replace(LABEL_SEPARATOR, ",")


def joined(headings: Iterable[str]) -> str:
    return f"{LABEL_SEPARATOR} ".join(headings)


def work(record: Record, abstract_words: int) -> str:
    """The title on one line, and the abstract on the next."""
    title, abstract = title_and_abstract(record)
    lines = " ".join(title.split()), " ".join(abstract.split(maxsplit=abstract_words)[:abstract_words])
    return "\n".join(filter(None, lines)).encode()[:_MOST_BYTES].decode(errors="ignore")


def _one_line(text: str) -> str:
    """So that no record can begin a part of the prompt."""
    return text.replace("\n", " | ")


def extraction(language: str) -> str:
    right, _ = _EXAMPLE_HEADINGS.get(language, _EXAMPLE_HEADINGS["en"])
    wording = f" Write them in the language whose code is {language}." if language else ""
    return (
        f"Name the topics of the last work, as a library's subject headings would.{wording} "
        f"Reply with the headings alone, between semicolons.\n\nWork: {_EXAMPLE_WORK}\n"
        f"Headings: {joined(right)}\n\nWork:"
    )


def extraction_of(text: str) -> str:
    return f" {_one_line(text)}\nHeadings:"


def reranking(language: str) -> str:
    right, wrong = _EXAMPLE_HEADINGS.get(language, _EXAMPLE_HEADINGS["en"])
    return (
        "Sort the candidate headings of the last work, from the one that fits it best to the one that fits "
        "it least. Reply with the headings alone, between semicolons.\n\n"
        f"Work:{reranking_of(_EXAMPLE_WORK, sorted(right + wrong))} {joined(right + wrong)}\n\nWork:"
    )


def reranking_of(text: str, headings: Sequence[str]) -> str:
    return f" {_one_line(text)}\nCandidates: {joined(headings)}\nSorted:"


def writing(headings: Sequence[str], kind: str, language: str, abstract_words: int) -> str:
    numbered = "\n".join(f"{number}. {each}" for number, each in enumerate(headings, 1))
    return (
        "Invent an entry for a library's catalogue. Choose heading 1 below, and those others that one real "
        "work could treat together with it. Write that work's title, and an abstract of up to "
        f'{abstract_words} words. Reply in JSON, with the numbers of the "headings", the "title" and the '
        '"abstract".\n\n'
        f"Kind of work: {kind or 'any'}\nLanguage code: {language or 'that of the headings'}\n{numbered}"
    )


def written_schema(most_headings: int, abstract_words: int) -> JsonSchema:
    numbers = {"enum": list(range(1, most_headings + 1))}
    return object_schema(
        headings={"type": "array", "items": numbers, "minItems": 1, "maxItems": most_headings},
        title={"type": "string", "minLength": 1, "maxLength": 200},
        abstract={"type": "string", "minLength": 1, "maxLength": 8 * abstract_words},
    )


def grading(record: Record, headings: Sequence[str]) -> str:
    return (
        f"Grade this catalogue entry strictly, from 1 (very poor) to {FULL_MARKS} (faultless). "
        '"coherence": could title and abstract be those of a real work? "relevance": do they treat every one '
        "of the headings? Reply in JSON.\n\n"
        f"Headings: {joined(headings)}\nTitle: {record.title}\nAbstract: {record.abstract}"
    )


_MARK = {"enum": list(range(1, FULL_MARKS + 1))}
GRADES_SCHEMA = object_schema(coherence=_MARK, relevance=_MARK)


def prompt_hash(*prompts: str) -> str:
    return hashlib.sha256("\0".join(prompts).encode()).hexdigest()[:16]
