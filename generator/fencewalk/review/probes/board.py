"""Runs probes, and has the gate sort them."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from fencewalk.record.probes import Probe
from fencewalk.record.runs import Purpose, Report, Tree
from fencewalk.review.bench import Bench, Trial, WrittenFile, reports, run_ids
from fencewalk.review.gate.offer import REPEATS
from fencewalk.review.gate.outcomes import describe
from fencewalk.review.gate.probe import is_suspect, result_on_base, sort_probe
from fencewalk.review.suite import Suite, suite_for, suite_that_runs
from fencewalk.sandbox.interface import Edits


@dataclass
class Tried:
    """A probe, with its runs on the change."""

    probe: Probe
    reports: list[Report] = field(default_factory=list)


def sort_probes(bench: Bench, suites: Sequence[Suite], probes: Sequence[Probe]) -> list[Tried]:
    """Each runs once. Those that fail as a gap would run twice more."""
    tried = [Tried(probe) for probe in probes]
    runnable = [one for one in tried if not _is_refused(suites, one.probe)]
    _run_on_change(bench, suites, runnable, range(1))
    _run_on_change(
        bench, suites, [one for one in runnable if is_suspect(one.reports[0])], range(1, REPEATS)
    )
    for one in runnable:
        place = sort_probe(one.reports)
        one.probe.status, one.probe.reason = place.status, place.reason
    return tried


def run_on_base(bench: Bench, suites: Sequence[Suite], gaps: Sequence[Tried]) -> None:
    base = suites[0].versions.base
    ran = bench.run([trial for one in gaps for trial in trials(suites, one.probe, "base", base)])
    for one, on_base in zip(gaps, ran, strict=True):
        one.probe.on_base = result_on_base(one.reports[0], on_base.report)
        if one.probe.on_base == "broken":
            one.probe.base_error = describe(on_base.report.problems[0])
        one.probe.runs += run_ids([on_base])


def trials(
    suites: Sequence[Suite], probe: Probe, tree: Tree, edits: Edits, repeats: Sequence[int] = (0,)
) -> list[Trial]:
    purpose: Purpose = "fix" if tree == "fix" else "probe"
    return WrittenFile(
        suite_that_runs(suites, probe.path), purpose, probe.path, probe.source, probe.id
    ).trials(tree, edits, repeats)


def _run_on_change(
    bench: Bench, suites: Sequence[Suite], tried: Sequence[Tried], repeats: range
) -> None:
    groups = [trials(suites, one.probe, "head", {}, repeats) for one in tried]
    for one, ran in zip(tried, bench.run_groups(groups), strict=True):
        one.reports += reports(ran)
        one.probe.runs += run_ids(ran)


def _is_refused(suites: Sequence[Suite], probe: Probe) -> bool:
    suite = suite_for(suites, probe.path)
    problems = suite.project.editor.inspect_test(probe.path, probe.source).problems if suite else ()
    if problems:
        probe.reason = " ".join(problems)
    return bool(problems)
