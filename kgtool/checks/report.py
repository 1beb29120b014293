"""The outcome of a check."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path

from kgtool.checks.findings import Finding, Severity
from kgtool.checks.shapes import Rule
from kgtool.checks.waivers import Waived, write_baseline
from kgtool.graphs.inputs import PathLike
from kgtool.store.catalogue import Entry


@dataclass(frozen=True, kw_only=True)
class Report:
    graph: str
    #: The run whose additions the findings are, if any.
    run: str | None
    #: Gravest first, without those that are waived or in the baseline.
    findings: list[Finding] = field(repr=False)
    waived: list[Waived] = field(repr=False)
    #: Every finding, before the waivers and the baseline were applied.
    found: list[Finding] = field(repr=False)
    #: How many findings the baseline hid.
    in_baseline: int
    #: The rule and remedy of each check, by its name.
    rules: Mapping[str, Rule] = field(repr=False)
    #: The run that holds the proposed repairs, if there are any.
    repairs: Entry | None = None

    def fails(self, level: Severity | str = Severity.ERROR) -> bool:
        """Whether there is a finding at or above this level."""
        return any(finding.severity.rank <= Severity(level).rank for finding in self.findings)

    def counts(self) -> dict[Severity, int]:
        counted = Counter(finding.severity for finding in self.findings)
        return {severity: counted[severity] for severity in Severity}

    def groups(self) -> list[tuple[Severity, Rule, list[Finding]]]:
        grouped = groupby(self.findings, key=lambda finding: (finding.severity, finding.check))
        return [(severity, self.rules[check], list(findings)) for (severity, check), findings in grouped]

    def headline(self) -> str:
        errors, warnings, advice = self.counts().values()
        tally = (
            f"{_many(errors, 'error')}, {_many(warnings, 'warning')} and {_many(advice, 'piece')} of advice"
        )
        tally = tally if self.findings else "no findings"
        line = f"{self.run} adds {tally} to {self.graph}." if self.run else f"{self.graph} has {tally}."
        waived = f" Waived: {len(self.waived):,}." if self.waived else ""
        return line + waived + (f" In the baseline: {self.in_baseline:,}." if self.in_baseline else "")

    def write_baseline(self, path: PathLike) -> None:
        """Record every finding, so that a later check with this baseline shows only new ones."""
        write_baseline(self.found, Path(path))


def _many(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
