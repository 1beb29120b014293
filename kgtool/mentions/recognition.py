"""Finding software in a document. Each name is weighed with all its other occurrences."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from kgtool.formats.documents.document import Document
from kgtool.formats.documents.identities import squashed
from kgtool.formats.documents.labels import COREFERENCE
from kgtool.formats.documents.words import words_in
from kgtool.mentions.lexicon import Lexicon
from kgtool.mentions.linear import Crf, Features, Linear
from kgtool.mentions.sentence_filter import Gate
from kgtool.mentions.tagger import NAME, SOFTWARE_TAGS, Mark, Names, Scores, Sentence, Tagger, probability
from kgtool.mentions.word_features import CUES, EDGE, finding_features

#: A stretch of words is weighed from this probability on, and its name looked for elsewhere from the next.
_CANDIDATE = 0.02
_LOOKED_FOR = 0.2
_LONGEST_MENTION = 14
#: A candidate sees the contexts of so many others of its name on each side.
_NEIGHBOURS = 3
_TAGGED = SOFTWARE_TAGS.stop
# These were chosen on development data.
#: The gate's log-odds from which the CRF reads a sentence, without an encoder and with one.
_GATE = -3.5, -4.0
#: The CRF's probability of a mention from which the encoder reads it too, and its share in the scores.
_ENCODED, _ENCODER_SHARE = 0.005, 0.65
#: The score from which a mention is kept, without an encoder and with one.
_ACCEPTED = 0.3, 0.4


@dataclass
class Read:
    """A sentence that passed the gate."""

    sentence: Sentence
    #: Log-probabilities of no software, and of its tags.
    tags: Scores
    #: All the encoder's scores, if it read this sentence.
    encoded: Scores | None = None


@dataclass(frozen=True)
class Candidate:
    number: int
    mark: Mark
    #: The taggers' probability.
    chance: float
    features: Features


class Finder:
    def __init__(self, lexicon: Lexicon, gate: Gate, crf: Crf, encoder: Tagger | None, ungated: bool) -> None:
        self._lexicon, self._gate, self._crf, self._encoder = lexicon, gate, crf, encoder
        self._least_odds = -math.inf if ungated else _GATE[bool(encoder)]
        self._least_chance = -math.inf if ungated else _ENCODED

    def find(self, document: Document, judge: Linear) -> dict[int, Read]:
        """The sentences that name software, by number, each with its marks."""
        read, candidates = self.candidates(document)
        weighed = [(math.exp(judge.scores(each.features)[1]), each) for each in candidates]
        if self._encoder:
            # The judge has learnt how far to trust the CRF, which is too little for the encoder.
            weighed = [((score + each.chance) / 2, each) for score, each in weighed]
        for score, each in sorted(weighed, key=lambda pair: -pair[0]):
            mark, marks = each.mark, read[each.number].sentence.marks
            if score >= _ACCEPTED[bool(self._encoder)] and not any(map(mark.overlaps, marks)):
                marks.append(mark._replace(score=score))
        for one in read.values():
            one.sentence.marks.sort()
        return {number: read[number] for number in sorted(read) if read[number].sentence.marks}

    def candidates(self, document: Document) -> tuple[dict[int, Read], list[Candidate]]:
        words = [words_in(document.text[start:end]) for start, end in document.sentences]
        passed = (at for at, each in enumerate(words) if each and self._gate.score(each) >= self._least_odds)
        read = self._read(document, passed)
        self._encode([each for each in read.values() if _chance(each.tags) >= self._least_chance])
        marks = {number: dict(_stretches(each.tags)) for number, each in read.items()}
        sought = Names(
            read[number].sentence.name(mark)
            for number, found in marks.items()
            for mark, chance in found.items()
            if chance >= _LOOKED_FOR and mark.type == NAME
        )
        elsewhere = {at: own for at, each in enumerate(words) if (own := list(sought.marks(each)))}
        read |= self._read(document, sorted(elsewhere.keys() - read.keys()))
        for number, found in elsewhere.items():
            marks.setdefault(number, {}).update(
                {mark: probability(read[number].tags, mark) for mark in found}
            )
        return read, list(self._weighed(read, marks, Counter(word for each in words for word in each)))

    def _read(self, document: Document, numbers: Iterable[int]) -> dict[int, Read]:
        sentences = {number: Sentence.of(document.text, document.sentences[number]) for number in numbers}
        marginals = self._crf.marginals(finding_features(each, self._lexicon) for each in sentences.values())
        return {
            number: Read(sentence, _software_only(tags))
            for (number, sentence), tags in zip(sentences.items(), marginals, strict=True)
        }

    def _encode(self, chosen: list[Read]) -> None:
        if self._encoder:
            encoded = self._encoder.scores([each.sentence for each in chosen])
            for each, scores in zip(chosen, encoded, strict=True):
                blend = _ENCODER_SHARE * _software_only(scores) + (1 - _ENCODER_SHARE) * each.tags
                each.encoded, each.tags = scores, blend - np.logaddexp.reduce(blend, 1, keepdims=True)

    def _weighed(
        self, read: dict[int, Read], marks: dict[int, dict[Mark, float]], uses: Counter[str]
    ) -> Iterator[Candidate]:
        names: dict[str, list[tuple[int, Mark, float]]] = defaultdict(list)
        for number in sorted(marks):
            for mark, chance in marks[number].items():
                names[squashed(read[number].sentence.name(mark)) + mark.type].append((number, mark, chance))
        for found in names.values():
            chances = sorted(chance for *_, chance in found)
            total = sum(chances)
            contexts = [self._context(read[number].sentence, mark) for number, mark, _ in found]
            for at, (number, mark, chance) in enumerate(found):
                features = self._own_features(read[number].sentence, mark, chance, marks[number], uses)
                near = contexts[max(0, at - _NEIGHBOURS) : at] + contexts[at + 1 : at + 1 + _NEIGHBOURS]
                features |= {f"else {each}": 0.3 for context in near for each in context[:4]}
                features |= dict.fromkeys(contexts[at], 0.5)
                if others := len(found) - 1:
                    best, mean = chances[-2 if chance == chances[-1] else -1], (total - chance) / others
                    features |= {"repeated": 1, "best": _odds(best), "mean": _odds(mean), "best chance": best}
                    features |= {"repeats": math.log(min(others, 10)), "repeated odds": features["odds"]}
                    features["best if new"] = best * ("new" in features)
                if mark.type == COREFERENCE:
                    features = {"odds": features["odds"], COREFERENCE: 1}
                yield Candidate(number, mark, chance, features)

    def _context(self, sentence: Sentence, mark: Mark) -> list[str]:
        """The first four are the words around the mark."""
        before, name, after = (
            [*map(self._lexicon.word, sentence.words[start:stop])]
            for start, stop in ((max(0, mark.first - 2), mark.first), mark[:2], (mark.stop, mark.stop + 2))
        )
        (a, b), (c, d) = [EDGE, EDGE, *before][-2:], [*after, EDGE, EDGE][:2]
        return [
            *(f"-1 {b.token}", f"+1 {c.token}", f"-2 {a.token} {b.token}", f"+2 {c.token} {d.token}"),
            *(f"-f {b.family} {name[0].family}", f"+f {name[-1].family} {c.family}"),
            *(f"starts {name[0].token} {len(name) > 1}", f"ends {name[-1].token} {len(name) > 1}"),
            "shape " + " ".join(word.shape for word in name[:3]),
        ]

    def _own_features(
        self, sentence: Sentence, mark: Mark, chance: float, rivals: dict[Mark, float], uses: Counter[str]
    ) -> dict[str, float]:
        name = sentence.name(mark)
        first, last = self._lexicon.word(name[0]), self._lexicon.word(name[-1])
        standing = self._lexicon.standing(squashed(name), name[0])
        apart = [each for other, each in rivals.items() if not other.overlaps(mark)]
        overlapping = [each for other, each in rivals.items() if other != mark and other.overlaps(mark)]
        return {
            "odds": _odds(chance),
            "chance": chance,
            "beside": max(apart, default=0),
            "rival": max(overlapping, default=0),
            f"standing {standing}" if standing else "new": 1,
            f"words {min(len(name), 4)}": 1,
            f"first {first.family} {len(name) > 1}": 1,
            f"last {last.family} {last.lower in CUES}": 1,
            f"letters {min(len(''.join(name)), 5)}": 1,
            "also in lower case": all(uses[word.lower()] for word in name) and not "".join(name).islower(),
            "uses": math.log(min(20, *(uses[word] for word in name))),
            "unbalanced": name.count("(") != name.count(")") or not (name[-1].isalnum() or name[-1] in "+#"),
        }


def _software_only(scores: Scores) -> Scores:
    tags = scores[:, :_TAGGED].copy()
    tags[:, 0] = np.log(np.maximum(1e-6, 1 - np.exp(tags[:, 1:]).sum(1)))
    return np.maximum(tags, -12)


def _chance(tags: Scores) -> float:
    return float(1 - np.exp(tags[:, 0].min()))


def _odds(chance: float) -> float:
    return math.log((chance + 0.002) / (1.002 - chance)) / 3


def _stretches(tags: Scores) -> Iterator[tuple[Mark, float]]:
    likely = tags >= math.log(_CANDIDATE)
    for first, column in np.argwhere(likely[:, 1::2]).tolist():
        for stop in range(first + 1, min(len(tags), first + _LONGEST_MENTION) + 1):
            mark = Mark(first, stop, COREFERENCE if column else NAME)
            if (chance := probability(tags, mark)) >= _CANDIDATE:
                yield mark, chance
            if stop == len(tags) or not likely[stop, mark.tag + 1]:
                break
