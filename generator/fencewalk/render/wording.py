"""The name of each thing in a record, and the captions that need no more than one part of it."""

from collections import Counter
from dataclasses import dataclass
from typing import Literal

from fencewalk.record.base import function_of, name_of
from fencewalk.record.claim import Basis, ExistingTest, Verdict
from fencewalk.record.differences import Difference
from fencewalk.record.gaps import FindingKind, MutantStatus, OfferedTest, Triage
from fencewalk.record.inputs import Note, SuiteInfo
from fencewalk.record.probes import ProbeStatus
from fencewalk.record.red import Cause, FailingTest
from fencewalk.record.runs import RunResult, Tree

Tone = Literal["bad", "warning", "good", "unknown"]


@dataclass(frozen=True)
class Kind:
    """The words for a kind of finding."""

    title: str
    meaning: str
    advice: str
    stakes: str
    """Why such a finding matters."""
    is_gap: bool = False
    """It is a fact about the tests, and not about what the change does."""
    is_red: bool = False


UNDONE = "this change can be undone and every test still passes"
KINDS: dict[FindingKind, Kind] = {
    "gap": Kind(
        "Gap in the tests",
        "A deliberate mistake was made in a changed line, and the tests still passed.",
        "Add a test.",
        "Anyone could make this mistake in a later edit, and the tests would stay green.",
        is_gap=True,
    ),
    "unreached": Kind(
        "No test runs this",
        "No test runs this changed line.",
        "Add a test, or remove the code.",
        "Whatever this code gets wrong, now or after a later edit, no test can notice.",
        is_gap=True,
    ),
    "undone": Kind(
        "Can be undone",
        f"{UNDONE.capitalize()}.",
        "Add a test that fails without it.",
        "A later edit or a bad merge could take this part out, and the tests would stay green.",
        is_gap=True,
    ),
    "difference": Kind(
        "Behaves differently",
        "A call does something else than before the change, and that looks like a mistake.",
        "If it was not meant, mend the code and add the test.",
        "Code that makes this call today gets the new behaviour as soon as it upgrades.",
    ),
    "probe": Kind(
        "Wrong behaviour",
        "A test of a behaviour that should hold fails on the change.",
        "Check the behaviour.",
        "If the test expects the right thing, a caller with such an input gets a wrong result.",
    ),
    "regression": Kind(
        "Regression",
        "A test that passed before the change fails on it.",
        "Fix the code or the test.",
        "The project promised this behaviour in a test, and callers may rely on it.",
        is_red=True,
    ),
    "failing": Kind(
        "Failing test",
        "A test that the change adds or rewrites fails.",
        "Fix the code or the test.",
        "The change does not do what its own test asks, and merging it turns the suite red.",
        is_red=True,
    ),
}
CAUSES: dict[Cause, str] = {
    "broken": "passed before the change",
    "hangs": "hangs, and ended before the change",
    "new": "added or rewritten by the change",
    "unsettled": "the review ended before it could tell why",
    "environment": "lacks something that the sandbox withholds",
    "already": "fails before the change too",
    "flaky": "flaky",
}
VERDICTS: dict[Verdict, str] = {
    "proven": "Proven",
    "refuted": "Refuted",
    "regression": "Regression",
    "unproven": "Unproven",
    "no_checkable_claim": "No checkable claim",
}
BASES: dict[Basis, str] = {
    "claim_test": "the test given with --claim-test",
    "model": "a test written by a model that saw the issue and never the change",
    "issue_example": "the issue's own example",
}
STATUSES: dict[MutantStatus, str] = {
    "caught": "caught",
    "timeout": "timed out",
    "missed": "missed",
    "missed_so_far": "missed so far",
    "unreached": "unreached",
    "invalid": "broke an import",
    "not_run": "not run",
}
PROBE_STATUSES: dict[ProbeStatus, str] = {
    "confirmed_gap": "Confirmed gap",
    "handled": "Handled",
    "broken_test": "Broken test",
}
TREES: dict[Tree, str] = {
    "base": "before the change",
    "head": "on the change",
    "mutant": "on the mutant",
    "reference": "on the correct fix",
    "fix": "with the proposed fix",
}
_RESULTS: dict[RunResult, str] = {
    "passed": "passes",
    "failed": "fails",
    "broken": "does not load",
    "timeout": "times out",
    "unfinished": "has no result",
}


def no_test(suite: SuiteInfo) -> str:
    """The subject of "... notices". Only the whole suite earns "no test"."""
    if suite.scope == "whole":
        return "no passing test" if suite.failing else "no test"
    return "no test in the scope" if suite.tests == 1 else f"none of these {suite.tests:,} tests"


def difference_summary(difference: Difference) -> str:
    return f"`{difference.call}` now {difference.after}; without the change it {difference.before}."


def place_caption(test: OfferedTest) -> str:
    """Where the patch puts it."""
    if not test.beside:
        return f"as the new file `{test.path}`"
    neighbour = name_of(function_of(test.beside)).split("::")[-1].split(" > ")[-1]
    if function_of(test.id) == test.beside:
        return f"in `{test.path}`, as one more case of `{neighbour}`"
    return f"in `{test.path}`" + f", near `{neighbour}`" * bool(neighbour)


def pins_caption(test: OfferedTest) -> str:
    if test.result_on("head") == "failed" and test.pins == "new":
        return "It shows the crash, so it fails until the code is mended."
    if test.result_on("head") == "failed":
        return "It holds the old behaviour, so it fails until the code is mended."
    if test.pins == "existing":
        return "It passes before the change too, so it keeps behaviour that was already there."
    return "This is what the change does now: is it what you meant?"


def grid_caption(test: OfferedTest) -> str:
    """What the test did when it ran, such as "passes on the change, fails on the mutant"."""
    results = ((test.result_on(tree), where) for tree, where in TREES.items())
    cells = [f"{_RESULTS[result]} {where}" for result, where in results if result]
    return ", ".join(cells) or "has no runs"


def failing_caption(test: FailingTest) -> str:
    cause = "skipped here" if test.skipped else CAUSES[test.cause]
    return f"{cause}. {test.remedy}" if test.remedy else cause


def existing_caption(test: ExistingTest) -> str:
    """What a test that the change touches did. Of its earlier version, only what was seen."""
    if (test.state, test.after) != ("rewritten", "passed"):
        return f"{test.before or 'not run'} before, {test.after or 'not run'} after"
    if test.earlier == "passed":
        return "its earlier version passes too"
    # Without `earlier`, a record has a message only if that version failed.
    if test.earlier in ("failed", "raised", "error") or test.message:
        return "its earlier version fails on the change"
    return "passed before and after"


def note_caption(note: Note) -> str:
    """Its text, after the lines that it is about. The path is for the caller to show."""
    stretches: list[list[int]] = []
    for line in sorted(set(note.lines)):
        if stretches and stretches[-1][1] == line - 1:
            stretches[-1][1] = line
        else:
            stretches.append([line, line])
    if not stretches:
        return note.text
    numbers = [f"{first}–{last}" if first < last else f"{first}" for first, last in stretches]
    shown = ", ".join(numbers[:5]) + (" and more" if numbers[5:] else "")
    return f"{'line' if shown.isdigit() else 'lines'} {shown}: {note.text}"


def triage_caption(triage: Triage) -> str:
    if triage.verdict == "split":
        votes = Counter(vote.label.replace("_", " ") for vote in triage.votes)
        return "split: " + ", ".join(f"{number} {label}" for label, number in votes.items())
    concern = f" in {triage.concern}" if triage.concern else ""
    return f"{triage.verdict.replace('_', ' ')}{concern}, 3 of 3"
