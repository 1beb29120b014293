"""The `subjects finetune` verb."""

import hashlib
import json
import logging
import random
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from kgtool.errors import KgtoolError
from kgtool.graphs.inputs import GraphInput, as_stated, one_or_more
from kgtool.graphs.records import RecordsInput, open_records
from kgtool.graphs.stored_names import stored_entry
from kgtool.models.lessons import Hyperparameters, Lesson
from kgtool.models.lora import Stage, Tuner
from kgtool.models.protocol import Sampling
from kgtool.models.reply_cache import kept_replies
from kgtool.store.folder import StoreFolder, StorePath
from kgtool.store.models import check_destination, new_model
from kgtool.subjects.llm import prompts
from kgtool.subjects.llm.fusion import terms_of
from kgtool.subjects.llm.knowledge import Example, Knowledge, examples_from, read_knowledge
from kgtool.subjects.llm.options import ABSTRACT_WORDS, ANSWER_TOKENS
from kgtool.subjects.reviewed import read_review, without_retracted
from kgtool.subjects.runs import TASK

#: The stages in their order, with the paper's settings.
STAGES = {
    "knowledge": Hyperparameters(max_length=256),
    "supervised": Hyperparameters(max_length=512),
    "dpo": Hyperparameters(max_length=600, epochs=1, learning_rate=2e-6, alpha=64, accumulation=4),
}
VOCABULARY_FILE = "vocabulary.json"
_RECORDS_A_CALL = 200

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class StageReport:
    stage: str
    examples: int
    #: Means over the first and the last tenth of the steps.
    first_loss: float
    last_loss: float


@dataclass(frozen=True)
class Finetuning:
    model: str
    #: Those that had something to teach. Under `accelerate launch`, only the main process reports any.
    stages: list[StageReport]
    #: What was wrong with each record or file that could not be read.
    skipped: list[str]


def finetune(
    corpus: RecordsInput,
    *,
    vocab: GraphInput,
    model: str,
    llm: str | None = None,
    synthetic: RecordsInput | None = None,
    stages: str | Sequence[str] = tuple(STAGES),
    settings: Mapping[str, float] | None = None,
    abstract_words: int = ABSTRACT_WORDS,
    language: str | None = None,
    seed: int = 0,
    from_format: str | None = None,
    encoding: str | None = None,
    store: StorePath = None,
) -> Finetuning:
    """Train a LoRA adapter on the vocabulary, then on the records, then by DPO, and keep it as `model`.

    `settings` has keys such as `epochs` for all stages, or `dpo.epochs` for one; `examples` limits how many
    a stage learns from. A stage that was done before is reused, and one that was stopped resumes.
    """
    plan = _plan(one_or_more(stages), settings or {})
    if abstract_words < 0:
        raise KgtoolError("--abstract-words cannot be negative.")
    folder = StoreFolder(store)
    check_destination(folder, model, TASK)
    with open_records(as_stated(corpus, from_format, encoding), folder, language=language) as opened:
        tuner = Tuner(llm)
        stored = stored_entry(vocab, folder)
        knowledge = read_knowledge(vocab, language, store)
        vocabulary = knowledge.vocabulary
        records = without_retracted(opened.records, read_review(folder, vocabulary))
        examples, skipped = examples_from(records, vocabulary), list(opened.skipped)
    if synthetic:
        with open_records(synthetic, folder, language=language) as made_up:
            examples += examples_from(made_up.records, vocabulary)
            skipped += made_up.skipped
    random.Random(seed).shuffle(examples)
    course = _Course(tuner, knowledge, examples, abstract_words, seed)
    adapter = course.run(plan)
    if not tuner.is_main:
        return Finetuning(model, [], [])
    provenance = {
        **tuner.provenance,
        "corpus": opened.name,
        "corpus_digest": hashlib.sha256(repr(examples).encode()).hexdigest(),
        "records": str(len(examples)),
        "synthetic_records": str(sum(each.record.is_synthetic for each in examples)),
        "vocabulary": stored.name if stored else "",
        "vocabulary_digest": vocabulary.digest,
        "prompt_hash": prompts.prompt_hash(prompts.INDEXING),
        "abstract_words": str(abstract_words),
        "seed": str(seed),
        **{each.stage: json.dumps(asdict(each) | asdict(plan[each.stage][0])) for each in course.reports},
    }
    with new_model(folder, model, TASK, provenance) as destination:
        tuner.save(adapter, destination)
        content = [vocabulary.subjects.iris, vocabulary.subjects.labels, vocabulary.names]
        (destination / VOCABULARY_FILE).write_text(json.dumps(content), encoding="ascii")
    return Finetuning(model, course.reports, skipped)


#: For each chosen stage, its settings and its most examples.
_Plan = dict[str, tuple[Hyperparameters, int | None]]


def _plan(stages: Sequence[str], settings: Mapping[str, float]) -> _Plan:
    if not stages or set(stages) - set(STAGES) or ("dpo" in stages and "supervised" not in stages):
        raise KgtoolError(f"The stages are {', '.join(STAGES)}, and dpo needs supervised.")
    changes: dict[str, dict[str, float]] = {stage: {} for stage in ("", *STAGES)}
    for key, value in settings.items():
        stage, _, name = key.rpartition(".")
        if stage not in changes:
            raise KgtoolError(f"The setting {key} names no stage. They are {', '.join(STAGES)}.")
        if stage and name == "rank":
            raise KgtoolError("The stages train one adapter, so its rank is set for all of them.")
        if stage and stage not in stages:
            raise KgtoolError(f"The setting {key} is for a stage that --stages leaves out.")
        changes[stage][name] = value
    plan = {stage: defaults.adjusted(changes[""] | changes[stage]) for stage, defaults in STAGES.items()}
    return {stage: each for stage, each in plan.items() if stage in stages}


class _Course:
    def __init__(
        self, tuner: Tuner, knowledge: Knowledge, examples: list[Example], abstract_words: int, seed: int
    ) -> None:
        self._tuner, self._knowledge, self._examples, self._seed = tuner, knowledge, examples, seed
        self._abstract_words = abstract_words
        self.reports: list[StageReport] = []

    def run(self, plan: _Plan) -> Path:
        adapter = None
        if "knowledge" in plan:
            settings, most = plan["knowledge"]
            if lessons := self._descriptions(most, settings):
                adapter = self._train("knowledge", lessons, settings, adapter).adapter
            else:
                log.warning("The vocabulary has nothing but names, so the knowledge stage is left out.")
        if "supervised" in plan:
            settings, most = plan["supervised"]
            answered = [(self._text(each), self._answer(each)) for each in self._examples[:most]]
            lessons = self._tuner.chat_lessons(prompts.INDEXING, answered, settings.max_length)
            start, stage = adapter, self._train("supervised", lessons, settings, adapter)
            adapter = stage.adapter
            if "dpo" in plan:
                # Halfway through its only epoch, the adapter was already one that had seen half of the data.
                weaker = stage.halfway
                if settings.epochs > 1:
                    # The later half, since a limit on the preferences takes the earlier records.
                    real = [
                        lesson
                        for lesson, each in zip(lessons, self._examples, strict=False)
                        if not each.record.is_synthetic
                    ]
                    half = real[len(real) // 2 :] or lessons
                    weaker = self._tuner.train("half", half, settings, start=start, seed=self._seed).adapter
                settings, most = plan["dpo"]
                if lessons := self._preferences(weaker, most, settings):
                    adapter = self._train("dpo", lessons, settings, adapter).adapter
                else:
                    log.warning("The model of half the data made no mistake, so the dpo stage is left out.")
        if adapter is None:
            raise KgtoolError("There is nothing to learn. Add the supervised stage.")
        return adapter

    def _train(
        self, name: str, lessons: list[Lesson], settings: Hyperparameters, start: Path | None
    ) -> Stage:
        stage = self._tuner.train(name, lessons, settings, start=start, seed=self._seed)
        self.reports.append(StageReport(name, len(lessons), stage.first_loss, stage.last_loss))
        return stage

    def _descriptions(self, most: int | None, settings: Hyperparameters) -> list[Lesson]:
        """Under a limit, the subjects of the records come first."""
        knowledge, tokens = self._knowledge, self._tuner.base.tokens
        used = [subject for example in self._examples for subject in example.subjects]
        subjects = dict.fromkeys([*used, *range(len(knowledge.vocabulary.subjects))])
        described = [
            (knowledge.heading(each), text) for each in subjects if (text := knowledge.description(each))
        ]
        answered = [(name, tokens.plain(text)) for name, text in described[:most]]
        return self._tuner.chat_lessons(prompts.KNOWLEDGE, answered, settings.max_length)

    def _preferences(self, weaker: Path, most: int | None, settings: Hyperparameters) -> list[Lesson]:
        """Each real record's own subjects, over what the weaker model answers if that differs."""
        real = [each for each in self._examples if not each.record.is_synthetic][:most]
        headings = tuple(map(self._knowledge.heading, range(len(self._knowledge.vocabulary.subjects))))
        model, greedy = self._tuner.with_adapter(weaker), Sampling(max_tokens=ANSWER_TOKENS, labels=headings)

        def ask(texts: list[str]) -> list[list[str]]:
            log.info("dpo: asking the model of half the data about %s more records", len(texts))
            return model.sample(prompts.INDEXING, texts, greedy)

        def replies(texts: list[str]) -> list[list[str]]:
            return kept_replies(model, (prompts.INDEXING, greedy), texts, ask, chunk=_RECORDS_A_CALL)

        answers = self._tuner.shared_out(replies, [self._text(each) for each in real])
        pairs = [
            (self._text(example), self._answer(example), self._tuner.base.tokens.label_list(terms_of(reply)))
            for example, (reply,) in zip(real, answers, strict=True)
            if set(terms_of(reply)) != set(map(self._knowledge.heading, example.subjects))
        ]
        return self._tuner.chat_lessons(prompts.INDEXING, pairs, settings.max_length)

    def _text(self, example: Example) -> str:
        return prompts.work(example.record, self._abstract_words)

    def _answer(self, example: Example) -> list[int]:
        headings = dict.fromkeys(map(self._knowledge.heading, example.subjects))
        return self._tuner.base.tokens.label_list(list(headings))
