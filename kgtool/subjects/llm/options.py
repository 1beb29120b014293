"""How a language model is made to suggest subjects."""

from dataclasses import dataclass

from kgtool.errors import KgtoolError

ABSTRACT_WORDS = 200
ANSWER_TOKENS = 64
RETRIEVALS = ("both", "title", "abstract")
ORDERS = ("blend", "steps")
#: The paper's strategies 1 to 3, by the steps whose subjects may move.
RERANKINGS = {
    "none": (),
    "all": ("sampled", "extracted", "retrieved"),
    "after-sampled": ("extracted", "retrieved"),
    "retrieved": ("retrieved",),
}
_MOST_SAMPLES = 1000


@dataclass(frozen=True, kw_only=True)
class LlmOptions:
    samples: int = 20
    #: By default the paper's 0.5, or 0 for a single sample.
    temperature: float | None = None
    seed: int = 0
    #: Whether the model can write nothing but the vocabulary's labels.
    constrain: bool = True
    #: By default as many as the model was tuned with.
    abstract_words: int | None = None
    #: The model that extracts terms and re-ranks. By default, the one that is sampled, without its adapter.
    assistant: str | None = None
    extract: bool = True
    #: A term that is no label stands for the nearest one, if their cosine is at least this.
    min_similarity: float = 0.85
    retrieve: str = "both"
    order: str = "blend"
    #: The chance that a subject is right because every sample names it. By default 0.1, or 0 beside a
    #: trained ranker.
    llm_weight: float | None = None
    rerank: str = "none"
    #: So many subjects are shown to the re-ranker.
    rerank_depth: int = 50

    def __post_init__(self) -> None:
        for name, choices in (("retrieve", RETRIEVALS), ("order", ORDERS), ("rerank", tuple(RERANKINGS))):
            if getattr(self, name) not in choices:
                raise KgtoolError(f"--{name} must be one of {', '.join(choices)}.")
        ranges = {
            "samples": (0, _MOST_SAMPLES),
            "temperature": (0, 2),
            "abstract_words": (0, 10_000),
            "min_similarity": (0, 1),
            "llm_weight": (0, 1),
            "rerank_depth": (2, 50),
        }
        for name, (least, most) in ranges.items():
            if (value := getattr(self, name)) is not None and not least <= value <= most:
                raise KgtoolError(f"--{name.replace('_', '-')} must be from {least} to {most}.")
        if self.rerank == "none" and self.rerank_depth != LlmOptions.rerank_depth:
            raise KgtoolError("--rerank-depth only applies with --rerank.")
        if self.assistant and not self.extract and self.rerank == "none":
            raise KgtoolError("--assistant extracts and re-ranks, and both are switched off.")
        if not self.samples and (self.temperature or self.seed or not self.constrain):
            raise KgtoolError("With --samples 0, --temperature, --seed and --no-constrain have no use.")
