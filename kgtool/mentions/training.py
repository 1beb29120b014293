"""The `mentions train` verb."""

import logging
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, get_args

from kgtool.errors import KgtoolError
from kgtool.formats.documents.document import Document
from kgtool.formats.documents.results import write_results
from kgtool.formats.documents.runs import TASK
from kgtool.graphs.documents import DocumentsInput, open_documents
from kgtool.graphs.inputs import as_stated
from kgtool.graphs.open_graph import OpenGraph, open_target
from kgtool.graphs.stored_names import stored_entry
from kgtool.mentions.model import ENCODER_FOLDER, EXAMPLES_FOLDER, MentionModel, model_location
from kgtool.namespaces import NIF, RDF
from kgtool.store.folder import StoreFolder, StorePath
from kgtool.store.models import check_destination, new_model, open_model

Profile = Literal["best", "fast"]
DEFAULT_ENCODER = "FacebookAI/roberta-base"
DEFAULT_EPOCHS = 6
#: Marked names. The built-in model learnt from about 6,000.
_ENOUGH_FOR_A_NEW_MODEL = 1000

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Training:
    model: str
    #: `best`, `fast`, or `corrections` for a model that adds to another.
    profile: str
    #: Annotated or reviewed. Of the reviewed, only what was accepted counts as software and so on.
    documents: int
    #: Documents of the corpus's `test` split, which are never trained on.
    held_out: int
    software: int
    attributes: int
    relations: int
    skipped: list[str]
    #: Sentences with decisions from review.
    reviewed: int = 0
    #: The annotations and decisions that the base model gets wrong, and that the new one does.
    mistakes_before: int | None = None
    mistakes_after: int | None = None


def train(
    corpus: DocumentsInput,
    *,
    model: str,
    base: str | None = None,
    profile: Profile | None = None,
    encoder: str | None = None,
    epochs: int = DEFAULT_EPOCHS,
    split: str | None = None,
    examples: bool = True,
    from_format: str | None = None,
    encoding: str | None = None,
    store: StorePath = None,
) -> Training:
    """Learn from annotated documents, but never those marked as `test`, or from a reviewed run or target.

    The corrections are added to `base`, which is the built-in model unless one is named.
    With a `profile`, a model is trained from nothing. `best`, which `encoder` and `epochs` imply, fine-tunes
    `encoder`. `fast` takes only its vocabulary, and runs without torch.
    With `examples`, the model keeps annotated sentences, to show to a language model.
    """
    corpus = as_stated(corpus, from_format, encoding)
    if profile not in (None, *get_args(Profile)) or epochs < 1:
        raise KgtoolError("The profile is best or fast, and there must be at least one epoch.")
    if profile == "fast" and epochs != DEFAULT_EPOCHS:
        raise KgtoolError(
            "The fast profile fine-tunes nothing. Leave out --epochs, or choose the best profile."
        )
    profile = profile or ("best" if encoder or epochs != DEFAULT_EPOCHS else None)
    if profile and base:
        raise KgtoolError("--profile, --encoder and --epochs train a new model. Leave them out, or --base.")
    folder = StoreFolder(store)
    check_destination(folder, model, TASK)
    name, reviewed, has_documents = ("", [], True) if profile else _review(corpus, folder)
    read, skipped, provenance = [], [], {"profile": profile or "corrections", "corpus": name}
    if has_documents:
        with open_documents(corpus, folder, split=split) as given:
            read, skipped = list(given), list(given.skipped)
            provenance |= {"corpus": given.name, "corpus_digest": given.digest()}
    documents = [each for each in read if each.split != "test"]
    if plain := [each for each in documents if not each.annotated]:
        log.warning("Left out %s texts that have no annotation file, such as %s.", len(plain), plain[0].name)
        documents = [each for each in documents if each.annotated]
    software = sum(mention.is_software for each in documents for mention in each.mentions)
    if not (has_documents or reviewed):
        raise KgtoolError(f"Nothing of {name} has been accepted or rejected yet. Review it first.")
    if not (software if profile else documents or reviewed):
        raise KgtoolError("There is no annotated software to learn from, outside any test split.")
    provenance["documents"] = str(len(documents))
    accepted = [each for each, _ in reviewed]
    mentions = [mention for each in (*documents, *accepted) for mention in each.mentions if mention.type]
    training = Training(
        model,
        provenance["profile"],
        len(documents) + len({each.iri.partition("#")[0] for each in accepted}),
        sum(each.split == "test" for each in read),
        sum(each.is_software for each in mentions),
        sum(not each.is_software for each in mentions),
        sum(len(each.relations) for each in (*documents, *accepted)),
        skipped,
        len(reviewed),
    )
    if profile:
        if software < _ENOUGH_FOR_A_NEW_MODEL:
            log.warning(
                "A new model from %s names will be far worse than the built-in one. "
                "To add to that, leave out --profile, --encoder and --epochs.",
                software,
            )
        _train_anew(documents, folder, model, provenance, encoder or DEFAULT_ENCODER, epochs, examples)
        return training
    if software >= _ENOUGH_FOR_A_NEW_MODEL:
        log.warning("Adding corrections. A corpus of this size can train a new model, with --profile best.")

    from kgtool.mentions.learning.decision_list import corrected_model

    with open_model(folder, model_location(base, folder), TASK) as opened:
        provenance |= {"base": opened.name, "base_revision": opened.digest, "reviewed": str(len(reviewed))}
        fitted, before, after = corrected_model(MentionModel.read(opened.path), documents, reviewed)
        with new_model(folder, model, TASK, provenance) as draft:
            fitted.save_tables(draft)
            for part in (ENCODER_FOLDER, *[EXAMPLES_FOLDER] * examples):
                if (opened.path / part).is_dir():
                    shutil.copytree(opened.path / part, draft / part)
    return replace(training, mistakes_before=before, mistakes_after=after)


def _review(corpus: DocumentsInput, folder: StoreFolder) -> tuple[str, list[tuple[Document, Document]], bool]:
    """A stored input's name, its reviewed sentences, and whether it has annotated documents of its own."""
    from kgtool.mentions.learning.reviewed import reviewed_sentences

    inputs = [corpus] if isinstance(corpus, str) or not isinstance(corpus, Sequence) else corpus
    if len(inputs) != 1 or not (entry := stored_entry(inputs[0], folder, is_corpus=True)):
        return "", [], True
    with folder.read() as snapshot:
        opened = OpenGraph(entry.name, snapshot)
        if (entry.kind, entry.content) == ("run", TASK):
            return (
                entry.name,
                list(reviewed_sentences(open_target(snapshot, entry.name), opened.source)),
                False,
            )
        is_target = opened.source.has(None, RDF.type, NIF.ContextCollection)
        is_bare = is_target and not opened.source.has(None, RDF.type, NIF.Context)
        return entry.name, list(reviewed_sentences(opened)) if is_bare else [], not is_bare


def _train_anew(
    documents: Sequence[Document],
    folder: StoreFolder,
    model: str,
    provenance: dict[str, str],
    encoder: str,
    epochs: int,
    examples: bool,
) -> None:
    from kgtool.models.model_files import find_folder

    pretrained, commit = find_folder(encoder)
    # Only now, since it takes seconds and the encoder may be missing.
    from kgtool.mentions.learning.linear_parts import fit_model

    is_best = provenance["profile"] == "best"
    provenance |= {"encoder": encoder, "encoder_revision": commit or "local"}
    provenance |= {"epochs": str(epochs)} if is_best else {}
    with new_model(folder, model, TASK, provenance) as draft:
        fitted, sentences = fit_model(documents, pretrained)
        fitted.save_tables(draft)
        if examples:
            _write_examples(draft / EXAMPLES_FOLDER, documents)
        if is_best:
            from kgtool.mentions.learning.fine_tuning import fine_tune

            fine_tune(
                sentences, pretrained, draft / ENCODER_FOLDER, epochs=epochs, hub_name=commit and encoder
            )


def _write_examples(folder: Path, documents: Sequence[Document]) -> None:
    whole = (each.with_whole_mentions() for each in documents)
    write_results(
        folder, (replace(each, sentences=tuple(span for span, _ in each.by_sentence())) for each in whole)
    )
