"""What the two CRFs see of each word: one finds software, and the other its attributes."""

from bisect import bisect_left
from collections.abc import Iterable

from kgtool.mentions.forms import forms_in
from kgtool.mentions.lexicon import Lexicon, Word
from kgtool.mentions.tagger import Sentence

CUES = frozenset(
    {
        *("software", "package", "packages", "program", "programs", "programme", "tool", "tools", "toolbox"),
        *("toolkit", "library", "plugin", "suite", "version", "ver", "v", "server", "application", "module"),
        *("script", "scripts", "macro", "framework", "pipeline", "algorithm"),
    }
)
EDGE = Word("", "^", "^", "^", "", True)
_FAR = 8


def finding_features(sentence: Sentence, lexicon: Lexicon) -> list[list[str]]:
    shown = list(sentence.words)
    # Nearly all of SoMeSci cites by number, so a citation by author and year is shown as one of those.
    for _, first, stop in forms_in(sentence, ("work", "dated")):
        first -= sentence.words[first - 1 : first] == ["("]
        shown[first:stop] = ["[1]"] * (stop - first)
    words = list(map(lexicon.word, shown))
    rows = _local_features(words, map(lexicon.traits, shown), sentence)
    for first, stop, standing in lexicon.names_in(sentence.words):
        size = min(stop - first, 2)
        # The next name in a list of programs.
        for at in (*range(max(0, first - 4), first - 1), *range(stop + 1, min(len(rows), stop + 5))):
            rows[at].append(f"near name {standing} {words[at].family}")
        rows[first] += [f"name {standing} {size}", f"name {standing} {size} {words[first].family}"]
        for at in range(first + 1, stop):
            rows[at].append(f"in name {standing}")
        if stop < len(rows):
            rows[stop].append(f"after name {standing}")
    cues = [at for at, word in enumerate(words) if word.lower in CUES]
    known = sum(word.family == "S" for word in words)
    topic = sorted({f"s {word.token}" for word in words if word.family == "ca" and len(word.token) > 3})[:40]
    before, after = ([f"{side} {word.token}" for word in words] for side in "<>")
    for at, (word, row) in enumerate(zip(words, rows, strict=True)):
        left, right = _distances(cues, at) if cues else (0, 0)
        row += [f"cue< {left} {word.plain}", f"cue> {right} {word.plain}"]
        if not word.plain:
            row += [*before[max(0, at - 5) : at], *after[at + 1 : at + 7], *topic]
            row.append(f"others {known > (word.family == 'S')}")
    return rows


def describing_features(sentence: Sentence, lexicon: Lexicon) -> list[list[str]]:
    """The sentence's marked software is taken as given."""
    words = list(map(lexicon.word, sentence.words))
    software = [mark for mark in sentence.marks if mark.is_software]
    inside = {at: mark for mark in software for at in range(mark.first, mark.stop)}
    names = {mark: "".join(sentence.name(mark)) for mark in software}
    for at in inside:
        words[at] = Word("", "NAME", "NAME", "NAME", "", False)
    rows = _local_features(words, map(lexicon.traits, sentence.words), sentence)
    places, depth, opened = sorted(inside), 0, "^"
    for at, (word, row) in enumerate(zip(words, rows, strict=True)):
        if at in inside:
            row[:] = ["NAME"]
            continue
        if word.lower in ("(", "["):
            depth, opened = depth + 1, words[at - 1].family if at else "^"
        left, right = _distances(places, at)
        counts = lexicon.documents(f" {word.lower}")
        role = f"{min(counts[5], 3)} {min(counts[6], 3)}"
        row += [f"name< {left} {word.family}", f"name> {right} {word.family}", f"role {role} {word.family}"]
        row += [
            f"depth {min(depth, 2)} {opened if depth else ''} {word.family}",
            f"name< {left}",
            f"={word.lower}",
        ]
        if (previous := bisect_left(places, at)) > 0:
            mark = inside[places[previous - 1]]
            between = words[mark.stop : at]
            row.append(f"of {names[mark].lower()} {word.shape} {left < 4}")
            if len(between) <= 4:
                path = " ".join(each.family if each.token == "?" else each.token for each in between)
                row.append(f"since {path} {word.family}")
            if not word.plain or word.shape in ("[0]", "address"):
                row += sorted({f"past {each.token} {word.family}" for each in between[-12:]})
            if len(between) <= 2 and word.lower.isalpha():
                row.append(f"short {_abbreviates(sentence.words[at], sentence.name(mark))} {word.family}")
        if not word.plain or word.shape in ("[0]", "address"):
            row += [f"> {each.token} {word.family}" for each in words[at + 1 : at + 5]]
        depth -= depth > 0 and word.lower in (")", "]")
    for name, first, stop in forms_in(sentence):
        for at in range(first, stop):
            rows[at] += [] if at in inside else [f"form {name} {at == first}", f"form {name}"]
        if stop < len(rows):
            rows[stop].append(f"after form {name}")
    for mark in software:
        for at, edge in _spelt_out(sentence, mark.first, mark.stop):
            rows[at].append(f"spelt out {edge}")
    return rows


def _local_features(
    words: list[Word], traits: Iterable[tuple[str, ...]], sentence: Sentence
) -> list[list[str]]:
    padded = [EDGE, EDGE, *words, EDGE, EDGE]
    rows = []
    for a, b, word, c, d, own, glued in zip(
        padded, padded[1:], words, padded[3:], padded[4:], traits, sentence.glued, strict=False
    ):
        family = word.family
        row = [
            *own,
            f"-1 {b.token}",
            f"+1 {c.token}",
            f"-2 {a.token}",
            f"+2 {d.token}",
            f"-f {b.family} {family}",
            f"+f {family} {c.family}",
            f"-w {b.token} {family}",
            f"+w {family} {c.token}",
            f"ff {a.family} {d.family}",
        ]
        if not word.plain:
            row += [
                f"-ww {a.token} {b.token}",
                f"+ww {c.token} {d.token}",
                f"w_w {b.token} {c.token}",
                f"+wf {c.token} {d.family}",
                f"-c {b.cluster}",
                f"+c {c.cluster}",
                f"-2c {a.cluster}",
                f"glued {glued} {b.family} {word.shape}",
            ]
        rows.append(row)
    return rows


def _distances(places: list[int], at: int) -> tuple[int, int]:
    """To the nearest of these places before, and after. 0 where there is none."""
    below = bisect_left(places, at)
    above = below + (places[below : below + 1] == [at])
    return (
        min(at - places[below - 1], _FAR) if below else 0,
        min(places[above] - at, _FAR) if above < len(places) else 0,
    )


def _abbreviates(short: str, long: tuple[str, ...] | list[str]) -> bool:
    letters, spelt = short.lower(), "".join(long).lower()
    remaining = iter(spelt)
    return (
        letters[:1] == spelt[:1]
        and 1 < len(letters) < len(spelt)
        and all(each in remaining for each in letters)
    )


def _spelt_out(sentence: Sentence, first: int, stop: int) -> list[tuple[int, str]]:
    """The words of a long form in brackets after a name, or before the brackets that hold the name."""
    words, name = sentence.words, "".join(filter(str.isalpha, sentence.words[first:stop]))
    stretches: list[range] = []
    if words[stop : stop + 1] in (["("], [":"]):
        ends = (at for at in range(stop + 2, min(len(words), stop + 16)) if words[at] in "),;.")
        stretches = [range(stop + 1, next(ends, stop + 1))]
    elif first and words[first - 1] == "(":
        stretches = [range(at, first - 1) for at in range(first - 3, max(-1, first - 13), -1)]
    found = next((each for each in stretches if _abbreviates(name, words[each.start : each.stop])), range(0))
    return [(at, "first" if at == found.start else "on") for at in found]
