"""The pretrained models that a relation model is built on, and how it knows them again."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from kgtool.errors import ModelError
from kgtool.models.encoders import Encoder, open_encoder
from kgtool.models.protocol import Floats, LocalModel
from kgtool.models.spec import is_server, open_llm
from kgtool.models.vector_cache import VectorCache
from kgtool.relations.features import scaled
from kgtool.relations.pair_features import FEATURES_VERSION, PairFeatures, pair_features
from kgtool.relations.short_prompt import PREFIX, PROMPT_HASH, suffix
from kgtool.terms import Pair

#: An encoder is known by the start of this text's vector, which a new revision of its README leaves alone.
_MARK_TEXT, _MARK_CHANNELS = "tide gauges", 8


@dataclass(frozen=True)
class Parts:
    encoder: Encoder
    language: str
    llm: LocalModel | None
    layer: int

    def features(self, pairs: Sequence[Pair]) -> PairFeatures:
        return pair_features(pairs, self.encoder, self.language)

    def read(self, pairs: Sequence[Pair]) -> Floats:
        """The language model's state after each pair. No pair is read twice, in this run or a later one."""
        llm = self.llm
        assert llm

        def states(suffixes: list[str]) -> Iterator[dict[str, Floats]]:
            yield dict(zip(suffixes, llm.hidden_states(PREFIX, suffixes, [self.layer])[:, 0], strict=True))

        # Weights are known by their content, wherever they lie.
        key = json.dumps([{**llm.provenance, "model": ""}, PREFIX, self.layer], sort_keys=True)
        suffixes = [suffix(pair.subject, pair.object) for pair in pairs]
        return scaled(VectorCache("states", key).vectors(suffixes, states))

    @property
    def provenance(self) -> dict[str, str]:
        facts = {**self.encoder.provenance, "model_language": self.language}
        if self.llm:
            facts |= {**self.llm.provenance, "layers": json.dumps([self.layer]), "prompt_hash": PROMPT_HASH}
        return facts

    def description(self) -> dict[str, str]:
        """What `reopen_parts` needs."""
        return {
            **self.provenance,
            "features": str(FEATURES_VERSION),
            "encoder_mark": json.dumps(_mark(self.encoder)),
        }


def open_parts(*, encoder: str | None, language: str, llm: str | None, with_llm: bool) -> Parts:
    model = _open_local(llm and _absolute(llm)) if with_llm else None
    opened = open_encoder(encoder and _absolute(encoder), language=language)
    return Parts(opened, language, model, model.probe_layers[0] if model else 0)


def reopen_parts(described: Mapping[str, str], *, encoder: str | None, llm: str | None) -> Parts:
    """`encoder` and `llm` say where the same models are now."""
    features = described.get("features") or described["clues"]  # Its name in older models.
    if (features, described.get("prompt_hash", PROMPT_HASH)) != (str(FEATURES_VERSION), PROMPT_HASH):
        raise ModelError("This model was trained by another version of kgtool. Train it again.")
    model, layer = None, 0
    if "model" in described:
        model, (layer,) = _open_local(llm or described["model"]), json.loads(described["layers"])
        if _weights(model.provenance) != _weights(described):
            raise ModelError(
                f"This model needs the weights of {described['model']}, and those found now "
                "differ. Give --llm the weights that it was trained with, or train a model with these."
            )
    elif llm:
        raise ModelError("This model was trained without a language model, so --llm has no use.")
    opened = open_encoder(encoder or described["encoder"], prompted="encoder_prompt" in described)
    if opened.provenance["encoder_revision"] != described["encoder_revision"] and not np.allclose(
        _mark(opened), json.loads(described["encoder_mark"]), atol=0.002
    ):
        raise ModelError(
            f"This model was trained with the encoder {described['encoder']}, and the one found now "
            "gives other vectors. Give --encoder the one that it was trained with, or train again."
        )
    return Parts(opened, described["model_language"], model, layer)


def _open_local(spec: str | None) -> LocalModel:
    model = None if spec and is_server(spec) else open_llm(spec)
    if not isinstance(model, LocalModel):
        raise ModelError(
            "A trained model reads hidden states, which a server does not give. Name a local LLM."
        )
    return model


def _weights(provenance: Mapping[str, str]) -> tuple[str, str]:
    return provenance["backend"], provenance.get("weights") or provenance["revision"]


def _mark(encoder: Encoder) -> list[float]:
    return [round(float(value), 4) for value in encoder.encode([_MARK_TEXT])[0, :_MARK_CHANNELS]]


def _absolute(spec: str) -> str:
    """A trained model is used from other folders than the one that it was trained in."""
    return str(Path(spec).resolve()) if Path(spec).exists() else spec
