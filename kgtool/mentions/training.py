"""The `mentions train` verb."""

import logging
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
from kgtool.mentions.model import ENCODER_FOLDER, EXAMPLES_FOLDER
from kgtool.store.folder import StoreFolder, StorePath
from kgtool.store.models import check_destination, new_model

Profile = Literal["best", "fast"]
DEFAULT_ENCODER = "FacebookAI/roberta-base"
DEFAULT_EPOCHS = 6

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Training:
    model: str
    profile: str
    documents: int
    #: Documents of the corpus's `test` split, which are never trained on.
    held_out: int
    software: int
    attributes: int
    relations: int
    skipped: list[str]


def train(
    corpus: DocumentsInput,
    *,
    model: str,
    profile: Profile = "best",
    encoder: str | None = None,
    epochs: int = DEFAULT_EPOCHS,
    split: str | None = None,
    examples: bool = True,
    from_format: str | None = None,
    encoding: str | None = None,
    store: StorePath = None,
) -> Training:
    """Train on annotated documents, but never on those that the corpus marks as `test`.

    The `best` profile fine-tunes `encoder`. The `fast` one takes only its vocabulary, and runs without torch.
    With `examples`, the model keeps the annotated sentences, to show to a language model.
    """
    corpus = as_stated(corpus, from_format, encoding)
    if profile not in get_args(Profile) or epochs < 1:
        raise KgtoolError("The profile is best or fast, and there must be at least one epoch.")
    if profile == "fast" and epochs != DEFAULT_EPOCHS:
        raise KgtoolError(
            "The fast profile fine-tunes nothing. Leave out --epochs, or choose the best profile."
        )
    folder, encoder = StoreFolder(store), encoder or DEFAULT_ENCODER
    check_destination(folder, model, TASK)
    with open_documents(corpus, folder, split=split) as given:
        read = list(given)
        provenance = {"profile": profile, "corpus": given.name, "corpus_digest": given.digest()}
    documents = [each for each in read if each.split != "test"]
    if plain := [each for each in documents if not each.annotated]:
        log.warning("Left out %s texts that have no annotation file, such as %s.", len(plain), plain[0].name)
        documents = [each for each in documents if each.annotated]
    software = sum(mention.is_software for each in documents for mention in each.mentions)
    if not software:
        raise KgtoolError("There is no annotated software to learn from, outside any test split.")

    from kgtool.models.model_files import find_folder

    pretrained, commit = find_folder(encoder)
    # Only now, since it takes seconds and the encoder may be missing.
    from kgtool.mentions.learning.assembling import fit_model

    provenance |= {
        "encoder": encoder,
        "encoder_revision": commit or "local",
        "documents": str(len(documents)),
    }
    provenance |= {"epochs": str(epochs)} if profile == "best" else {}
    with new_model(folder, model, TASK, provenance) as draft:
        fitted, sentences = fit_model(documents, pretrained)
        fitted.save_tables(draft)
        if examples:
            _write_examples(draft / EXAMPLES_FOLDER, documents)
        if profile == "best":
            from kgtool.mentions.learning.fine_tuning import fine_tune

            fine_tune(sentences, pretrained, draft / ENCODER_FOLDER, epochs=epochs)
    return Training(
        model,
        profile,
        len(documents),
        sum(each.split == "test" for each in read),
        software,
        sum(len(each.mentions) for each in documents) - software,
        sum(len(each.relations) for each in documents),
        list(given.skipped),
    )


def _write_examples(folder: Path, documents: Sequence[Document]) -> None:
    whole = (each.with_whole_mentions() for each in documents)
    write_results(
        folder, (replace(each, sentences=tuple(span for span, _ in each.by_sentence())) for each in whole)
    )
