"""The kind of each piece of software, and the intention of each mention of it."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from kgtool.formats.documents.identities import squashed
from kgtool.formats.documents.labels import COREFERENCE, INTENTIONS, NAMED_KINDS
from kgtool.mentions.lexicon import Lexicon
from kgtool.mentions.linear import Features, Linear
from kgtool.mentions.tagger import INTENTION_COLUMNS, KIND_COLUMNS, Mark, Scores, Sentence, normalised

#: A mention sees so many others of its name on each side, if they are within so many sentences.
_NEIGHBOURS, _REACH = 2, 150
#: The encoder's share in a kind and in an intention.
ENCODER_SHARES = (0.4, 0.5)
#: Most of SoMeSci is applications in use, and models that learn from it name the other classes too seldom.
_KIND_LEANING = np.array([0, 0.5, 0, 0])
_INTENTION_LEANING = np.array([-0.5, 0, 0, 0])


@dataclass(frozen=True)
class Named:
    number: int
    mark: Mark
    kind_features: Features
    intention_features: Features


def named_software(sentences: Mapping[int, Sentence], lexicon: Lexicon) -> Iterator[list[Named]]:
    """The marked software of a document's sentences, grouped by name."""
    groups: dict[str, list[tuple[int, Mark]]] = defaultdict(list)
    for number, sentence in sentences.items():
        for mark in sentence.marks:
            if mark.is_software:
                groups[squashed(sentence.name(mark)) + " " * (mark.type == COREFERENCE)].append(
                    (number, mark)
                )
    for name, group in groups.items():
        contexts = [_contexts(sentences[number], mark, lexicon) for number, mark in group]
        members = []
        for at, (number, mark) in enumerate(group):
            near = [
                contexts[other]
                for other in range(max(0, at - _NEIGHBOURS), min(len(group), at + _NEIGHBOURS + 1))
                if other != at and abs(group[other][0] - number) <= _REACH
            ]
            own, (close, wide) = _name_features(name, sentences[number].name(mark), lexicon), contexts[at]
            kind = own | close | _scaled(wide, 0.4)
            kind |= {f"else {each}": 0.5 for other, _ in near for each in other}
            intention = _scaled(own, 0.5) | _scaled(close, 0.7) | wide | {f"repeats {len(near)}": 1}
            intention |= {f"else {each}": 0.3 for _, other in near for each in other if each[0] == "s"}
            members.append(Named(number, mark, kind, intention))
        yield members


def classify(
    sentences: Mapping[int, Sentence],
    encoded: Mapping[int, Scores],
    lexicon: Lexicon,
    kinds: Linear,
    intentions: Linear,
) -> None:
    """Give each mark its kind, which is one for all mentions of a name, and its intention."""

    def blended(each: Named, own: Scores, columns: slice, share: float) -> Scores:
        if each.number not in encoded:
            return own
        theirs = encoded[each.number][each.mark.first : each.mark.stop, columns].mean(0)
        return normalised(share * theirs + (1 - share) * own)

    marks: dict[int, list[Mark]] = defaultdict(list)
    for group in named_software(sentences, lexicon):
        votes = [
            blended(each, kinds.scores(each.kind_features), KIND_COLUMNS, ENCODER_SHARES[0]) for each in group
        ]
        kind = NAMED_KINDS[(np.mean(votes, 0) + _KIND_LEANING).argmax()]
        for each in group:
            scores = blended(
                each, intentions.scores(each.intention_features), INTENTION_COLUMNS, ENCODER_SHARES[1]
            )
            # SoMeSci has no label for making or depositing a language or an operating system.
            intention = INTENTIONS[
                (scores + _INTENTION_LEANING)[: 4 if kind in NAMED_KINDS[:2] else 2].argmax()
            ]
            labels = (COREFERENCE, "Deposition") if each.mark.type == COREFERENCE else (kind, intention)
            marks[each.number].append(each.mark._replace(type=labels[0], intention=labels[1]))
    for number, found in marks.items():
        sentences[number].marks = sorted(found)


def _scaled(features: Features, factor: float) -> dict[str, float]:
    return {name: value * factor for name, value in features.items()}


def _name_features(name: str, words: tuple[str, ...], lexicon: Lexicon) -> dict[str, float]:
    described = [lexicon.word(word) for word in words]
    features = {f"listed {lexicon.known.get(name, '-')[0]}": 2.0, f"shape {described[0].shape}": 1.0}
    features |= {f"name word {word.token}": 1 for word in described}
    features |= {f"end {words[-1][-1]}": 1, f"start {name[:2]}": 0.5, f"ending {name[-2:]}": 0.5}
    for source, counts in (
        ("name", lexicon.documents(f"={name}")[1:5]),
        ("first", lexicon.documents(f" {described[0].lower}")[1:5]),
    ):
        total = sum(counts)
        features |= {
            f"{source} as {kind}": 2 * count / (total + 0.5)
            for kind, count in zip(NAMED_KINDS, counts, strict=True)
        }
        features[f"{source} seen"] = math.log1p(min(total, 20)) / 2
    return features


def _contexts(sentence: Sentence, mark: Mark, lexicon: Lexicon) -> tuple[dict[str, float], dict[str, float]]:
    """The words close to a mention, and those of its sentence. Other software shows as its listed kind."""
    words = [lexicon.word(word) for word in sentence.words]
    tokens = [word.token for word in words]
    for other in sentence.marks:
        if other.is_software:
            listed = lexicon.known.get(squashed(sentence.name(other)), ["NAME"])[0]
            tokens[other.first : other.stop] = [listed, *[""] * (other.stop - other.first - 1)]
    before = ["^", "^", *filter(None, tokens[: mark.first])]
    after = [*filter(None, tokens[mark.stop :]), "$", "$"]
    close = [f"-1 {before[-1]}", f"+1 {after[0]}", f"-2 {' '.join(before[-2:])}", f"+2 {' '.join(after[:2])}"]
    close += [f"< {token}" for token in before[-4:]] + [f"> {token}" for token in after[:6]]
    close.append(f"place {min(sum(other.is_software and other < mark for other in sentence.marks), 2)}")
    around = [*before[-30:], "THIS", *after[:30]]
    wide = {f"s {token}": 0.6 for token in around}
    wide |= {f"b {a} {b}": 0.4 for a, b in pairwise(around)}
    wide |= {f"c {word.cluster}": 0.4 for word in words[max(0, mark.first - 15) : mark.stop + 15]}
    wide |= {f"l {token}": 0.4 for token in before[-12:]} | {f"r {token}": 0.4 for token in after[:12]}
    return dict.fromkeys(close, 1.0), wide
