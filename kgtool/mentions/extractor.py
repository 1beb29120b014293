"""Settings that any process can open, and the extractor that they describe."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Literal, get_args

from kgtool.errors import KgtoolError
from kgtool.formats.documents.document import Document
from kgtool.formats.documents.plain_text import text_document
from kgtool.formats.documents.runs import TASK
from kgtool.mentions.llm.rounds import Rounds
from kgtool.mentions.model import MentionModel, model_location
from kgtool.mentions.pipeline import Given, Method, TrainedMethod, annotate
from kgtool.mentions.registry import Registry
from kgtool.store.folder import StoreFolder, StorePath
from kgtool.store.models import open_model

Retrieval = Literal["sentence", "entity", "random"]
DEFAULT_SHOTS = 7


@dataclass(frozen=True)
class Extractor:
    """Threads can share one."""

    model: MentionModel
    #: All that decides its answers.
    provenance: dict[str, str]
    method: Callable[[], Method]
    given: Given | None = None
    #: Where the language model is a batch.
    rounds: Rounds | None = None

    def extract(self, documents: Sequence[Document]) -> list[Document]:
        """Each document with its mentions and relations, which do not depend on the others."""

        def job() -> list[Document]:
            return [annotate(each, self.method(), self.model, self.given) for each in documents]

        return self.rounds.answered(job) if self.rounds else job()

    def extract_text(self, text: str) -> Document:
        return replace(self, given=None).extract([text_document(text)])[0]


@dataclass(frozen=True, kw_only=True)
class Settings:
    #: A name in the store, a folder, or `best`. Without it, the built-in model.
    model: str | None = None
    store: StorePath = None
    #: Take these from the input's own annotations, and predict only what follows them.
    given: Given | None = None
    #: Join each attribute to the nearest mention, as the baseline does.
    nearest: bool = False
    #: Read every sentence with every part of the model.
    ungated: bool = False
    #: A stored vocabulary, or a file, whose concepts are the programs to link to.
    registry: str | None = None
    #: Ask this language model about the sentences in which the model finds software.
    llm: str | None = None
    #: Annotated documents to show it. Without them, the model's own.
    examples: str | None = None
    retrieval: Retrieval = "sentence"
    shots: int = DEFAULT_SHOTS
    #: The sentence-transformers model that finds similar examples.
    encoder: str | None = None

    def __post_init__(self) -> None:
        if self.given not in (None, *get_args(Given)) or self.retrieval not in get_args(Retrieval):
            raise KgtoolError(
                "`given` is software or mentions, and `retrieval` is sentence, entity or random."
            )
        if not 0 <= self.shots <= 50:
            raise KgtoolError("A prompt can show from 0 to 50 examples.")
        if not self.llm and (
            self.examples or self.encoder or (self.retrieval, self.shots) != ("sentence", DEFAULT_SHOTS)
        ):
            raise KgtoolError("--examples, --retrieval, --shots and --encoder only apply with --llm.")
        if self.encoder and self.retrieval == "random":
            raise KgtoolError("Random examples need no encoder. Leave out --encoder.")
        if self.ungated and self.given:
            raise KgtoolError("With --given, no software is looked for. Leave out --ungated.")

    def open(self) -> Extractor:
        store = StoreFolder(self.store)
        with open_model(store, model_location(self.model, store), TASK) as folder:
            model = MentionModel.read(folder.path)
            provenance = {"model": folder.name, "revision": folder.digest}
            provenance |= {"given": self.given} if self.given else {}
            provenance |= {name: "true" for name in ("nearest", "ungated") if getattr(self, name)}
            if self.registry:
                registry = Registry.read(self.registry, self.store)
                model = replace(model, registry=registry)
                provenance |= {"registry": Path(self.registry).name, "registry_digest": registry.digest()}
            trained = partial(TrainedMethod, model, ungated=self.ungated, nearest=self.nearest)
            if self.llm:
                return self._with_llm(Extractor(model, provenance, trained, self.given), folder.path)
        return Extractor(model, provenance, trained, self.given)

    def _with_llm(self, trained: Extractor, folder: Path) -> Extractor:
        from kgtool.mentions.llm.subtasks import Asker, LlmMethod, read_examples

        examples = read_examples(self.examples, folder, self.store)
        asker = Asker(self.llm or "", examples, self.retrieval, self.shots, self.encoder)
        tagger = {"tagger": trained.provenance["model"], "tagger_revision": trained.provenance["revision"]}
        return replace(
            trained,
            provenance=trained.provenance | tagger | asker.provenance,
            method=lambda: LlmMethod(asker, trained.method(), nearest=self.nearest),
            rounds=asker.batch,
        )
