"""The `subjects synthesize` verb."""

import hashlib
import logging
import random
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from kgtool.errors import KgtoolError, StoreError
from kgtool.formats.parsed_source import Reading
from kgtool.formats.records.reader import RecordNamer
from kgtool.formats.records.record import SYNTHETIC_BASE, Record, record_triples
from kgtool.graphs.inputs import GraphInput, as_stated
from kgtool.graphs.records import RecordsInput, open_records
from kgtool.graphs.staged_sources import staged_source
from kgtool.models.protocol import JsonSchema, LanguageModel, reply_object
from kgtool.models.reply_cache import forget_server_replies, kept_replies
from kgtool.models.spec import open_llm
from kgtool.progress import Progress
from kgtool.store.catalogue import Catalogue, check_name
from kgtool.store.folder import StoreFolder, StorePath
from kgtool.store.sources import put_source
from kgtool.subjects.llm import prompts
from kgtool.subjects.llm.knowledge import Example, Knowledge, examples_from, read_knowledge
from kgtool.terms import encodable

MOST_HEADINGS = 8
#: A subject with fewer records than this is rare.
RARE_BELOW = 5
_ADDED_A_ROUND = 3
_MOST_RECORDS, _MOST_WORDS = 1_000_000, 240
_PROMPTS_A_CALL = 16
_GRADE_TOKENS = 32
#: Each prompt says what is asked of the model, and how long the reply may be.
_QUESTION = "synthesis"

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Synthesis:
    name: str
    #: Records that were asked for, that the model wrote in the right form, gave full marks, and kept.
    asked: int
    written: int
    full_marks: int
    kept: int
    #: What was wrong with each record or file of the corpus that could not be read.
    skipped: list[str]


def synthesize(
    corpus: RecordsInput,
    *,
    vocab: GraphInput,
    name: str,
    count: int = 1000,
    llm: str | None = None,
    rare: bool = False,
    min_grade: int = prompts.FULL_MARKS,
    abstract_words: int = 150,
    language: str | None = None,
    seed: int = 0,
    from_format: str | None = None,
    encoding: str | None = None,
    store: StorePath = None,
) -> Synthesis:
    """Have a language model write `count` records, and store those that it grades `min_grade` as a source.

    Each begins with the subjects of a real record or, with `rare`, with a subject that few or none have.
    The model sees subjects, types and languages, and no record's text. A job that was stopped resumes.
    """
    folder = StoreFolder(store)
    folder.check_writable()
    _check_free(folder.catalogue(), name)
    if not (1 <= count <= _MOST_RECORDS and 1 <= abstract_words <= _MOST_WORDS):
        raise KgtoolError(
            f"--count must be from 1 to {_MOST_RECORDS:,}, and --abstract-words to {_MOST_WORDS}."
        )
    if not _mark(min_grade):
        raise KgtoolError(f"--min-grade must be from 1 to {prompts.FULL_MARKS}.")
    with open_records(as_stated(corpus, from_format, encoding), folder, language=language) as opened:
        model = open_llm(llm)
        knowledge = read_knowledge(vocab, language, store)
        vocabulary = knowledge.vocabulary
        examples = examples_from(opened.records, vocabulary)
    briefs = list(briefs_for(examples, knowledge, count, rare=rare, chance=random.Random(seed)))
    written = list(_written(model, briefs, knowledge, abstract_words))
    asked = [prompts.grading(each.record, [*map(knowledge.heading, each.subjects)]) for each in written]
    grades = _answers(model, "Grading", asked, prompts.GRADES_SCHEMA, _GRADE_TOKENS)
    forget_server_replies(model, _QUESTION)
    lowest = [min(_mark(each.get("coherence")), _mark(each.get("relevance"))) for each in grades]
    kept = [each.record for each, mark in zip(written, lowest, strict=True) if mark >= min_grade]
    if not kept:
        raise KgtoolError(
            f"The model wrote {len(written):,} of {count:,} records, and graded none {min_grade} or better. "
            "Try a larger model, or a lower --min-grade."
        )
    chosen = {"asked": count, "rare": rare, "min_grade": min_grade, "seed": seed}
    provenance = {
        **model.provenance,
        "prompt_hash": prompts.prompt_hash(prompts.writing([], "", "", 0), prompts.grading(Record(), [])),
        "corpus": opened.name,
        "vocabulary_digest": vocabulary.digest,
        **{key: str(value) for key, value in chosen.items()},
    }
    reading = Reading("records", "synthetic records", (each for one in kept for each in record_triples(one)))
    new = staged_source(reading, name, [])
    with folder.write() as draft:
        _check_free(draft.catalogue, name)
        put_source(draft, replace(new, entry=replace(new.entry, provenance=provenance)))
    return Synthesis(
        name, count, len(written), lowest.count(prompts.FULL_MARKS), len(kept), list(opened.skipped)
    )


def _mark(value: object) -> int:
    """0 for what is no mark."""
    return value if isinstance(value, int) and 1 <= value <= prompts.FULL_MARKS else 0


def _check_free(catalogue: Catalogue, name: str) -> None:
    check_name(name)
    if name in catalogue.entries:
        raise StoreError(f"The store already holds {name!r}. Choose another name, or drop it.")


def briefs_for(
    examples: Sequence[Example], knowledge: Knowledge, count: int, *, rare: bool, chance: random.Random
) -> Iterator[Example]:
    """What to write: the type and language of a real record, and candidate subjects, the main one first."""
    real = [each for each in examples if not each.record.is_synthetic] or examples
    frequencies = Counter(subject for example in real for subject in example.subjects)
    wanted = [n for n in range(len(knowledge.vocabulary.subjects)) if frequencies[n] < RARE_BELOW]
    if rare and not wanted:
        raise KgtoolError(f"Every subject has {RARE_BELOW} records or more. Leave out --rare.")
    chance.shuffle(wanted)
    neighbours = _Neighbours(real, knowledge)
    for number in range(count):
        record, subjects = chance.choice(real)
        first = [wanted[number % len(wanted)]] if rare else chance.sample(subjects, len(subjects))
        yield Example(Record(language=record.language, type=record.type), neighbours.grown(first, chance))


class _Neighbours:
    def __init__(self, examples: Sequence[Example], knowledge: Knowledge) -> None:
        self._knowledge = knowledge
        self._members: dict[str, list[int]] = defaultdict(list)
        for subject, classes in sorted(knowledge.classes.items()):
            for name in classes:
                self._members[name].append(subject)
        self._together: dict[int, list[list[int]]] = defaultdict(list)
        for example in examples:
            for subject in example.subjects:
                self._together[subject].append(example.subjects)

    def grown(self, subjects: list[int], chance: random.Random) -> list[int]:
        """Adds a few terms a round, from the first kind of neighbour that still has any."""
        grown = subjects[:MOST_HEADINGS]
        for neighbours in (self._related_in_class, self._companions, self._classmates):
            while (room := MOST_HEADINGS - len(grown)) and (
                unused := sorted({other for each in grown for other in neighbours(each)} - set(grown))
            ):
                grown += chance.sample(unused, min(_ADDED_A_ROUND, room, len(unused)))
        return grown

    def _related_in_class(self, subject: int) -> list[int]:
        classes = self._knowledge.classes
        own, related = set(classes.get(subject, ())), self._knowledge.related.get(subject, ())
        return [other for other in related if not own or own.intersection(classes.get(other, ()))]

    def _companions(self, subject: int) -> list[int]:
        """For a vocabulary that says nothing of a subject's class: those that records give beside it."""
        groups = () if subject in self._knowledge.classes else self._together.get(subject, ())
        return [other for group in groups for other in group]

    def _classmates(self, subject: int) -> list[int]:
        return [other for name in self._knowledge.classes.get(subject, ()) for other in self._members[name]]


def _written(
    model: LanguageModel, briefs: Sequence[Example], knowledge: Knowledge, abstract_words: int
) -> Iterator[Example]:
    """Without replies that are cut short or of another form, and without repeats."""
    asked = [
        prompts.writing([*map(knowledge.heading, subjects)], record.type, record.language, abstract_words)
        for record, subjects in briefs
    ]
    schema = prompts.written_schema(MOST_HEADINGS, abstract_words)
    answers = _answers(model, "Writing", asked, schema, 100 + 3 * abstract_words)
    namer, seen = RecordNamer(), set()
    for (record, candidates), answer in zip(briefs, answers, strict=True):
        match answer:
            case {"headings": list(numbers), "title": str(title), "abstract": str(abstract)}:
                offered = dict(enumerate(candidates, 1))
                subjects = [offered[n] for n in numbers if isinstance(n, int) and n in offered]
                # JSON can spell half a surrogate pair, which no other format can hold.
                texts = [" ".join(encodable(each).split()) for each in (title, abstract)]
                identifier = SYNTHETIC_BASE + hashlib.sha256(repr(texts).encode()).hexdigest()[:24]
                if subjects and all(texts) and identifier not in seen:
                    seen.add(identifier)
                    iris = tuple(knowledge.vocabulary.subjects.iris[each] for each in subjects)
                    made = Record(texts[0], texts[1], record.language, record.type, iris, identifier)
                    yield Example(namer.finished(made), list(dict.fromkeys(subjects)))


def _answers(
    model: LanguageModel, doing: str, asked: Sequence[str], schema: JsonSchema, max_tokens: int
) -> list[dict[str, Any]]:
    """Each reply's JSON object, or an empty one."""
    progress = Progress(f"{doing} records", len(asked))

    def ask(some: list[str]) -> list[dict[str, Any]]:
        replies = model.generate(some, max_tokens=max_tokens, schema=schema)
        progress.add(len(some))
        return [*map(reply_object, replies)]

    return kept_replies(model, _QUESTION, asked, ask, chunk=_PROMPTS_A_CALL)
