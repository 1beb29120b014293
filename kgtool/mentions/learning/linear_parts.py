"""Fitting all the cheap parts of a model, on every core."""

import logging
from collections.abc import Sequence
from pathlib import Path

from joblib import Parallel, cpu_count, delayed

from kgtool.formats.documents.document import Document
from kgtool.mentions.learning import parts
from kgtool.mentions.learning.clusters import word_clusters
from kgtool.mentions.learning.corpus import FOLDS, Corpus, annotated_documents
from kgtool.mentions.learning.examples import Examples
from kgtool.mentions.lexicon import Lexicon, count_roles, known_software
from kgtool.mentions.linking import learn_links
from kgtool.mentions.model import MentionModel
from kgtool.parallel import core_count

#: Each worker holds a copy of the corpus.
_MOST_WORKERS = 4

log = logging.getLogger(__name__)


def fit_model(documents: Sequence[Document], encoder: Path) -> tuple[MentionModel, Examples]:
    """A model without an encoder, and the sentences to fine-tune one on."""
    annotated = list(annotated_documents(documents))
    lexicon = Lexicon(count_roles(each.roles for each in annotated), word_clusters(encoder), known_software())
    corpus = Corpus(annotated, lexicon)
    log.info("Fitting the gate to %s sentences.", f"{len(corpus.sentences):,}")
    gate = parts.fit_gate(corpus)
    suspicion = parts.suspicion(corpus, gate)
    log.info("Fitting the taggers and classifiers.")
    folds = () if corpus.is_small else range(FOLDS)
    # CRFsuite holds Python's lock, so these need processes.
    finder, *judged, describer, (kinds, intentions), chooser = Parallel(
        min(_MOST_WORKERS, core_count(), cpu_count()) if folds else 1
    )(
        [
            delayed(parts.fit_finder)(corpus, suspicion),
            *(delayed(parts.judged_candidates)(corpus, gate.weights, suspicion, fold) for fold in folds),
            *(
                delayed(fit)(corpus)
                for fit in (parts.fit_describer, parts.fit_classifiers, parts.fit_chooser)
            ),
        ]
    )
    model = MentionModel(
        lexicon=lexicon,
        gate=gate,
        finder=finder,
        judge=parts.fit_judge([row for rows in judged for row in rows]),
        describer=describer,
        kinds=kinds,
        intentions=intentions,
        chooser=chooser,
        links=learn_links(documents, lexicon),
    )
    return model, Examples(corpus.sentences, suspicion)
