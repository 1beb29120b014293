"""Fitting each of the cheap parts of a model to annotated documents."""

from collections.abc import Iterator, Mapping, Sequence
from random import Random
from string import ascii_lowercase, ascii_uppercase

import numpy as np
from numpy.typing import NDArray

from kgtool.formats.documents.identities import squashed
from kgtool.formats.documents.labels import INTENTIONS, NAMED_KINDS
from kgtool.mentions.learning.corpus import FOLDS, Corpus, has_software
from kgtool.mentions.learning.estimators import Tagged, fit_crf, fit_linear
from kgtool.mentions.lexicon import Lexicon
from kgtool.mentions.linear import Crf, Features, Linear
from kgtool.mentions.mention_types import named_software
from kgtool.mentions.recognition import Finder
from kgtool.mentions.relation_extraction import option_features, questions
from kgtool.mentions.sentence_filter import Gate, gate_features
from kgtool.mentions.tagger import NAME, SOFTWARE_TAGS, TAGS, Sentence
from kgtool.mentions.word_features import describing_features, finding_features

#: The finder trains on so many sentences without software for each with some: those that the gate likes best.
_HARD_NEGATIVES = 2.5
_DISGUISED = 0.5
#: The finder also learns these, which look like names or stand next to them. Their edges do not matter.
_BYSTANDERS = {
    "Developer": "B-Developer",
    "Version": "B-Version",
    "Release": "B-Version",
    "Abbreviation": "B-Abbreviation",
}


def fit_gate(corpus: Corpus) -> Gate:
    rows: list[Features] = []
    for each, lexicon in corpus:
        known = {
            word: gate_features(word, lexicon) for word in {w for one in each.sentences for w in one.words}
        }
        rows += [{feature: 1 for word in one.words for feature in known[word]} for one in each.sentences]
    table = fit_linear(rows, [int(has_software(each)) for each in corpus.sentences], 2, freedom=0.15).table
    weights = {
        name: round(1000 * (row[1] - row[0]))
        for name, row in zip(table["features"], table["weights"], strict=True)
    }
    return Gate({"": 0} if corpus.is_small else weights, corpus.lexicon)


def suspicion(corpus: Corpus, gate: Gate) -> NDArray[np.float64]:
    """The gate's score for each sentence, as if its document's words were new."""
    gates = ((each, Gate(gate.weights, lexicon)) for each, lexicon in corpus)
    return np.array([own.score(sentence.words) for each, own in gates for sentence in each.sentences])


def fit_finder(corpus: Corpus, scores: NDArray[np.float64], held_out: int | None = None) -> Crf:
    """`scores` are from `suspicion`. `held_out` is a fold of documents to leave out."""
    positive = np.array([has_software(each) for each in corpus.sentences])
    hardest = np.argsort(np.where(positive, np.inf, -scores), kind="stable")
    positive[hardest[: round(_HARD_NEGATIVES * positive.sum())]] = True
    chosen = iter(positive)
    random = Random(0)

    def tagged() -> Iterator[Tagged]:
        for number, (each, lexicon) in enumerate(corpus):
            for sentence in each.sentences:
                if next(chosen) and number % FOLDS != held_out:
                    yield finding_features(sentence, lexicon), _finder_tags(sentence)
                    if random.random() < _DISGUISED and (copy := _disguised(sentence, lexicon, random)):
                        yield finding_features(copy, lexicon), _finder_tags(copy)

    return fit_crf(tagged(), sparsity=0.05, shrinkage=0.3, iterations=60)


def _disguised(sentence: Sentence, lexicon: Lexicon, random: Random) -> Sentence | None:
    """With random letters for the names that are known, so that only the context gives them away."""
    words = list(sentence.words)
    for mark in sentence.marks:
        if mark.type in (*NAMED_KINDS[:2], NAME) and lexicon.standing(
            squashed(sentence.name(mark)), words[mark.first]
        ):
            for at in range(mark.first, mark.stop):
                if words[at].isalpha() and lexicon.word(words[at]).family[0] != "c":
                    words[at] = "".join(
                        random.choice(ascii_uppercase if c.isupper() else ascii_lowercase) for c in words[at]
                    )
    return Sentence(words, sentence.glued, sentence.marks) if words != sentence.words else None


def _finder_tags(sentence: Sentence) -> list[str]:
    return [
        TAGS[tag] if tag < SOFTWARE_TAGS.stop else _BYSTANDERS.get(TAGS[tag][2:], "O")
        for tag in sentence.targets()[:, 0]
    ]


def judged_candidates(
    corpus: Corpus, gate: Mapping[str, int], scores: NDArray[np.float64], fold: int
) -> list[tuple[Features, int]]:
    """One fold's candidates, from a CRF that has not seen its documents, and whether each is right."""
    crf, rows = fit_finder(corpus, scores, fold), []
    for number, (each, lexicon) in enumerate(corpus):
        if number % FOLDS == fold:
            right = {one.span(mark) for one in each.sentences for mark in one.marks if mark.is_software}
            finder = Finder(lexicon, Gate(gate, lexicon), crf, None, False)
            read, candidates = finder.candidates(each.document)
            rows += [
                (one.features, int(read[one.number].sentence.span(one.mark) in right)) for one in candidates
            ]
    return rows


def fit_judge(rows: Sequence[tuple[Features, int]]) -> Linear:
    """Without candidates to learn from, it goes by the tagger's own probability."""
    if not rows:
        return Linear({"features": ["", "odds"], "weights": [[0, 0], [0, 3]]})
    return fit_linear([features for features, _ in rows], [right for _, right in rows], 2, freedom=1)


def fit_describer(corpus: Corpus) -> Crf:
    def tagged() -> Iterator[Tagged]:
        yield [["NAME"]], ["O"]  # CRFsuite cannot train on nothing.
        for each, lexicon in corpus:
            for sentence in filter(has_software, each.sentences) if each.has_attributes else ():
                tags = [TAGS[tag * (tag >= SOFTWARE_TAGS.stop)] for tag in sentence.targets()[:, 0]]
                yield describing_features(sentence, lexicon), tags

    return fit_crf(tagged(), sparsity=0.03, shrinkage=0.1, iterations=80)


def fit_classifiers(corpus: Corpus) -> tuple[Linear, Linear]:
    """For kinds, and for intentions."""
    named = [
        one
        for each, lexicon in corpus
        if not each.document.names_only
        for group in named_software(dict(enumerate(each.sentences)), lexicon)
        for one in group
        if one.mark.type in NAMED_KINDS
    ]
    kinds = [NAMED_KINDS.index(each.mark.type) for each in named]
    intentions = [INTENTIONS.index(each.mark.intention) for each in named]
    return (
        fit_linear([each.kind_features for each in named], kinds, len(NAMED_KINDS), freedom=0.5),
        fit_linear([each.intention_features for each in named], intentions, len(INTENTIONS), freedom=0.5),
    )


def fit_chooser(corpus: Corpus) -> Linear:
    rows: list[Features] = []
    labels = []
    for each, lexicon in corpus:
        right = {(one.source, one.type, one.target) for one in each.document.relations}
        first = 0
        for sentence in each.sentences if each.has_relations else ():
            for question in questions(sentence):
                rows += option_features(sentence, question, lexicon)
                labels += [
                    int((first + question.source, option.relation, first + option.target) in right)
                    for option in question.options
                ]
            first += len(sentence.marks)
    return fit_linear(rows, labels, 2, freedom=1)
