"""The `check` verb."""

import hashlib
import logging
from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from pathlib import Path

from pyoxigraph import NamedNode, Triple

from kgtool.checks.breakage import CHANGE_RULES, CuratedNames
from kgtool.checks.consistency import INCONSISTENCY, SECONDS, Consistency
from kgtool.checks.faults import find_faults, in_order, require_checked_content
from kgtool.checks.findings import Finding, beyond, new_findings
from kgtool.checks.node_labels import Names
from kgtool.checks.previews import Preview, previewing
from kgtool.checks.repairs import Origin, Origins, propose_repairs
from kgtool.checks.report import Report
from kgtool.checks.report_formats import form_of, save_report
from kgtool.checks.shapes import packaged_rules
from kgtool.checks.waivers import read_baseline, read_waivers, waive
from kgtool.errors import KgtoolError
from kgtool.graphs.inputs import GraphInput, PathLike, as_stated, paths_of
from kgtool.graphs.open_graph import OpenGraph, open_graph
from kgtool.graphs.outputs import check_output
from kgtool.graphs.staged_sources import vocabulary_source
from kgtool.graphs.stored_names import stored_entry
from kgtool.namespaces import KG
from kgtool.store.catalogue import Entry
from kgtool.store.folder import StoreFolder, StorePath
from kgtool.store.predictions import Prediction
from kgtool.store.runs import Job, record_run
from kgtool.store.sources import Source
from kgtool.vocabulary.patched_graph import NetPatch

log = logging.getLogger(__name__)

#: Finds faults in a graph's triples as they were written.
_Checker = Callable[[Iterable[Triple], Names], list[Finding]]


def check(
    graph: GraphInput,
    *,
    with_run: str | None = None,
    shapes: PathLike | Sequence[PathLike] = (),
    owl: bool = False,
    axioms: PathLike | Sequence[PathLike] = (),
    timeout: float | None = None,
    waivers: PathLike | None = None,
    baseline: PathLike | None = None,
    write_baseline: PathLike | None = None,
    propose: bool = False,
    run: str | None = None,
    output: PathLike | None = None,
    form: str | None = None,
    everything: bool = False,
    language: str | None = None,
    base: str | None = None,
    context: PathLike | None = None,
    from_format: str | None = None,
    encoding: str | None = None,
    store: StorePath = None,
) -> Report:
    """Check the curated graph of a stored name, a file or an `rdflib.Graph`.

    `with_run` reports only what accepting that run's undecided proposals would add. `shapes` are checked
    beside the packaged ones. `owl` asks HermiT whether the graph, with any files of `axioms`, is consistent.
    `propose` stores repairs as a run named `run`. `output` takes the report as `text`, `json`, `turtle` or
    `html`: as `form` says, or else its extension. Text and HTML are cut short without `everything`.
    """
    graph = as_stated(graph, from_format, encoding)
    if run and not propose:
        raise KgtoolError("--run names the repairs of --propose. To check what a run would add, use --with.")
    if timeout and not (owl or axioms):
        raise KgtoolError("--timeout limits the reasoner, so it only applies with --owl or --axioms.")
    folder, target = StoreFolder(store), None
    is_stored = bool(stored_entry(graph, folder))
    if is_stored and (base or context):
        raise KgtoolError(f"--base and --context are for reading a file, and {graph!r} is stored already.")
    inputs = [graph, *paths_of(shapes), *paths_of(axioms), waivers, context]
    if write_baseline:
        check_output(write_baseline, inputs=inputs)
    if output:
        check_output(output, inputs=[*inputs, baseline])
        form = form_of(Path(output), form)
    rules = packaged_rules() | {rule.check: rule for rule in (INCONSISTENCY, *CHANGE_RULES)}
    waiving = read_waivers(paths_of(waivers)[0], rules) if waivers is not None else []
    known = read_baseline(Path(baseline)) if baseline else {}
    checkers: list[_Checker] = []
    user_shapes = None
    if shapes:
        from kgtool.checks.user_shapes import UserShapes

        user_shapes = UserShapes(paths_of(shapes))
        checkers.append(user_shapes.findings)
    if owl or axioms:
        checkers.append(Consistency(paths_of(axioms), timeout or SECONDS).findings)
    if propose:
        if (language or base or context) and not is_stored:
            raise KgtoolError(
                "Load the file with these options first, and propose repairs to its stored name."
            )
        target = vocabulary_source(graph, folder, language=language, base=base)

    with (
        open_graph(target or graph, store=store, language=language, base=base, context=context) as opened,
        previewing(opened.curated, opened.run(with_run), language or "en")
        if with_run
        else nullcontext() as preview,
    ):
        found = _examine(opened, preview, checkers, language or "en")
        new = beyond(known, found) if baseline else found
        findings, waived = waive(new, waiving)
        repairs = propose_repairs(findings, opened.curated, _origins(opened, preview)) if target else []
    if propose and not repairs:
        log.info("There is nothing to repair mechanically, so no run was stored.")
    report = Report(
        graph=opened.name,
        run=with_run,
        findings=findings,
        waived=waived,
        found=found,
        in_baseline=len(found) - len(new),
        rules=rules | (user_shapes.rules if user_shapes else {}),
        repairs=_record(repairs, target, folder, run) if target and repairs else None,
    )
    if write_baseline:
        report.write_baseline(write_baseline)
    if output and form:
        save_report(report, Path(output), form, everything=everything)
    return report


def _examine(
    opened: OpenGraph, preview: Preview | None, checkers: list[_Checker], language: str
) -> list[Finding]:
    if preview:
        findings, names = preview.findings(), CuratedNames(opened.curated, language)
        for checker in checkers:
            with preview.withdrawn():
                before = checker(list(opened.curated_as_written()), names)
            if any(finding.check == INCONSISTENCY.check for finding in before):
                raise KgtoolError(f"{opened.name} is inconsistent without the run. Check it alone first.")
            findings += map(
                preview.explained, new_findings(before, checker(opened.curated_as_written(), names))
            )
        return in_order(findings)
    graph = opened.in_memory()
    findings = find_faults(graph, language=language)
    for checker in checkers:
        findings += checker(opened.curated_as_written(), Names(graph, language))
    if not checkers:
        require_checked_content(graph, opened.name, findings)
    return in_order(findings)


def _origins(opened: OpenGraph, preview: Preview | None) -> Origins:
    difference, pending = NetPatch([], opened.curated.steps), preview.applied if preview else {}
    decided = {each.number: each for each in opened.decisions}

    def origin(number: int) -> Origin:
        if proposal := pending.get(number):
            return Origin(proposal.change, proposal.score or 0, is_pending=True)
        # The log keeps the decision, and the run keeps the score.
        run = opened.run_graph(decided[number].run)
        scores = run.literals(NamedNode(decided[number].prediction), KG.score) if run else []
        return Origin(decided[number].change, float(scores[0].value) if scores else 0, is_pending=False)

    return lambda triple: list(map(origin, difference.causes([triple])))


def _record(repairs: list[Prediction], target: Source, folder: StoreFolder, name: str | None) -> Entry:
    # Decisions, a run and waivers shape the repairs too, so the job is told by its outcome.
    outcome = hashlib.sha256("\n".join(str(repair.triple) for repair in repairs).encode()).hexdigest()
    job = Job(
        task="repairs",
        target=target.entry.name,
        inputs={target.entry.name: target.entry.digest},
        parameters={"repairs": outcome},
    )
    return record_run(folder, job, repairs, lambda batch: batch, name=name, target=target)
