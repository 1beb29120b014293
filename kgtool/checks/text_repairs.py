"""Repairs of what an editor would otherwise retype: padded labels, and missing or wrong language tags."""

import re
from collections.abc import Container, Iterator, Sequence

from pyoxigraph import Literal, NamedNode, Triple

from kgtool.checks.findings import Finding
from kgtool.namespaces import SKOS
from kgtool.store.graph import Node, is_typed
from kgtool.store.predictions import Operation, Prediction
from kgtool.vocabulary.curated_graph import CuratedGraph
from kgtool.vocabulary.labels import XL, labels_of, roles_of

_INVISIBLE = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x84\x86-\x9f\u200b\ufeff]")
_TEXTS = (*XL, SKOS.definition, SKOS.scopeNote)
#: Each check, with its repair's score and reason.
_REPAIRS = {
    "malformed-label": (1.0, "it is retyped as plain text, without padding or unprintable characters"),
    "invalid-language-tag": (0.8, "it gets the standard tag for its language"),
    "missing-language-tag": (0.8, "it gets the vocabulary's only language"),
}


def text_repairs(
    findings: Sequence[Finding], graph: CuratedGraph, taken: Container[Triple]
) -> Iterator[Prediction]:
    """One proposal for each text, which mends all its faults. Those in `taken` have another repair."""
    checks: dict[Node, set[str]] = {}
    for finding in (each for each in findings if each.check in _REPAIRS):
        for result in finding.results:
            node = result.value if finding.check == "invalid-language-tag" else result.focus
            owners = [each for role in XL.values() for each in graph.subjects(role, node)]
            for concept in (*owners, *([] if owners else [node])):
                if isinstance(concept, NamedNode):
                    checks.setdefault(concept, set()).add(finding.check)
    for concept in sorted(checks, key=str):
        others = roles_of(graph, concept)
        for role in _TEXTS:
            texts = labels_of(graph, concept, role) if role in XL else graph.literals(concept, role)
            for text in sorted(texts, key=str):
                mended, faults = _mended(text, role in XL, checks[concept], graph)
                if not faults or (old := Triple(concept, role, text)) in taken:
                    continue
                if role == SKOS.prefLabel and not _can_be_preferred(mended, text, others):
                    continue
                score = min(_REPAIRS[check][0] for check in faults)
                evidence = f"{', '.join(faults)}: {'; '.join(_REPAIRS[check][1] for check in faults)}."
                if not mended.value or (mended in others if role in XL else mended in texts):
                    yield Prediction(
                        old, score, f"{', '.join(faults)}: it is empty, or there already.", removes=True
                    )
                else:
                    others |= {mended: role} if role in XL else {}
                    yield Prediction(
                        Triple(concept, role, mended), score, evidence, companions=(Operation(old, True),)
                    )


def _mended(
    text: Literal, is_label: bool, checks: set[str], graph: CuratedGraph
) -> tuple[Literal, list[str]]:
    value, language, faults = text.value, text.language, []
    # A replacement character stands for a letter that only the editor knows.
    if is_label and "malformed-label" in checks and "\ufffd" not in value:
        value = re.sub(r" *[\t-\r\x85][\t-\r\x85 ]*", " ", _INVISIBLE.sub("", value)).strip()
        faults += ["malformed-label"] * (value != text.value or not value or is_typed(text))
    if language and "invalid-language-tag" in checks and (tag := _standard(language)) != language:
        language = tag
        faults.append("invalid-language-tag")
    if not language and "missing-language-tag" in checks:
        tags = {_standard(each) for each in graph.conventions.languages if each}
        if len(tags) == 1:
            language = tags.pop()
            faults.append("missing-language-tag")
    return Literal(value, language=language), faults


def _can_be_preferred(mended: Literal, old: Literal, others: dict[Literal, NamedNode]) -> bool:
    """Not if the text has another role, or if a new tag would give its language a second preferred label."""
    if mended in others:
        return others[mended] == SKOS.prefLabel
    languages = {label.language for label, role in others.items() if role == SKOS.prefLabel}
    return mended.language == old.language or mended.language not in languages


def _standard(tag: str) -> str:
    from langcodes import standardize_tag, tag_is_valid

    return standardize_tag(tag).lower() if tag_is_valid(tag) else tag
