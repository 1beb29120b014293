"""What decides a record's suggestions, and the open models that work them out a batch at a time."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from kgtool.errors import KgtoolError
from kgtool.executor import Spread
from kgtool.formats.records.record import Record
from kgtool.formats.records.results import Result
from kgtool.graphs.inputs import PathLike
from kgtool.models.model_files import is_adapter
from kgtool.store.folder import StoreFolder
from kgtool.subjects.arrays import Flags
from kgtool.subjects.blocklist import blocked_iris
from kgtool.subjects.headings import Headings
from kgtool.subjects.model import CANDIDATES, RECORDS_A_BATCH
from kgtool.subjects.model_choice import ModelChoice
from kgtool.subjects.model_files import open_model

_RECORDS_A_LLM_BATCH, _RECORDS_A_BATCH_FILE = 40, 5000


@dataclass(frozen=True, kw_only=True)
class Settings(ModelChoice):
    """Small and picklable, so that another process can open the same indexer."""

    limit: int = 20
    threshold: float = 0.0
    block: PathLike | Sequence[PathLike] = ()

    def __post_init__(self) -> None:
        if not 1 <= self.limit <= CANDIDATES:
            raise KgtoolError(
                f"The limit must be from 1 to {CANDIDATES}, which is how many subjects are weighed."
            )
        if not 0 <= self.threshold <= 1:
            raise KgtoolError("The threshold is a probability, from 0 to 1.")

    def open(self) -> "Indexer":
        pipeline = None
        if self.llm or is_adapter(StoreFolder(self.store), self.model):
            from kgtool.subjects.llm.pipeline_models import open_pipeline

            opened, pipeline = open_pipeline(self)
        elif self.llm_options:
            raise KgtoolError("These options are for a language model. Give --llm, or a fine-tuned --model.")
        else:
            opened = open_model(
                self.model, vocab=self.vocab, encoder=self.encoder, language=self.language, store=self.store
            )
        subjects = opened.model.lexicon.subjects
        blocked = blocked_iris(self.block, subjects)
        allowed = opened.model.without(blocked)
        chosen = {"limit": str(self.limit), "threshold": str(float(self.threshold))}
        chosen |= {"language": self.language} if self.language else {}
        chosen |= {"blocked": hashlib.sha256(" ".join(blocked).encode()).hexdigest()} if blocked else {}
        language = subjects.label_language(self.language or "")
        suggest = (pipeline(allowed) if pipeline else allowed).suggest
        answer = partial(suggest, limit=self.limit, threshold=self.threshold, language=language)
        headings, provenance = Headings(subjects, opened.heading_facts), opened.provenance | chosen
        size = _RECORDS_A_BATCH_FILE if provenance.get("backend") == "batch" else _RECORDS_A_LLM_BATCH
        spread: Spread = "none" if pipeline else "threads"
        size = size if pipeline else RECORDS_A_BATCH
        return Indexer(provenance, allowed.allowed, language, opened.reviewed, headings, size, spread, answer)


@dataclass(frozen=True)
class Indexer:
    #: All that decides the suggestions, for a run's parameters.
    provenance: dict[str, str]
    #: As `SubjectModel.allowed`.
    allowed: Flags
    language: str
    #: As `OpenModel.reviewed`.
    reviewed: frozenset[str]
    headings: Headings
    batch_size: int
    spread: Spread
    _answer: Callable[[Sequence[Record]], list[Result]]

    def index(self, records: Sequence[Record]) -> list[Result]:
        """A result for each record, which depends on no other record. Nothing is stored."""
        return self._answer(records)
