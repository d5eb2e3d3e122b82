"""The gate for the project's own tests: what did the change do to each?"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from fencewalk.record.runs import Report, TestResult
from fencewalk.review.gate.offer import REPEATS
from fencewalk.review.gate.outcomes import align, has_failed, has_passed, lacks_a_name, result_of

# `unsettled`: it fails in its base version, for what may be a fault of the set-up.
Fate = Literal["kept", "rewritten", "removed", "silenced", "broken", "unsettled"]


@dataclass(frozen=True, kw_only=True)
class History:
    """A test that passes on the base. A result is None where the test was not there."""

    # Its base version, with the base's set-up, on the change's code.
    old_on_change: TestResult | None
    # The change's version and set-up, on the change's code and on the base's.
    new_on_change: TestResult | None
    new_on_base: TestResult | None = None
    # Its own text was changed or deleted.
    edited: bool = False
    # It still makes every check that it made, if on other inputs.
    keeps_its_checks: bool = False
    # Another test makes the same calls, fails on the base and passes on the change.
    replaced: bool = False
    # The claim says that what it tests is to go.
    announced: bool = False
    harness_changed: bool = False


def fate(test: History) -> Fate:
    old, new = test.old_on_change, test.new_on_change
    old_fails = old is not None and old.is_failure
    if has_failed(new):
        return "rewritten" if test.edited else "kept"  # Why it fails is for `gate.red` to say.
    gone: Fate = "removed" if new is None and test.edited else "silenced"
    if old is None or not old_fails:
        return gone if not has_passed(new) else "rewritten" if test.edited else "kept"

    # From here on, the change's tests are green where the base's are red. Is that in the open?
    if test.replaced:
        return "rewritten"
    if not has_passed(new):
        return gone if test.edited and (lacks_a_name(old) or test.announced) else "broken"
    if old.outcome == "error" and lacks_a_name(old) and not (test.edited or test.harness_changed):
        return "kept"  # Only its file's imports had to follow the change.
    if not has_passed(test.new_on_base):
        return "rewritten"  # It now asks for the new behaviour.
    if test.edited:
        return "rewritten" if test.keeps_its_checks or lacks_a_name(old) else "broken"
    if not test.harness_changed:
        return "broken" if old.outcome == "failed" else "rewritten"
    return "unsettled" if old.outcome == "error" or old.exception.endswith("Warning") else "broken"


def repeats(test: str, before: Sequence[Report], after: Sequence[Report]) -> bool | None:
    """Does it pass every time before and fail every time after? None: too few runs can tell."""
    results = [result_of(report, test) for report in align([*before, *after], test)]
    on_base, on_change = results[: len(before)], results[len(before) :]
    if any(map(has_failed, on_base)) or any(map(has_passed, on_change)):
        return False
    if min(sum(map(has_passed, on_base)), sum(map(has_failed, on_change))) < REPEATS:
        return None
    return True


def always_passes(test: str, reports: Sequence[Report]) -> bool:
    return all(has_passed(result_of(report, test)) for report in align(reports, test))
