"""Sentence encoders: texts in, unit vectors out. Each text is embedded once, and kept in a cache on disk."""

import json
import logging
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
from numpy.typing import NDArray

from kgtool.errors import ModelError
from kgtool.models.cache import content_hash
from kgtool.models.model_files import find_folder
from kgtool.models.vector_cache import VectorCache
from kgtool.parallel import in_batches
from kgtool.progress import Progress
from kgtool.terms import primary_language

if TYPE_CHECKING:
    from kgtool.models.bert import Bert

ENGLISH_ENCODER = "sentence-transformers/all-mpnet-base-v2"
MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

#: So many texts are embedded between two writes to the cache, and two reports of progress.
_CHUNK = 2000
#: Names of a model's own prompts for comparing texts of one kind, best first.
_SYMMETRIC_PROMPTS = ("sts", "sentence-similarity", "similarity", "text-matching", "clustering")
#: Families whose cards ask for a prompt that their settings do not hold.
_CARD_PROMPTS = {
    r"\be5-(small|base|large)(?!-instruct)": "query: ",
    r"\bnomic-embed-text|modernbert-embed": "search_query: ",
}

Vectors = NDArray[np.float32]


class Encoder(Protocol):
    #: `encoder` and `encoder_revision`, for a run's parameters.
    provenance: dict[str, str]

    def encode(self, texts: Sequence[str]) -> Vectors:
        """A row of length one for each text, in order."""


def default_encoder(language: str | None) -> str:
    return ENGLISH_ENCODER if primary_language(language) == "en" else MULTILINGUAL_ENCODER


def open_encoder(
    spec: str | None = None,
    *,
    language: str | None = None,
    prompted: bool = True,
) -> Encoder:
    """`spec` is a folder or `owner/repo`; without it, the language chooses. Weights load only if needed.

    Unless `prompted` is false, each text follows the prompt that the model was trained to expect.
    """
    return SentenceEncoder(spec or default_encoder(language), prompted=prompted)


class SentenceEncoder:
    """A sentence-transformers model. Vectors are rounded to 16 bits, so cached and fresh ones are equal."""

    def __init__(self, spec: str, *, prompted: bool = True) -> None:
        self._spec = spec
        self._folder, commit = find_folder(spec)
        files = (path for path in self._folder.rglob("*") if path.suffix in (".json", ".safetensors"))
        revision = commit or content_hash(sorted(files))
        self.provenance = {"encoder": spec, "encoder_revision": revision}
        self._prompt = _wanted_prompt(spec, self._folder) if prompted else ""
        self.provenance |= {"encoder_prompt": self._prompt} if self._prompt else {}
        self._cache = VectorCache("embeddings", revision + self._prompt)
        self._embedded = 0

    def encode(self, texts: Sequence[str]) -> Vectors:
        if not texts:
            return self.encode([""])[:0]
        return self._cache.vectors(texts, self._embed_in_chunks)

    def _embed_in_chunks(self, texts: list[str]) -> Iterator[dict[str, Vectors]]:
        self._embedded += len(texts)
        # To look for a GPU takes seconds, which only a large job wins back.
        bert = None if self._embedded > _CHUNK and _has_gpu() else self._bert
        progress = Progress("Embedding texts", len(texts))
        for chunk in in_batches(sorted(texts, key=len), _CHUNK):
            vectors = bert.embed([self._prompt + text for text in chunk]) if bert else self._embed(chunk)
            yield dict(zip(chunk, vectors, strict=True))
            progress.add(len(chunk))

    @cached_property
    def _bert(self) -> "Bert | None":
        from kgtool.models.bert import Bert

        # sentence-transformers runs any other model, and names what is wrong with a damaged one.
        with suppress(Exception):
            if not {"default_prompt_name", "truncate_dim"} & _settings(self._folder).keys():
                return Bert(self._folder)
        return None

    def _embed(self, texts: list[str]) -> Any:
        return self._model.encode(
            texts, prompt=self._prompt or None, normalize_embeddings=True, show_progress_bar=False
        )

    @cached_property
    def _model(self) -> Any:
        from sentence_transformers import SentenceTransformer
        from transformers.utils.logging import disable_progress_bar

        disable_progress_bar()  # type: ignore[no-untyped-call]
        logging.getLogger("sentence_transformers").setLevel(logging.ERROR)
        try:
            model = SentenceTransformer(str(self._folder), local_files_only=True)
        except Exception as error:  # Each kind of damage to a folder raises another library's error.
            raise ModelError(f"{self._spec} cannot be loaded as a sentence encoder: {error}") from error
        # A text that spells a control token, such as `<mask>`, stays text.
        switch = "split_special_tokens" if callable(model.tokenizer) else "encode_special_tokens"
        setattr(model.tokenizer, switch, True)
        return model


def _has_gpu() -> bool:
    import torch

    return torch.accelerator.is_available()


def _settings(folder: Path) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    for name in ("config.json", "config_sentence_transformers.json"):
        with suppress(OSError, ValueError):
            settings |= json.loads((folder / name).read_bytes())
    return {name: value for name, value in settings.items() if value}


def _wanted_prompt(spec: str, folder: Path) -> str:
    """Empty if there is none, or if the model names a default, which sentence-transformers applies itself."""
    settings = _settings(folder)
    if settings.get("default_prompt_name"):
        return ""
    prompts = {name.lower(): text for name, text in (settings.get("prompts") or {}).items() if text}
    # A prompt for queries alone is an instruction to search, and such a model takes other texts bare.
    names = [*_SYMMETRIC_PROMPTS, *(["query"] if len(prompts) > 1 else [])]
    known_as = f"{spec} {settings.get('_name_or_path')}".lower()
    wanted = [prompts[name] for name in names if name in prompts]
    wanted += [text for family, text in _CARD_PROMPTS.items() if re.search(family, known_as)]
    return str(wanted[0]) if wanted else ""
