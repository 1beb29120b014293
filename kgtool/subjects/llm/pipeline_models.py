"""Putting together the models of `suggest --llm`."""

import json
import logging
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from functools import partial

from kgtool.errors import KgtoolError
from kgtool.models.encoders import MULTILINGUAL_ENCODER, open_encoder
from kgtool.models.lora import open_tuned
from kgtool.models.model_files import is_adapter
from kgtool.models.protocol import LanguageModel
from kgtool.models.spec import open_llm
from kgtool.store import models
from kgtool.store.folder import StoreFolder
from kgtool.subjects.llm import prompts
from kgtool.subjects.llm.finetuning import VOCABULARY_FILE
from kgtool.subjects.llm.options import ABSTRACT_WORDS, RERANKINGS, LlmOptions
from kgtool.subjects.llm.pipeline import Pipeline
from kgtool.subjects.model import SubjectModel
from kgtool.subjects.model_choice import ModelChoice
from kgtool.subjects.model_files import OpenModel, from_labels, open_model
from kgtool.subjects.runs import TASK
from kgtool.subjects.sources.embeddings import EncodedLabels
from kgtool.subjects.vocabulary import Subjects, Vocabulary

_TEMPERATURE = 0.5
#: Beside labels alone. A small model does not improve on a trained ranker, so there it is 0.
_LLM_WEIGHT = 0.1

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Tuned:
    sampler: LanguageModel
    folder: models.ModelFolder
    vocabulary: Vocabulary
    #: The SPEC of the model without the adapter.
    base: str


def open_pipeline(settings: ModelChoice) -> tuple[OpenModel, Callable[[SubjectModel], Pipeline]]:
    """The retriever, with the whole pipeline's provenance, and what makes the pipeline around a retriever.

    An adapter, given as the model or as the LLM, is sampled. A model of `subjects train` retrieves.
    """
    options, tuned = settings.llm_options or LlmOptions(), _open_adapter(settings)
    store = StoreFolder(settings.store)
    trained = None if is_adapter(store, settings.model) else settings.model
    if not (tuned or trained) and settings.vocab is None:
        raise KgtoolError("Give the vocabulary with --vocab, or a trained model with --model.")
    sampler = assistant = tuned.sampler if tuned else open_llm(settings.llm)
    base = tuned.base if tuned else None
    if (options.extract or RERANKINGS[options.rerank]) and (options.assistant or base):
        assistant = open_llm(options.assistant or base)
    language, spec = settings.language, None if trained else settings.encoder
    if tuned and not trained and settings.vocab is None:
        named = tuned.folder.provenance["vocabulary"]
        retriever = from_labels(tuned.vocabulary, spec, language).without_deprecated(named, store)
    else:
        retriever = open_model(
            trained, vocab=settings.vocab, encoder=spec, language=language, store=settings.store
        )
    vocabulary = _vocabulary_of(retriever)
    if options.llm_weight is None:
        options = replace(options, llm_weight=0.0 if trained else _LLM_WEIGHT)
    if not options.llm_weight and (options.order, options.rerank) == ("blend", "none"):
        log.warning("With an --llm-weight of 0, the language model adds evidence and changes no rank.")
    if options.abstract_words is None:
        words = int(tuned.folder.provenance["abstract_words"]) if tuned else ABSTRACT_WORDS
        options = replace(options, abstract_words=words)
    if tuned and sampler.provenance["backend"] == "server":
        # A server is bound to labels through JSON, a form of answer that the adapter has not learnt.
        options = replace(options, constrain=False)
    if options.temperature is None:
        options = replace(options, temperature=_TEMPERATURE if options.samples > 1 else 0.0)
    encoder = open_encoder(settings.encoder or MULTILINGUAL_ENCODER)
    main = next(iter(vocabulary.subjects.labels), "")
    asked = prompts.INDEXING, prompts.extraction(main), prompts.reranking(main)
    helper = {} if assistant is sampler else assistant.provenance
    provenance = {
        **sampler.provenance,
        "prompt_hash": prompts.prompt_hash(*asked),
        **({"adapter": tuned.folder.name, "adapter_revision": tuned.folder.digest} if tuned else {}),
        **{name: str(value) for name, value in asdict(options).items() if name != "assistant"},
        **{f"assistant_{name}": value for name, value in helper.items()},
        **{f"retriever_{name}": value for name, value in retriever.provenance.items()},
        **encoder.provenance,
    }
    label_vectors = partial(EncodedLabels.fit, encoder, vocabulary.subjects)

    def pipeline(allowed: SubjectModel) -> Pipeline:
        return Pipeline(allowed, vocabulary, label_vectors, sampler, assistant, options)

    return replace(retriever, provenance=provenance), pipeline


def _open_adapter(settings: ModelChoice) -> _Tuned | None:
    store = StoreFolder(settings.store)
    name, llm = (settings.model, settings.llm) if is_adapter(store, settings.model) else (settings.llm, None)
    if not (name and is_adapter(store, name)):
        return None
    with models.open_model(store, name, TASK) as folder:
        iris, labels, names = json.loads((folder.path / VOCABULARY_FILE).read_bytes())
        vocabulary = Vocabulary(Subjects(iris, labels), names, {})
        return _Tuned(open_tuned(folder, llm), folder, vocabulary, llm or folder.provenance["llm"])


def _vocabulary_of(retriever: OpenModel) -> Vocabulary:
    """Its subjects by its own numbers, with the synonyms of the vocabulary that was given."""
    subjects, given = retriever.model.lexicon.subjects, retriever.vocabulary
    if given and given.subjects is subjects:
        return given
    known = dict(zip(given.subjects.numbers, given.names, strict=True)) if given else {}
    names = [known.get(key, own) for key, own in zip(subjects.numbers, subjects.names(), strict=True)]
    return Vocabulary(subjects, names, {})
