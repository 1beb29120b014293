"""A decision list that overrules a model: what a name is anywhere, and what words are in one context."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

from kgtool.formats.documents.document import Document
from kgtool.formats.documents.labels import KINDS, NAMED_KINDS
from kgtool.formats.documents.words import words_in
from kgtool.mentions.relation_extraction import Answer, Option
from kgtool.mentions.tagger import NAME, Mark, Names, Sentence

#: The label of words that are no mention, and of a pair that is not related.
NOTHING = "O"
#: A context is so many words on each side.
_WINDOW = 5


def name_key(sentence: Sentence, mark: Mark) -> str:
    return "\t".join(sentence.name(mark))


def context_key(sentence: Sentence, mark: Mark) -> str:
    before, after = sentence.words[max(0, mark.first - _WINDOW) : mark.first], sentence.words[mark.stop :]
    return "\n".join([name_key(sentence, mark), " ".join(before), " ".join(after[:_WINDOW])])


def names_of(keys: Iterable[str]) -> Names:
    return Names(tuple(key.partition("\n")[0].split("\t")) for key in keys)


@dataclass(frozen=True)
class Corrections:
    #: By `name_key`, where the model finds it: a kind, `NAME` for any kind, or `NOTHING`.
    names: dict[str, str] = field(default_factory=dict)
    #: The names that are software even where the model misses them, each with the score that it then gets.
    sought: dict[str, float] = field(default_factory=dict)
    #: Labels by `context_key`.
    software: dict[str, str] = field(default_factory=dict)
    attributes: dict[str, str] = field(default_factory=dict)
    #: By the `context_key` of the describing mention, then of the described one.
    relations: dict[str, dict[str, str]] = field(default_factory=dict)
    #: By squashed name: an IRI and a usual name.
    links: dict[str, list[str]] = field(default_factory=dict)

    def correct_software(self, document: Document, sentences: dict[int, Sentence]) -> None:
        """Correct the software of a document, also in the sentences where the model found none."""
        for number, span in enumerate(document.sentences) if self.names or self.software else ():
            if number in sentences or any(self._software.marks(words_in(document.text[slice(*span)]))):
                sentence = sentences.get(number) or Sentence.of(document.text, span)
                self._correct(sentence)
                sentences.pop(number, None)
                sentences |= {number: sentence} if sentence.marks else {}
        for number in sorted(sentences):
            sentences[number] = sentences.pop(number)

    def _correct(self, sentence: Sentence) -> None:
        marks = [each for each in sentence.marks if self.names.get(name_key(sentence, each)) != NOTHING]
        occurrences = list(self._software.marks(sentence.words))
        for mark in occurrences:
            score = self.sought.get(name_key(sentence, mark))
            if score and not any(each.first <= mark.first and mark.stop <= each.stop for each in marks):
                marks = [*(each for each in marks if not each.overlaps(mark)), mark._replace(score=score)]
        sentence.marks = [_labelled(each, self.names.get(name_key(sentence, each), NAME)) for each in marks]
        _overrule(sentence, occurrences, self.software, is_software=True)

    def correct_attributes(self, sentence: Sentence) -> None:
        _overrule(sentence, self._attributes.marks(sentence.words), self.attributes, is_software=False)

    def answers(self, sentence: Sentence, given: Iterable[Answer]) -> Iterable[Answer]:
        keys = [context_key(sentence, each) for each in sentence.marks] if self.relations else []
        ruled = {
            (source, target): label
            for source, key in enumerate(keys)
            if (targets := self.relations.get(key))
            for target, other in enumerate(keys)
            if source != target and (label := targets.get(other))
        }
        return [
            *(each for each in given if (each.source, each.option.target) not in ruled),
            *(Answer(a, Option(label, b), 1.0) for (a, b), label in ruled.items() if label != NOTHING),
        ]

    @cached_property
    def _software(self) -> Names:
        return names_of([*self.sought, *self.software])

    @cached_property
    def _attributes(self) -> Names:
        return names_of(self.attributes)


def _labelled(mark: Mark, label: str) -> Mark:
    kind, _, intention = label.partition("_")
    return mark if kind == NAME else mark._replace(type=kind, intention=intention or mark.intention)


def _overrule(
    sentence: Sentence, places: Iterable[Mark], labels: dict[str, str], *, is_software: bool
) -> None:
    marks = sentence.marks
    for place in places:
        if not (label := labels.get(context_key(sentence, place))):
            continue
        touched = [each for each in marks if each.overlaps(place)]
        # Software is settled before its attributes, and may have been given.
        if not is_software and any(each.is_software for each in touched):
            continue
        same = [each for each in touched if each[:2] == place[:2]]
        marks = [each for each in marks if each not in (same if label == NOTHING else touched)]
        if label != NOTHING:
            marks.append(_labelled((same or [place])[0], label)._replace(score=1.0))
    sentence.marks = sorted(marks)


def completed(mark: Mark) -> Mark:
    """With the commonest kind and intention, where no model has given it one."""
    kind = mark.type if mark.type in KINDS else NAMED_KINDS[0]
    return mark._replace(type=kind, intention=mark.intention or "Usage")
