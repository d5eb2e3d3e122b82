"""The words for a record, so that the terminal, the site and GitHub all say the same."""

from collections import Counter
from dataclasses import dataclass
from typing import Literal

from fencewalk.record.claim import Basis, Verdict
from fencewalk.record.gaps import FindingKind, MutantStatus, OfferedTest, Triage
from fencewalk.record.probes import ProbeStatus
from fencewalk.record.record import Record
from fencewalk.record.runs import Tree
from fencewalk.record.setting import SuiteInfo
from fencewalk.text import count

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
FINDING_KINDS: dict[FindingKind, str] = {
    "gap": "A deliberate mistake was made in a changed line, and the tests still passed.",
    "unreached": "No test runs this changed line.",
    "undone": "This change can be undone and every test still passes.",
    "failing": "A test that the change adds or rewrites fails.",
    "probe": "A test of a behaviour that should hold fails on the change.",
    "regression": "A test that passed before the change fails on it.",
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


@dataclass(frozen=True)
class Answer:
    """A review's result in one sentence."""

    tone: Literal["bad", "warning", "good", "unknown"]
    text: str


def answer(record: Record) -> Answer:
    verdict = record.claim.verdict if record.claim else None
    if record.status == "failed":
        return Answer("unknown", "This change could not be reviewed.")
    if verdict == "regression":
        return Answer("bad", "This change breaks a test that passed before.")
    if verdict == "refuted":
        return Answer("bad", "This change does not do what it claims.")
    proven = "This change does what it claims. " if verdict == "proven" else ""
    if probes := sum(finding.kind == "probe" for finding in record.headlines):
        subject = f"{proven}But it" if proven else "This change"
        return Answer("warning", f"{subject} gets {count(probes, 'case')} wrong.")
    if record.headlines:
        gaps = count(len(record.headlines), "gap")
        return Answer("warning", f"{proven}The tests leave {gaps} in the changed code.")
    tone, text = _without_headlines(record)
    if verdict == "unproven":
        return Answer("unknown", f"The claim is unproven. {text}")
    return Answer("good", f"{proven}{text}") if proven else Answer(tone, text)


def _without_headlines(record: Record) -> tuple[Literal["good", "unknown"], str]:
    statuses = Counter(mutant.status for mutant in record.mutants)
    noticed = statuses["caught"] + statuses["timeout"]
    tried = noticed + statuses["missed"] + statuses["unreached"]
    if not record.mutants:
        if record.status != "complete":
            return "unknown", "The review stopped before it could look for gaps."
        if record.setup and "gaps" in record.setup.skipped:
            return "unknown", "Gaps were not looked for."
        return "unknown", "There was no changed code to try mistakes on."
    if not tried:
        return "unknown", "Could not look for gaps: no deliberate mistake got a result."
    caught = f"caught {noticed:,} of {count(tried, 'deliberate mistake')}"
    if statuses["not_run"]:
        return "unknown", f"Partly checked: the tests {caught}; {statuses['not_run']:,} not run."
    if noticed < tried:
        return "unknown", f"The tests {caught}; none of the rest was shown to matter."
    return "good", f"Well tested: the tests {caught}."


def tally(record: Record) -> str:
    """Such as "14 mutants: 12 caught, 2 missed"."""
    statuses = Counter(mutant.status for mutant in record.mutants)
    parts = [
        f"{statuses[status]:,} {word}" for status, word in STATUSES.items() if statuses[status]
    ]
    return f"{count(len(record.mutants), 'mutant')}: {', '.join(parts)}" if parts else "no mutants"


def no_test(suite: SuiteInfo) -> str:
    """The subject of "... notices". Only the whole suite earns "no test"."""
    if suite.scope == "whole":
        return "no passing test" if suite.failing else "no test"
    return "no test in the scope" if suite.tests == 1 else f"none of these {suite.tests:,} tests"


def pins_caption(test: OfferedTest) -> str:
    if test.pins == "existing":
        return "It passes before the change too, so it keeps behaviour that was already there."
    return "This is what the change does now: is it what you meant?"


def triage_caption(triage: Triage) -> str:
    if triage.verdict == "split":
        votes = Counter(vote.label.replace("_", " ") for vote in triage.votes)
        return "split: " + ", ".join(f"{number} {label}" for label, number in votes.items())
    concern = f" in {triage.concern}" if triage.concern else ""
    return f"{triage.verdict.replace('_', ' ')}{concern}, 3 of 3"
