"""The probes lens: what else should hold?"""

from collections.abc import Sequence

from fencewalk.record.gaps import Finding
from fencewalk.record.probes import Board, Probe
from fencewalk.review.probes.board import run_on_base, sort_probes
from fencewalk.review.probes.fixes import Cause, audit_and_fix, must_stay_green
from fencewalk.review.probes.proposer import Proposer
from fencewalk.review.state import Review
from fencewalk.review.suite import Suite, main_suite
from fencewalk.text import count, read_diff, split_lines, utf8


def run_probes(review: Review) -> None:
    bench, suites = review.bench, review.suites
    edits_code = any(file.after for suite in suites for file in suite.sources)
    if not (review.models and edits_code and review.options.may_invent_inputs):
        return
    intent = review.issue or review.change.description
    proposer = Proposer(review.models, main_suite(suites), intent)
    if not (shapes := proposer.list_shapes()):
        return

    bench.progress.step("Trying each shape of input")
    probes = sort_probes(bench, suites, proposer.write(shapes))
    # A broken test has not tried its shape, so that shape is asked for once more.
    untried = [one.probe for one in probes if one.probe.status == "broken_test"]
    if untried and not bench.ran_out:
        probes += sort_probes(
            bench, suites, proposer.write([probe.shape for probe in untried], untried)
        )

    gaps = [one for one in probes if one.probe.status == "confirmed_gap"]
    run_on_base(bench, suites, gaps)
    others = must_stay_green([one.probe for one in probes], review.record.claim)
    causes = audit_and_fix(bench, suites, proposer, gaps, others)

    review.record.board = Board(shapes=shapes, probes=[one.probe for one in probes])
    review.record.findings += probe_findings(main_suite(suites), causes)


def probe_findings(suite: Suite, causes: Sequence[Cause]) -> list[Finding]:
    findings = []
    for cause in causes:
        probe, *others = (gap.probe for gap in cause.gaps)
        path, line = _place_of_fix(suite, probe) or _first_changed_line(suite)
        caveats = [
            probe.flag and f"The auditor doubts the test: {probe.flag}",
            others and f"{count(len(others), 'more probe')} failed for the same cause.",
            cause.refusal and f"A proposed fix was refused. {cause.refusal}",
        ]
        findings.append(
            Finding(
                id=f"probe-{probe.id.split('-')[1]}",
                kind="probe",
                headline=not probe.flag,
                path=path,
                line=line,
                end_line=line,
                summary=f"The change fails a test that expects this: {probe.behaviour}",
                caveat=" ".join(caveat for caveat in caveats if isinstance(caveat, str) and caveat),
                probe=probe.id,
                runs=probe.runs,
            )
        )
    return findings


def _place_of_fix(suite: Suite, probe: Probe) -> tuple[str, int] | None:
    """The first line that its fix touches."""
    for file in read_diff(probe.fix.patch if probe.fix else ""):
        if file and (source := suite.change.read(file.path)) is not None:
            unchanged = next(n for n, line in enumerate(file[0]) if not line.is_context)
            last = max(1, len(split_lines(utf8(source))))
            return file.path, min(last, file[0].source_start + unchanged)
    return None


def _first_changed_line(suite: Suite) -> tuple[str, int]:
    file = max(suite.sources, key=lambda file: len(file.lines))
    return file.path, min(file.lines, default=1)
