"""Adding to a model: rules for its mistakes in annotated documents, and for what was decided in review."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace

from kgtool.formats.documents.document import Document, Span
from kgtool.formats.documents.identities import SOFTWARE_BASE, squashed, unlinked_iri
from kgtool.formats.documents.labels import NAMED_KINDS
from kgtool.formats.documents.words import words_in
from kgtool.mentions.corrections import NOTHING, Corrections, context_key, name_key, names_of
from kgtool.mentions.learning.corpus import layers
from kgtool.mentions.lexicon import ROLES, Lexicon
from kgtool.mentions.model import MentionModel
from kgtool.mentions.pipeline import TrainedMethod, annotate
from kgtool.mentions.tagger import NAME, Mark, Names, Sentence

#: Mending software changes the attributes that are found, and those change the relations.
_PASSES = 4
#: What the model learnt of a name from so many documents outweighs a correction, except in its own context.
_WELL_KNOWN = 3
#: A name is looked for everywhere if it is marked so many times as often as it is not.
_MOSTLY = 3

#: A mention's span, or the spans of a relation's two ends.
Place = tuple[Span, ...]


@dataclass(frozen=True)
class Lesson:
    """What is right at some places of a document."""

    document: Document
    labels: dict[Place, str]


def corrected_model(
    base: MentionModel, documents: Sequence[Document], reviewed: Sequence[tuple[Document, Document]]
) -> tuple[MentionModel, int, int]:
    """`reviewed` has what was accepted in a sentence, and what was rejected.

    Also gives the number of the base's mistakes in `documents` and `reviewed`, and of those that remain.
    """
    rules = Corrections(**asdict(base.corrections))
    decided = [Lesson(yes, _refused(_labels(no)) | _labels(yes)) for yes, no in reviewed]
    mistakes = [mistakes_in(each, base) for each in documents]
    before = sum(len(each.labels) for each in mistakes) + _contradicted(decided, base)
    _learn_names(rules, [*mistakes, *decided], documents, base.lexicon)
    _learn_contexts(rules, decided)
    rules.links.update(_links(base, [each.document for each in (*mistakes, *decided)]))
    for number in range(_PASSES + 1):
        model = replace(base, corrections=replace(rules))
        mistakes = [found for each in mistakes if (found := mistakes_in(each.document, model)).labels]
        if number < _PASSES:
            _learn_contexts(rules, mistakes)
    return model, before, sum(len(each.labels) for each in mistakes) + _contradicted(decided, model)


def _contradicted(decided: Iterable[Lesson], model: MentionModel) -> int:
    """How many decisions the model goes against, when it reads each sentence alone."""
    count = 0
    for lesson in decided:
        found = _labels(annotate(lesson.document, TrainedMethod(model), model))
        for place, label in lesson.labels.items():
            right, _, refused = label.partition(" ")
            count += found.get(place) == refused if refused else found.get(place) != right
    return count


def _labels(document: Document) -> dict[Place, str]:
    spans = [(each.start, each.end) for each in document.mentions]
    labels: dict[Place, str] = {
        (span,): each.label for span, each in zip(spans, document.mentions, strict=True) if each.type
    }
    return labels | {(spans[each.source], spans[each.target]): each.type for each in document.relations}


def mistakes_in(document: Document, model: MentionModel) -> Lesson:
    """Only in the layers that the document has."""
    has_attributes, has_relations = layers(document)

    def judged(labelled: Document) -> dict[Place, str]:
        kept = labelled.keeping(lambda each: has_attributes or each.is_software)
        labels = _labels(kept if has_relations else replace(kept, relations=()))
        return dict.fromkeys(labels, NAME) if document.names_only else labels

    right, found = judged(document), judged(annotate(document, TrainedMethod(model), model))
    wrong = {place: label for place, label in right.items() if found.get(place) != label}
    return Lesson(document, _refused({at: label for at, label in found.items() if at not in right}) | wrong)


def _refused(labels: dict[Place, str]) -> dict[Place, str]:
    """`NOTHING`, and then the false label, which tells software from attributes."""
    return {place: f"{NOTHING} {label}" for place, label in labels.items()}


def _marked(document: Document, span: Span) -> tuple[Sentence, Mark] | None:
    """None if the span does not start and end with a word."""
    sentence = Sentence.of(document.text, document.sentences[document.sentence_number(span[0])])
    starts, ends = ([word[side] for word in sentence.spans] for side in (0, 1))
    if span[0] not in starts or span[1] not in ends:
        return None
    return sentence, Mark(starts.index(span[0]), ends.index(span[1]) + 1, NAME)


def _is_software(label: str) -> bool:
    return Mark(0, 0, label.split()[-1].partition("_")[0]).is_software


def _learn_contexts(rules: Corrections, lessons: Iterable[Lesson]) -> None:
    for lesson in lessons:
        for place, label in lesson.labels.items():
            keys = [context_key(*found) for span in place if (found := _marked(lesson.document, span))]
            if len(keys) == len(place) == 1:
                is_software, right = _is_software(label), label.split()[0]
                (rules.software if is_software else rules.attributes)[keys[0]] = right
                if not is_software and right != NOTHING:
                    rules.software[keys[0]] = NOTHING
            elif len(keys) == 2:
                rules.relations.setdefault(keys[0], {})[keys[1]] = label.split()[0]


def _learn_names(
    rules: Corrections, lessons: Sequence[Lesson], documents: Sequence[Document], lexicon: Lexicon
) -> None:
    kinds: dict[str, Counter[str]] = defaultdict(Counter)
    refused = set()
    for lesson in lessons:
        document = lesson.document
        for each in document.mentions:
            if each.type in NAMED_KINDS:
                kinds["\t".join(words_in(each.text))][NAME if document.names_only else each.type] += 1
        for (span, *other), label in lesson.labels.items():
            if not other and label.startswith(NOTHING + " ") and _is_software(label):
                name = document.text[slice(*span)]
                # Part of a longer name may well stand for it elsewhere.
                if not any(m.type and m.start <= span[0] and span[1] <= m.end for m in document.mentions):
                    refused.add("\t".join(words_in(name)))
    names = names_of(kinds)
    unmarked = Counter(name for each in documents for name in _unmarked(each, names))
    for name in sorted(refused | kinds.keys()):
        if _is_well_known(name.split("\t"), lexicon):
            continue
        if name in kinds:
            told = (kind for kind, _ in kinds[name].most_common() if kind != NAME)
            rules.names[name], marked = next(told, NAME), kinds[name].total()
            rules.sought.pop(name, None)
            if marked >= _MOSTLY * unmarked[name] and _is_distinctive(name.split("\t"), lexicon):
                # Laplace's rule of succession.
                rules.sought[name] = round((marked + 1) / (marked + unmarked[name] + 2), 3)
        elif lexicon.known.get(squashed(name), ["", ""])[1] != name.replace("\t", " "):
            rules.names[name] = NOTHING
            rules.sought.pop(name, None)


def _unmarked(document: Document, names: Names) -> Iterator[str]:
    document = document.with_whole_mentions()
    inside = dict(document.by_sentence())
    for span in document.sentences:
        if any(names.marks(words_in(document.text[slice(*span)]))):
            sentence = Sentence.of(
                document.text, span, [document.mentions[at] for at in inside.get(span, ())]
            )
            for mark in names.marks(sentence.words):
                if not any(each.overlaps(mark) for each in sentence.marks):
                    yield name_key(sentence, mark)


def _is_well_known(words: list[str], lexicon: Lexicon) -> bool:
    """Also after its maker's name: "GraphPad Prism" is no new program, but one that is cut otherwise."""
    has_maker = lexicon.documents(words[0])[ROLES.index("Developer")] >= _WELL_KNOWN
    return any(
        sum(lexicon.documents(f"={squashed(words[at:])}")) >= _WELL_KNOWN for at in range(1 + has_maker)
    )


def _is_distinctive(words: list[str], lexicon: Lexicon) -> bool:
    """Whether the words are unlikely to be anything but this name."""
    if len(words) > 1:
        return not all(lexicon.word(word).plain or word.isdigit() for word in words) and any(
            len(word) > 2 for word in words
        )
    [word] = words
    seen = lexicon.documents(word)
    is_english = word.lower() in lexicon.clusters or lexicon.documents(f" {word.lower()}")[0] >= _WELL_KNOWN
    is_taken = seen[0] or seen[ROLES.index("Developer")] or (is_english and word[1:].islower())
    return len(word) > 2 and not is_taken


def _links(base: MentionModel, documents: Iterable[Document]) -> dict[str, list[str]]:
    """For each name that the documents link otherwise than the base does."""
    votes: dict[str, Counter[tuple[str, str]]] = defaultdict(Counter)
    for document in documents:
        for each, guess in zip(document.mentions, base.linker.linked(document).mentions, strict=True):
            # Another name's identity is left over from before the span was corrected.
            is_stale = each.identity.startswith(SOFTWARE_BASE) and each.identity != unlinked_iri(each.text)
            if each.type in NAMED_KINDS and each.identity not in ("", guess.identity) and not is_stale:
                name = " ".join(each.text.split())
                votes[squashed(name)][each.identity, each.program or name] += 1
    return {form: list(counts.most_common(1)[0][0]) for form, counts in votes.items()}
