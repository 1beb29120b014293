"""The three subtasks, put to a language model."""

import hashlib
import threading
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path
from string import ascii_uppercase

import numpy as np

from kgtool.errors import KgtoolError
from kgtool.formats.documents.document import Document
from kgtool.graphs.documents import open_documents
from kgtool.mentions.llm import prompts
from kgtool.mentions.llm.prompts import Shown
from kgtool.mentions.llm.retrieval import ExamplePool
from kgtool.mentions.llm.rounds import Rounds
from kgtool.mentions.model import EXAMPLES_FOLDER
from kgtool.mentions.pipeline import Method, Sentences
from kgtool.mentions.relation_extraction import Answer, Question, nearest_answers, questions
from kgtool.mentions.tagger import Sentence
from kgtool.models.encoders import open_encoder
from kgtool.models.protocol import fault_of, object_schema, reply_object
from kgtool.models.spec import is_batch, open_llm
from kgtool.store.folder import StoreFolder, StorePath

SENTENCE_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
_PACKAGED_EXAMPLES = Path(__file__).parents[1] / "data" / "examples.txt"
_REPLY_TOKENS = 400


def read_examples(corpus: str | None, model_folder: Path, store: StorePath) -> list[Document]:
    """Those of `corpus`, else the model's own, else the packaged ones."""
    own = model_folder / EXAMPLES_FOLDER / "subtask3.data.txt"
    source = corpus or (own if own.is_file() else _PACKAGED_EXAMPLES)
    with open_documents(source, StoreFolder(store)) as given:
        documents = [each for each in given if each.split != "test" and each.mentions]
    if not documents:
        raise KgtoolError(f"{source} has no annotated sentences to show, outside any test split.")
    return documents


class Asker:
    def __init__(
        self, llm: str, examples: list[Document], retrieval: str, shots: int, encoder_name: str | None
    ) -> None:
        self._model = open_llm(llm)
        self.batch = Rounds(self._model) if is_batch(llm) else None
        self._generate = (self.batch or self._model).generate
        encoder = None if retrieval == "random" else open_encoder(encoder_name or SENTENCE_ENCODER)
        self._pool = pool = ExamplePool(examples, encoder, shots)
        self._retrieve = pool.by_entity if retrieval == "entity" else pool.by_sentence
        # A local model keeps the state of its last prompt.
        self._lock = threading.Lock()
        self.provenance = {
            **self._model.provenance,
            **(encoder.provenance if encoder else {}),
            "prompt_hash": _hash(prompts.TEMPLATES),
            "examples": _hash((each.words(), each.sentence.marks) for each in pool.examples),
            "retrieval": retrieval,
            "shots": str(shots),
        }

    def list_mentions(self, asked: list[Shown], *, attributes: bool) -> list[str]:
        schema = prompts.ATTRIBUTE_SCHEMA if attributes else prompts.SOFTWARE_SCHEMA
        with self._lock:
            posed = [
                prompts.listing_prompt(each, self._retrieve(each), attributes=attributes) for each in asked
            ]
            return self._generate(posed, max_tokens=_REPLY_TOKENS, schema=schema) if posed else []

    def choose(self, asked: Shown, question: Question) -> tuple[int, float | None] | str:
        """The position of the chosen option, and any probability; or the reply, if that is unreadable."""
        letters = list(ascii_uppercase[: len(prompts.choices(question))])
        if len(letters) == 1:
            return 0, None
        with self._lock:
            solved = "".join(
                f"{prompts.posed_question(self._pool.examples[example], each)} {ascii_uppercase[answer]}\n"
                for example, each, answer in self._pool.by_signature(asked, question)
            )
            posed = solved + prompts.posed_question(asked, question)
            if self._model.scores_options:
                [scores] = self._model.score_options(
                    prompts.RELATION_TASK, [posed], [f" {each}" for each in letters]
                )
                # A model that would go on with none of the letters is bound to them instead.
                if not np.isnan(scores).all():
                    return int(np.nanargmax(scores)), float(np.exp(np.nanmax(scores)))
            # A round of a batch has one schema.
            allowed = list(ascii_uppercase) if self.batch else letters
            schema = object_schema(answer={"type": "string", "enum": allowed})
            [reply] = self._generate([prompts.RELATION_TASK + posed], max_tokens=20, schema=schema)
        # A model that ignores the schema answers as the examples do.
        answer = reply_object(reply).get("answer", reply.strip(" .\n"))
        return (letters.index(answer), None) if answer in letters else reply


def _hash(values: Iterable[object]) -> str:
    return hashlib.sha256(repr(list(values)).encode()).hexdigest()[:16]


class LlmMethod:
    """The tagger only picks the sentences, and names the software that examples are retrieved by."""

    def __init__(self, asker: Asker, tagger: Method, *, nearest: bool) -> None:
        self._asker, self._tagger, self._nearest = asker, tagger, nearest
        self.problems: list[str] = []
        self.counts: Counter[str] = Counter({"invented spans": 0})

    def software(self, document: Document) -> Sentences:
        sentences = self._tagger.software(document)
        self._list(document, sentences, attributes=False)
        return {number: each for number, each in sentences.items() if each.marks}

    def add_attributes(self, document: Document, sentences: Sentences) -> None:
        self._list(document, sentences, attributes=True)

    def relations(self, document: Document, sentences: Sentences) -> Mapping[int, Iterable[Answer]]:
        if self._nearest:
            return {number: nearest_answers(each) for number, each in sentences.items()}
        answers = defaultdict(list)
        for number, sentence in sentences.items():
            for question in questions(sentence):
                chosen = self._asker.choose(Shown(document.text, sentence), question)
                if isinstance(chosen, str):
                    self._unreadable(sentence, "a relation", chosen)
                elif option := prompts.choices(question)[chosen[0]]:
                    answers[number].append(Answer(question.source, option, chosen[1]))
        return answers

    def _list(self, document: Document, sentences: Sentences, *, attributes: bool) -> None:
        replies = self._asker.list_mentions(
            [Shown(document.text, each) for each in sentences.values()], attributes=attributes
        )
        for sentence, reply in zip(sentences.values(), replies, strict=True):
            sentence.marks = sentence.marks if attributes else []
            try:
                marks, invented = prompts.aligned(reply, sentence, attributes=attributes)
            except ValueError:
                self._unreadable(sentence, "the attributes" if attributes else "the software", reply)
                continue
            sentence.marks = sorted(sentence.marks + marks)
            self.counts["invented spans"] += invented

    def _unreadable(self, sentence: Sentence, topic: str, reply: str) -> None:
        problem = f"the model's answer on {topic} in the sentence at {sentence.spans[0][0]} cannot be read"
        self.problems.append(f"{problem}: {cause}." if (cause := fault_of(reply)) else f"{problem}.")
