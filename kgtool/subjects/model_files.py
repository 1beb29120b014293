"""Opening a model: one that was trained and saved, or one made of a vocabulary's labels alone."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import asdict, dataclass, field, replace

import numpy as np

from kgtool.errors import KgtoolError, ModelError
from kgtool.graphs.inputs import GraphInput
from kgtool.store import models
from kgtool.store.folder import StoreFolder, StorePath
from kgtool.subjects.analysis import Analyser
from kgtool.subjects.arrays import load_parts, save_parts
from kgtool.subjects.corpus import Lexicon
from kgtool.subjects.model import SubjectModel
from kgtool.subjects.model_fit import Fitted, stemmed_languages
from kgtool.subjects.names import NameIndex, runs_in
from kgtool.subjects.ranker import Ranker
from kgtool.subjects.runs import TASK
from kgtool.subjects.sources.classifiers import Classifiers
from kgtool.subjects.sources.cooccurrence import Companions, Usage
from kgtool.subjects.sources.embeddings import EncodedLabels, NearRecords, NearSubjects
from kgtool.subjects.sources.hierarchy import Hierarchy
from kgtool.subjects.sources.lexical import PartsOfNames, WholeNames
from kgtool.subjects.sources.neighbours import Catalogue, Neighbours
from kgtool.subjects.sources.piece_matches import PieceMatches
from kgtool.subjects.sources.profiles import Profiles
from kgtool.subjects.tfidf import Space
from kgtool.subjects.tuned_encoder import TunedEncoder
from kgtool.subjects.vocabulary import HeadingFacts, Subjects, Vocabulary, deprecated_in, read_vocabulary
from kgtool.subjects.word_pieces import PieceSpace, Tokens

#: Raise this when a saved model would give other features than its ranker was fitted on.
FEATURES_VERSION = "2"
_REVIEWED, _HEADINGS = "reviewed.json", "headings.json"
#: The slope and offset that made the scores of labels alone true on a sample of TIB-SID's training records.
_UNTRAINED_CALIBRATION = 0.7, -1.3

_PARTS = [
    *(SubjectModel, Lexicon, Subjects, Analyser, NameIndex, Space, PieceSpace, Tokens, Ranker),
    *(WholeNames, PartsOfNames, Catalogue, Neighbours, Profiles, Classifiers, Usage, Companions),
    *(TunedEncoder, NearRecords, NearSubjects, PieceMatches, Hierarchy),
]


@dataclass(frozen=True)
class OpenModel:
    model: SubjectModel
    #: For a run's parameters: `model`, `revision`, and whatever else decides the suggestions.
    provenance: dict[str, str]
    #: The `text_digest` of each record that the model learnt in review, and must not be scored on.
    reviewed: frozenset[str] = frozenset()
    heading_facts: HeadingFacts = field(default_factory=HeadingFacts)
    #: The one that was given, if any. A trained model keeps no synonym's text.
    vocabulary: Vocabulary | None = None

    def without_deprecated(self, vocabulary: str, store: StoreFolder) -> "OpenModel":
        """A model names its stored vocabulary, which may have been edited or replaced since."""
        if not (retired := deprecated_in(vocabulary, store)):
            return self
        digest = hashlib.sha256(" ".join(retired).encode()).hexdigest()
        return replace(
            self, model=self.model.without(retired), provenance=self.provenance | {"deprecated": digest}
        )


def save_model(
    fitted: Fitted,
    name: str,
    provenance: Mapping[str, str],
    reviewed: Iterable[str],
    vocabulary: Vocabulary,
    store: StoreFolder,
) -> None:
    with models.new_model(store, name, TASK, {**provenance, "features": FEATURES_VERSION}) as folder:
        save_parts(fitted.model, folder)
        counts = zip(fitted.model.lexicon.subjects.iris, fitted.frequencies.tolist(), strict=True)
        frequencies = {iri: count for iri, count in counts if count}
        (folder / "frequencies.json").write_text(json.dumps(frequencies), encoding="utf-8")
        (folder / _REVIEWED).write_text(json.dumps(sorted(reviewed)), encoding="utf-8")
        (folder / _HEADINGS).write_text(json.dumps(asdict(vocabulary.heading_facts)), encoding="utf-8")
        # For `evaluate`, which opens no vocabulary.
        scheme = {"classification": asdict(vocabulary.classification), "parents": vocabulary.parents}
        (folder / "scheme.json").write_text(json.dumps(scheme), encoding="utf-8")


def open_model(
    model: str | None = None,
    *,
    vocab: "GraphInput | None" = None,
    encoder: str | None = None,
    language: str | None = None,
    store: StorePath = None,
) -> OpenModel:
    """A trained model, held in memory. With `vocab` too, it suggests only what is live in that vocabulary.

    With `vocab` alone, a model without training: it matches labels, and compares them through `encoder`.
    """
    if model and encoder:
        raise KgtoolError("A trained model holds its own encoder. Give --encoder to `subjects train`.")
    vocabulary = None if vocab is None else read_vocabulary(vocab, language=language, store=store)
    if not model:
        if vocabulary is None:
            raise KgtoolError("Name a trained model with --model or, to work from labels alone, --vocab.")
        return from_labels(vocabulary, encoder, language)
    # Numba takes about as long to start as a large model takes to be checked and read.
    with ThreadPoolExecutor(1) as beside, ExitStack() as stack:
        beside.submit(runs_in, [["start"]])
        folder = stack.enter_context(models.open_model(StoreFolder(store), model, TASK))
        if folder.provenance.get("profile") == "lora":
            raise ModelError(
                f"{model} is a language model's adapter. Use it with `subjects suggest --model`."
            )
        if folder.provenance.get("features") != FEATURES_VERSION:
            raise ModelError(f"The model {model} was trained by another version of kgtool. Train it again.")
        try:
            loaded: SubjectModel = load_parts(folder.path, _PARTS)
            reviewed = frozenset(json.loads((folder.path / _REVIEWED).read_bytes()))
            file = folder.path / _HEADINGS  # The models of 0.1.0 have none.
            facts = HeadingFacts(**json.loads(file.read_bytes())) if file.exists() else HeadingFacts()
        except Exception as error:  # Each kind of damage raises another library's error.
            raise ModelError(f"The model {model} is damaged ({error}). Train it again.") from error
    provenance = {"model": model, "revision": folder.digest, "profile": folder.provenance.get("profile", "")}
    if not vocabulary:
        named = folder.provenance.get("vocabulary", "")
        return OpenModel(loaded, provenance, reviewed, facts).without_deprecated(named, StoreFolder(store))
    loaded = loaded.without(loaded.lexicon.subjects.numbers.keys() - vocabulary.subjects.numbers.keys())
    if not loaded.allowed.any():
        raise KgtoolError(f"That vocabulary has none of the subjects of the model {model}.")
    facts = replace(vocabulary.heading_facts, classification=facts.classification)
    return OpenModel(loaded, provenance | {"vocabulary": vocabulary.digest}, reviewed, facts, vocabulary)


def from_labels(vocabulary: Vocabulary, spec: str | None, language: str | None) -> OpenModel:
    from kgtool.models.encoders import MULTILINGUAL_ENCODER, open_encoder

    encoder = open_encoder(spec or MULTILINGUAL_ENCODER)
    subjects = vocabulary.subjects
    analyser = Analyser(stemmed_languages([language or ""], vocabulary))
    lexicon = Lexicon(subjects, analyser, NameIndex.build(vocabulary, analyser))
    sources = WholeNames.untrained(len(subjects)), PartsOfNames(), EncodedLabels.fit(encoder, subjects)
    ranker = Ranker([], calibration=_UNTRAINED_CALIBRATION)
    model = SubjectModel(lexicon, sources, ranker, np.ones(len(subjects), bool))
    made = {"model": encoder.provenance["encoder"], "revision": encoder.provenance["encoder_revision"]}
    provenance = made | {"profile": "labels", "vocabulary": vocabulary.digest}
    return OpenModel(model, provenance, frozenset(), vocabulary.heading_facts, vocabulary)
