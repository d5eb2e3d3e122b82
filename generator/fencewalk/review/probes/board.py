"""Runs probes, and has the gate sort them."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from fencewalk.record.probes import Probe
from fencewalk.record.runs import Purpose, Report, Tree
from fencewalk.review.bench import Ran, Trial, reports, run_ids
from fencewalk.review.context import Context
from fencewalk.review.gate.cases import describe
from fencewalk.review.gate.offer import REPEATS
from fencewalk.review.gate.probe import is_suspect, result_on_base, sort_probe
from fencewalk.review.suite import suite_for
from fencewalk.review.written import WrittenFile
from fencewalk.sandbox.interface import Edits


@dataclass
class Tried:
    """A probe, with its runs on the change."""

    probe: Probe
    reports: list[Report] = field(default_factory=list)


def sort_probes(context: Context, probes: Sequence[Probe]) -> list[Tried]:
    """Each runs once. Those that fail as a gap would run twice more."""
    tried = [Tried(probe) for probe in probes]
    runnable = [one for one in tried if not _is_barred(context, one.probe)]
    _run_on_change(context, runnable, range(1))
    _run_on_change(
        context, [one for one in runnable if is_suspect(one.reports[0])], range(1, REPEATS)
    )
    for one in runnable:
        place = sort_probe(one.reports)
        one.probe.status, one.probe.reason = place.status, place.reason
    return tried


def run_on_base(context: Context, gaps: Sequence[Tried]) -> None:
    base = context.change.to_base()
    ran = context.bench.run(
        [trial for one in gaps for trial in trials(context, one.probe, "base", base)]
    )
    for one, on_base in zip(gaps, ran, strict=True):
        one.probe.on_base = result_on_base(one.reports[0], on_base.report)
        if one.probe.on_base == "broken":
            one.probe.base_error = describe(on_base.report.problems[0])
        one.probe.runs += run_ids([on_base])


def trials(
    context: Context, probe: Probe, tree: Tree, edits: Edits, repeats: Sequence[int] = (0,)
) -> list[Trial]:
    purpose: Purpose = "fix" if tree == "fix" else "probe"
    return WrittenFile(context, purpose, probe.path, probe.source, probe.id).trials(
        tree, edits, repeats
    )


def run_together(context: Context, groups: Sequence[Sequence[Trial]]) -> list[list[Ran]]:
    ran = iter(context.bench.run([trial for group in groups for trial in group]))
    return [[next(ran) for _ in group] for group in groups]


def _run_on_change(context: Context, tried: Sequence[Tried], repeats: range) -> None:
    groups = [trials(context, one.probe, "head", {}, repeats) for one in tried]
    for one, ran in zip(tried, run_together(context, groups), strict=True):
        one.reports += reports(ran)
        one.probe.runs += run_ids(ran)


def _is_barred(context: Context, probe: Probe) -> bool:
    suite = suite_for(context.suites, probe.path)
    problems = suite.project.audit_test(probe.path, probe.source).problems if suite else ()
    if problems:
        probe.reason = " ".join(problems)
    return bool(problems)
