"""The answer of a review and its exit status, which many readers take with nothing else."""

from collections import Counter
from dataclasses import dataclass
from typing import Literal

from fencewalk.record import Record
from fencewalk.record.base import function_of
from fencewalk.record.gaps import Finding
from fencewalk.record.inputs import UNPARSED
from fencewalk.render.wording import KINDS, UNDONE, Tone
from fencewalk.text import count

FailOn = Literal["never", "claim", "finding"]

TRIPPED = 1
COULD_NOT_REVIEW = 3
UNANSWERED = 5
INTERRUPTED = 130
# The gate wants this many runs of a claim's test on each side.
_CLAIM_RUNS = 3


@dataclass(frozen=True)
class Answer:
    """A review's result in a line. It holds our own words and numbers, and no stranger's text."""

    tone: Tone
    text: str


class Facts:
    """What a record shows and what it leaves open. The answer and the exit status both read it."""

    def __init__(self, record: Record) -> None:
        self.record = record
        self.verdict = record.claim.verdict if record.claim else None
        self.is_cut_short = record.status in ("out_of_budget", "interrupted")
        self.skipped = record.setup.skipped if record.setup else []
        self.topics = {note.topic for note in record.not_checked}
        tests = record.red.tests if record.red else []
        self.causes = Counter(test.cause for test in tests if not test.skipped)
        self.statuses = Counter(mutant.status for mutant in record.mutants)
        self.counted = [finding for finding in record.findings if not finding.harmless]
        self.self_dismissed = [
            f for f in record.findings if f.dismissal and f.dismissal.with_change
        ]
        self.caught = self.statuses["caught"] + self.statuses["timeout"]
        self.tried = len(record.mutants) - self.statuses["invalid"] - self.statuses["not_run"]

    def of_kind(self, *kinds: str) -> list[Finding]:
        return [finding for finding in self.counted if finding.kind in kinds]

    @property
    def is_red(self) -> bool:
        return bool(_red_clauses(self))

    @property
    def is_red_open(self) -> bool:
        """The review could not tell whether the change breaks a test."""
        if red := self.record.red:
            return not red.settled or bool(self.causes["unsettled"])
        # In a record without `red`, the existing tests were checked with the claim.
        return self.is_cut_short and not self.record.claim

    @property
    def is_claim_open(self) -> bool:
        """The review ended before it had checked the claim."""
        claim = self.record.claim
        if not self.is_cut_short or "claim" in self.skipped:
            return False
        if not claim:
            return True
        lacks_runs = any(min(len(one.before), len(one.after)) < _CLAIM_RUNS for one in claim.tests)
        results = {run.result for run in self.record.runs_with(claim.runs)}
        is_unfinished = lacks_runs or bool(results & {"unfinished", "timeout"})
        return claim.verdict == "unproven" and is_unfinished

    @property
    def are_findings_open(self) -> bool:
        """More time, or reading every changed file, might have brought a headline."""
        if any(note.text.startswith(UNPARSED) for note in self.record.not_checked):
            return True
        return self.is_cut_short or bool(self.statuses["not_run"] + self.statuses["missed_so_far"])

    @property
    def failing_tests(self) -> int:
        """How many tests fail on the change, whatever the cause."""
        by_suite = {test for suite in self.record.suites for test in suite.failing + suite.flaky}
        return max(len(by_suite), self.causes.total())

    @property
    def idle_tests(self) -> str:
        """Says so if the tests that the change adds all pass on the base too."""
        claim = self.record.claim
        added = [test for test in claim.existing_tests if test.state == "added"] if claim else []
        if not claim or not added or claim.idle_tests != added:
            return ""
        is_one = len({function_of(test.id) for test in added}) == 1
        return "its new test passes without it" if is_one else "its new tests pass without it"


def exit_status(facts: Facts, fail_on: FailOn) -> int:
    record = facts.record
    if record.status == "interrupted":
        return INTERRUPTED
    if record.status == "failed":
        return COULD_NOT_REVIEW
    if fail_on == "never":
        return 0
    on_finding = fail_on == "finding"
    has_headline = any(finding.headline for finding in facts.counted)
    if facts.is_red or facts.verdict == "refuted" or (on_finding and has_headline):
        return TRIPPED
    is_open = facts.is_red_open or facts.is_claim_open or (on_finding and facts.are_findings_open)
    return UNANSWERED if is_open else 0


def answer(facts: Facts) -> Answer:
    if facts.record.status == "failed":
        return Answer("unknown", "This change could not be reviewed.")
    tone, text = _result(facts)
    if facts.record.status == "interrupted":
        text = f"The review was interrupted. {text}"
    return Answer(tone, text)


def _result(facts: Facts) -> tuple[Tone, str]:
    wrong = _red_clauses(facts) + ["does not do what it claims"] * (facts.verdict == "refuted")
    if wrong:
        return "bad", f"This change {_joined(wrong)}."
    limits = _limits(facts)
    is_partial = bool(limits) or facts.is_cut_short or facts.is_red_open
    tone, text = _found(facts) if facts.counted else _nothing_found(facts, is_partial)
    text = f"{'; '.join([text, *limits])}{_scope(facts)}."
    if facts.is_red_open:
        opening = "Could not tell whether this change breaks a test. "
    elif facts.is_claim_open:
        opening = "The review ended before it could check the claim. "
    elif facts.verdict == "proven":
        opening = "This change does what it claims. "
        if not (facts.record.mutants or facts.counted or is_partial):
            tone = "good"
    elif facts.verdict == "unproven" and not facts.counted:
        opening, tone = "The claim is unproven. ", "unknown"
    else:
        opening = ""
    return tone, f"{opening}{text[0].upper()}{text[1:]}"


def _red_clauses(facts: Facts) -> list[str]:
    """Each completes "This change …". Without `red`, a record does not say how many tests."""
    broken, hanging, new = facts.causes["broken"], facts.causes["hangs"], facts.causes["new"]
    kinds = {finding.kind for finding in facts.record.findings}
    clauses = []
    if broken or (not hanging and (facts.verdict == "regression" or "regression" in kinds)):
        clauses.append(f"breaks {_tests(broken)} that passed before")
    if hanging:
        clauses.append(f"makes {_tests(hanging)} hang")
    if new or "failing" in kinds:
        clauses.append(f"adds or rewrites {_tests(new)} that {'fail' if new > 1 else 'fails'}")
    return clauses


def _found(facts: Facts) -> tuple[Tone, str]:
    clauses = []
    if suspects := facts.of_kind("difference"):
        calls, is_one = count(len(suspects), "call"), len(suspects) == 1
        behave = "may behave" if not _is_sure(suspects) else "behaves" if is_one else "behave"
        clauses.append(f"{calls} {behave} differently now, perhaps by mistake")
    if probes := facts.of_kind("probe"):
        gets = "gets" if _is_sure(probes) else "may get"
        clauses.append(f"this change {gets} {count(len(probes), 'case')} wrong")
    if gaps := [one for one in facts.counted if KINDS[one.kind].is_gap]:
        leave = "leave" if _is_sure(gaps) else "may leave"
        clauses.append(f"the tests {leave} {count(len(gaps), 'gap')} in the changed code")
    text = ", and ".join(clauses)
    # Hunks are undone one at a time, so this says nothing of the change as a whole.
    if undone := [one for one in facts.of_kind("undone") if one.headline and not _is_quiet(one)]:
        at_least = "at least " * (len(facts.of_kind("undone")) > len(undone))
        text += f": in {at_least}{count(len(undone), 'place')}, {UNDONE}"
        text += f", and {facts.idle_tests}" if facts.idle_tests else ""
    return "warning", text


def _is_quiet(finding: Finding) -> bool:
    """No input of the search told the two versions apart, so it may well be a rewrite."""
    return bool(finding.diagnosis and finding.diagnosis.kind.startswith("never_"))


def _is_sure(findings: list[Finding]) -> bool:
    return any(finding.headline for finding in findings)


def _nothing_found(facts: Facts, is_partial: bool) -> tuple[Tone, str]:
    if not facts.tried:
        if "gaps" in facts.skipped:
            return "unknown", "gaps were not looked for"
        if facts.record.mutants or facts.is_cut_short or "unmeasured" in facts.topics:
            return "unknown", "could not look for gaps"
        return "unknown", "there was no changed code to try mistakes on"
    score = f"the tests caught {facts.caught:,} of {count(facts.tried, 'deliberate mistake')}"
    if is_partial:
        return "unknown", f"partly checked: {score}"
    findings = facts.record.findings
    if facts.caught == facts.tried and not findings:
        return "good", f"well tested: {score}"
    excused = {mutant for finding in findings for mutant in finding.mutants}
    through = {one.id for one in facts.record.mutants if one.status in ("missed", "unreached")}
    if through <= excused:
        excuses = {"dismissed" if finding.dismissal else "harmless" for finding in findings}
        excuse = " or ".join(sorted(excuses, reverse=True)) or "harmless"
        opening = "no gap is left open" if "dismissed" in excuses else "no gap that matters"
        return "good", f"{opening}: {score}, and what was found is {excuse}"
    return "unknown", f"{score}, and missed the rest"


def _limits(facts: Facts) -> list[str]:
    """What could hide a gap, or make one up."""
    not_run, so_far = facts.statuses["not_run"], facts.statuses["missed_so_far"]
    clauses = {
        f"{count(so_far, 'mistake')} missed so far": so_far,
        f"{count(not_run, 'mistake')} not run": not_run,
        "some changed code was not measured": "unmeasured" in facts.topics,
        f"{count(facts.failing_tests, 'test fails', 'tests fail')} here": facts.failing_tests,
        "time ran out": facts.record.status == "out_of_budget",
    }
    return [clause for clause, holds in clauses.items() if holds]


def _scope(facts: Facts) -> str:
    scopes = {suite.scope for suite in facts.record.suites}
    narrowed = []
    if scopes == {"nearest"}:
        narrowed.append("only the tests nearest the change were run")
    elif scopes == {"given"}:
        narrowed.append("only the tests that were named were run")
    elif scopes - {"whole"} or "scope" in facts.topics:
        narrowed.append("only some of the tests were run")
    if "ignored" in facts.topics:
        narrowed.append("some changed code is set to be ignored")
    if own := facts.self_dismissed:
        narrowed.append(f"this change dismisses {count(len(own), 'finding')} itself")
    return f" ({', and '.join(narrowed)})" if narrowed else ""


def _tests(number: int) -> str:
    return count(number, "test") if number > 1 else "a test"


def _joined(clauses: list[str]) -> str:
    *others, last = clauses
    return f"{', '.join(others)}, and {last}" if others else last
