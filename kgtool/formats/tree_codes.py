"""Trees that are spelt out in text: paths (`A > B`), outline numbers and MeSH's tree numbers."""

import re
from collections import Counter
from collections.abc import Collection, Container, Sequence

from kgtool.terms import clean_term

_ARROWS = (" > ", " >> ", " -> ", " => ", " → ", " › ", " » ", " :: ", "->", "→", "::", ">")
#: These also stand within terms, such as `Input/output`.
_DOUBTFUL = ("/", "\\", "|")
_BRACKETS = (("(", ")"), ("[", "]"), ("{", "}"), ("<", ">"))
_MEASURE = re.compile(r"=|[-+−~$€£.]?\d")
_DEEPEST = 100
_CODE = r"[A-Z]{0,3}\d{1,9}(?:\.\d{1,9}){0,99}\.?"
_CODED = (
    re.compile(rf"(?P<code>{_CODE})\)?(?:\s*[;,:|]|\s+[-–]\s|\s)\s*(?P<term>\S.*)"),
    re.compile(rf"(?P<term>.*[^\s;,|])(?: ?[;,|\t] ?| [\[(])(?P<code>{_CODE})[\])]?"),
)

Steps = tuple[str, ...]


def paths_in(
    texts: Collection[str], *, stated: bool = False, terms: Collection[str] = ()
) -> dict[str, Steps]:
    """The steps of each text, if together they draw a tree, or are `stated` to be paths; else nothing.

    Beside `terms`, stated paths with a bare separator must hold those, as paths of files and pages do not.
    """
    used = [each for each in (*_ARROWS, *_DOUBTFUL) if any(each in text for text in texts)]
    for separator in used:
        paths = {text: _steps(text, separator) for text in texts}
        listed = set(paths.values())
        telling = [steps for steps in listed if _tells_of_a_tree(steps)]
        if telling and max(map(len, listed)) <= _DEEPEST and _is_tree(listed, telling, separator):
            if _have_parents(telling, listed):
                paths = {text: _with_measure(steps, listed, separator) for text, steps in paths.items()}
            return paths
    if not (stated and used):
        return {}
    paths = {text: _steps(text, used[0], terms) for text in texts}
    with_terms = sum(any(step in terms for step in steps) for steps in paths.values())
    return paths if " " in used[0] or not terms or 2 * with_terms >= len(paths) else {}


def _steps(text: str, separator: str, terms: Container[str] = ()) -> Steps:
    steps: list[str] = []
    for step in text.split(separator):
        is_cut = steps and clean_term(steps[-1] + separator + step) in terms  # TCP/IP
        steps.append(steps.pop() + separator + step if is_cut else step)
    return tuple(filter(None, map(clean_term, steps)))


def _tells_of_a_tree(steps: Steps) -> bool:
    """`Age > 65` does not, nor a term that was cut within brackets, such as `List<T> class`."""
    is_cut = any(step.count(one) > step.count(other) for step in steps[:-1] for one, other in _BRACKETS)
    return not is_cut and not all(map(_MEASURE.match, steps[1:]))


def _have_parents(paths: list[Steps], listed: set[Steps]) -> bool:
    return all(_with_measure(steps, listed, "")[:-1] in listed for steps in paths)


def _with_measure(steps: Steps, listed: set[Steps], separator: str) -> Steps:
    """Where every parent has a line, `Age > 65` is one step unless `Age` has one too."""
    is_one = len(steps) > 1 and steps[:-1] not in listed and _MEASURE.match(steps[-1])
    return (*steps[:-2], separator.join(steps[-2:])) if is_one else steps


def _is_tree(listed: set[Steps], telling: list[Steps], separator: str) -> bool:
    """Paths repeat each other's beginnings. The likelier a separator is within a term, the more must."""
    deep = [steps for steps in listed if len(steps) > 1]
    have_parents = _have_parents(telling, listed) and 2 * len(telling) > len(deep)
    if separator in _DOUBTFUL:
        return all(steps[:-1] in listed for steps in deep) and 2 * len(deep) > len(listed)
    tops = Counter(steps[:1] for steps in listed)
    share_tops = 2 * sum(tops[steps[:1]] > 1 for steps in telling) >= len(telling)
    if len(telling) > 1 and (have_parents or (share_tops and 2 * len(deep) >= len(listed))):
        return True
    if " " not in separator:
        return False
    is_whole_list = len(telling) == len(listed) and sum(map(len, telling)) > 2
    return is_whole_list or (have_parents and len(listed) < 10)


def code_key(code: str) -> str:
    """`1.`, `1.0` and `1` are one place."""
    return re.sub(r"(?:\.0+)?\.?$", "", code)


def is_tree_number(code: str) -> bool:
    """As in MeSH, where a concept has one for each of its places. Any other code names a concept."""
    return bool(re.match(r"[A-Z]\d\d\b", code))


def parent_code(code: str, known: Container[str]) -> str | None:
    """The nearest known key above this one."""
    while code := code[:1000].rpartition(".")[0]:
        if code in known:
            return code
    return None


def coded_terms(texts: Sequence[str]) -> list[tuple[str, str]] | None:
    """The code and the term of each line, if every line has a place of its own in one tree."""
    for form in _CODED:
        if all(map(form.fullmatch, texts)):
            found = [(each["code"], clean_term(each["term"])) for each in map(form.fullmatch, texts) if each]
            keys = {code_key(code) for code, _ in found}
            if len(keys) == len(found) and any(parent_code(key, keys) for key in keys):
                return found
    return None


def only_count(keys: Collection[str]) -> bool:
    """Whether these number an outline, and so say no more than its order does."""
    places = (key.rpartition(".") for key in keys)
    return all(
        last == "1" or (re.fullmatch(r"[1-9]\d{0,5}", last) and f"{above}{dot}{int(last) - 1}" in keys)
        for above, dot, last in places
    )
