"""Findings that are set aside: by a waiver with a reason, or because a baseline already had them."""

import json
import logging
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path

from kgtool.checks.findings import Finding, parts_by_check
from kgtool.errors import InputError
from kgtool.formats.files import replacing
from kgtool.formats.json_files import read_json

log = logging.getLogger(__name__)

_COLUMNS = {
    "check": ("check", "rule"),
    "concept": ("concept", "concepts", "focus", "iri", "uri"),
    "key": ("key", "finding"),
    "reason": ("reason", "why"),
}


@dataclass(frozen=True)
class Waiver:
    """Covers a check's findings: all, those about all of these concepts, or the one with this key."""

    check: str
    concepts: frozenset[str]
    key: str
    reason: str
    line: int


@dataclass(frozen=True)
class Waived:
    finding: Finding
    reason: str


def read_waivers(path: Path, checks: Collection[str]) -> list[Waiver]:
    from kgtool.formats.tables import read_table

    waivers = []
    for line, cells in read_table(path, _COLUMNS, ["check", "reason"]):
        check = cells["check"].lower()
        if check not in checks and not check.startswith("shacl-"):
            close = get_close_matches(check, checks, n=1)
            remedy = f"Did you mean {close[0]}?" if close else "`kgtool check --list` names the checks."
            raise InputError(path, f"there is no check named {check!r}", line=line, remedy=remedy)
        if not cells["reason"]:
            raise InputError(path, "this waiver has no reason", line=line, remedy="Say why it may stay.")
        concepts = frozenset(iri.strip("<>") for iri in cells["concept"].split())
        waivers.append(Waiver(check, concepts, cells["key"].lower(), cells["reason"], line))
    return waivers


def waive(findings: Iterable[Finding], waivers: Sequence[Waiver]) -> tuple[list[Finding], list[Waived]]:
    """The findings that stand, and those that are waived. A summary is split between the two."""
    # By one of their concepts, so that many waivers and many findings do not multiply.
    index: dict[tuple[str, str], list[Waiver]] = {}
    for waiver in waivers:
        index.setdefault((waiver.check, waiver.key or min(waiver.concepts, default="")), []).append(waiver)
    checks = {waiver.check for waiver in waivers}
    standing, waived, used = [], [], set()
    for finding in findings:
        handles = ("", finding.key, *finding.focus) if finding.check in checks else ()
        rest: Finding | None = finding
        for waiver in [waiver for handle in handles for waiver in index.get((finding.check, handle), ())]:
            if rest is None:
                break
            if rest.narrow and waiver.concepts:
                inside = [place for place, iri in enumerate(rest.focus) if iri in waiver.concepts]
                outside = [place for place, iri in enumerate(rest.focus) if iri not in waiver.concepts]
                if inside:
                    waived.append(Waived(rest.narrow(inside), waiver.reason))
                    rest = rest.narrow(outside) if outside else None
                    used.add(waiver)
            elif waiver.concepts.issubset(rest.focus):
                waived.append(Waived(rest, waiver.reason))
                rest = None
                used.add(waiver)
        if rest is not None:
            standing.append(rest)
    if unused := [str(waiver.line) for waiver in waivers if waiver not in used]:
        log.warning("Waivers that cover nothing, by line: %s.", ", ".join(unused))
    return standing, waived


def write_baseline(findings: Iterable[Finding], path: Path) -> None:
    """A fault a line, sorted, so that a diff of two baselines shows what was mended."""
    parts = {check: sorted(parts) for check, parts in sorted(parts_by_check(findings).items())}
    with replacing(path) as file:
        file.write(json.dumps({"baseline": parts}, indent=1, ensure_ascii=False).encode() + b"\n")


def read_baseline(path: Path) -> dict[str, set[str]]:
    try:
        return {check: set(parts) for check, parts in read_json(path)["baseline"].items()}
    except (ValueError, KeyError, TypeError, AttributeError):
        raise InputError(path, "this is not a baseline", remedy="Make one with --write-baseline.") from None
