"""The words for what behaves differently now, and for how hard the review looked."""

import re
from collections import Counter
from dataclasses import dataclass

from fencewalk.record import Record
from fencewalk.record.base import function_of
from fencewalk.record.claim import ExistingTest
from fencewalk.record.differences import Difference, Judgement, Sort
from fencewalk.text import count

HEADING = "What behaves differently now"
QUESTION = "Was this meant?"
REWRITTEN = "The change rewrote these tests to expect something else, so callers will see it too."
SORTS: dict[Sort, str] = {"suspect": "Suspect", "listed": "Unexplained", "intended": "Intended"}
_NAMED_FUNCTIONS = 5
_OLD_FAILURE = re.compile(r"Its base version fails on the change: (.*)", re.DOTALL)
_ABOUT_A_PRIVATE_NAME = re.compile(r"(no attribute |cannot import name |Differing items: \{)'_")


@dataclass(frozen=True)
class Rewritten:
    """A test whose earlier version fails on the change. Its cases count as one."""

    test: str
    failure: str


@dataclass(frozen=True)
class Differences:
    rows: list[Difference]
    """Worst first, without those that are findings."""
    rewritten: list[Rewritten]
    effort: str
    """How much was compared. Empty if the record does not say."""

    def __bool__(self) -> bool:
        return bool(self.rows or self.rewritten)


def differences_of(record: Record) -> Differences:
    found = {_key(finding.difference) for finding in record.findings if finding.difference}
    rows = [row for row in record.differences if _key(row) not in found]
    rows.sort(key=lambda row: (list(SORTS).index(row.sort), not row.now_crashes))
    rewritten: dict[str, Rewritten] = {}
    for test in record.claim.existing_tests if record.claim else []:
        if failure := _old_failure(test):
            rewritten.setdefault(function_of(test.id), Rewritten(function_of(test.id), failure))
    has_any = bool(found or rows or rewritten)
    return Differences(rows, list(rewritten.values()), _effort(record, has_any=has_any))


def judgement_caption(judgement: Judgement) -> str:
    if judgement.verdict == "split":
        votes = Counter(vote.label for vote in judgement.votes)
        return "split: " + ", ".join(f"{number} {label}" for label, number in votes.items())
    return f"{judgement.verdict}, 3 of 3"


def opinion_on(difference: Difference) -> str:
    if not (judgement := difference.judgement):
        return ""
    return f"Judged by {judgement.model} ({judgement_caption(judgement)}): {judgement.explanation}"


def _key(difference: Difference) -> tuple[str, str, str]:
    return difference.call, difference.before, difference.after


def _old_failure(test: ExistingTest) -> str:
    """A test that no longer loads, or that trips over a private name, says nothing of callers."""
    match = _OLD_FAILURE.fullmatch(test.message)
    is_visible = test.earlier != "error" and not _ABOUT_A_PRIVATE_NAME.search(test.message)
    return match[1] if match and test.state == "rewritten" and is_visible else ""


def _effort(record: Record, *, has_any: bool) -> str:
    if not (compared := record.compared):
        return ""
    if not compared.inputs:
        if not compared.left_out:
            return compared.reason or "No changed function was there to compare with the base."
        return f"Could not compare behaviour with the base. {compared.reason}".strip()
    some, total = len(compared.functions), len(compared.functions) + len(compared.left_out)
    functions = f"{some:,} of " * (some < total) + count(total, "changed function")
    tried = f"{count(compared.inputs, 'input')} to {functions}"
    if has_any:
        text = f"Ran {tried}, before and after the change."
    else:
        text = f"No difference from the base was found, in {tried}."
    if names := [f"`{name}`" for name in compared.left_out[:_NAMED_FUNCTIONS]]:
        more = len(compared.left_out) - len(names)
        text += f" Not compared: {', '.join(names)}{f' and {more:,} more' * bool(more)}."
    return f"{text} {compared.reason}".strip()
