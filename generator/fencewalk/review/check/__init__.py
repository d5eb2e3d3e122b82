"""Do the working tree's tests close a review's findings now? Only the tests concerned run."""

from dataclasses import replace

from fencewalk.errors import BadInput
from fencewalk.record import Record
from fencewalk.record.gaps import Finding
from fencewalk.render.view import View
from fencewalk.review.check.failing import check_failing
from fencewalk.review.check.gaps import check_gaps
from fencewalk.review.check.since import Since
from fencewalk.review.dismissals import reason_in
from fencewalk.review.gate.check import CLOSED, Verdict
from fencewalk.review.opening import open_review
from fencewalk.review.options import Options
from fencewalk.review.progress import Progress
from fencewalk.review.store import checkout_of, with_kept_flags


def check_findings(
    view: View, finding: Finding | None, options: Options, progress: Progress
) -> list[Verdict]:
    """With no finding: the leading ones. A dismissed one is run only if it is named."""
    record, checkout = view.record, checkout_of(options.repo)
    if record.change is None:
        raise BadInput(f"Review {record.id} did not finish. Review the change again.")
    wanted = [finding] if finding else view.leading
    reasons = {one.id: reason_in(checkout, record, one) for one in wanted}
    verdicts = {
        name: Verdict(name, "dismissed", reason)
        for name, reason in reasons.items()
        if reason and not finding
    }
    if rest := [one for one in wanted if one.id not in verdicts]:
        options = replace(with_kept_flags(record, options), base=record.change.base, offline=True)
        verdicts |= {one.finding: one for one in _run(record, rest, options, progress)}
    if finding and reasons[finding.id] and verdicts[finding.id].state not in CLOSED:
        why = f"No test closes it: {verdicts[finding.id].why}"
        return [Verdict(finding.id, "dismissed", f"{reasons[finding.id]} ({why})")]
    return [verdicts[one.id] for one in wanted]


def _run(
    record: Record, findings: list[Finding], options: Options, progress: Progress
) -> list[Verdict]:
    with open_review(options, progress) as review:
        since = Since(record, review.change)
        for suite in review.suites:
            # The time limits of its runs follow from this.
            suite.duration = max((one.duration for one in record.suites), default=0)
        gaps = [one for one in findings if one.mutant]
        failing = [check_failing(review, since, one) for one in findings if not one.mutant]
        return [*failing, *check_gaps(review, since, gaps)]
