"""Counts the figures of a part from its records and labels alone. They quote no code."""

import math
import random
import statistics
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, get_args

from pydantic import BaseModel, Field

from fencewalk.batch.study.plan import Label, Part, Patch, Plan
from fencewalk.models import Question
from fencewalk.models.prompts import render
from fencewalk.models.questions import parse_reply
from fencewalk.record import Record
from fencewalk.record.claim import Verdict
from fencewalk.record.gaps import OfferedTest
from fencewalk.review.search import allowance

Interval = tuple[float, float]
_Z = statistics.NormalDist().inv_cdf(0.975)
ROLE = "read_diff"
MAX_CHARACTERS = 40_000


@dataclass(frozen=True)
class Count:
    count: int
    of: int
    wilson: Interval | None


@dataclass(frozen=True)
class Share(Count):
    # Patches of one task are not independent, as Wilson's interval takes them to be.
    bootstrap: Interval | None
    by_task: dict[str, Count]


def share(trials: Iterable[tuple[str, bool]], *, seed: int, resamples: int) -> Share:
    """Each trial is a task's id and whether it counts. The intervals are at 95%."""
    tasks: dict[str, list[bool]] = {}
    for task, counts in sorted(trials):
        tasks.setdefault(task, []).append(counts)
    by_task = {task: _count(sum(own), len(own)) for task, own in tasks.items()}
    parts = list(by_task.values())
    hits, total = sum(one.count for one in parts), sum(one.of for one in parts)
    return Share(hits, total, wilson(hits, total), _bootstrap(parts, seed, resamples), by_task)


def wilson(hits: int, total: int) -> Interval | None:
    if not total:
        return None
    centre = hits + _Z**2 / 2
    reach = _Z * math.sqrt(hits * (total - hits) / total + _Z**2 / 4)
    return _rounded((centre - reach) / (total + _Z**2), (centre + reach) / (total + _Z**2))


def _count(hits: int, total: int) -> Count:
    return Count(hits, total, wilson(hits, total))


def _bootstrap(tasks: Sequence[Count], seed: int, resamples: int) -> Interval | None:
    """None where the tasks all agree: an interval of no width would claim certainty."""
    if len({one.count / one.of for one in tasks}) < 2:
        return None
    chance = random.Random(seed)
    samples = (chance.choices(tasks, k=len(tasks)) for _ in range(resamples))
    shares = [sum(one.count for one in drawn) / sum(one.of for one in drawn) for drawn in samples]
    cuts = statistics.quantiles(shares, n=40, method="inclusive")
    return _rounded(cuts[0], cuts[-1])


def _rounded(low: float, high: float) -> Interval:
    return round(max(0.0, low), 4), round(min(1.0, high), 4)


@dataclass(frozen=True)
class Reviewed:
    task: str
    patch: Patch
    record: Record

    @property
    def top_test(self) -> OfferedTest | None:
        gaps = (one for one in self.record.findings if one.mutant)
        return next((finding.test for finding in gaps if finding.test), None)

    @property
    def pins(self) -> str | None:
        return self.top_test.pins if self.top_test else None

    @property
    def holds(self) -> bool:
        return bool(self.top_test and self.top_test.result_on("reference") == "passed")

    @property
    def search_seconds(self) -> float:
        """The witness step, with its gate. Grading on the correct fix is no part of it."""
        runs = [run for run in self.record.runs if run.purpose in ("witness", "gate")]
        runs = [run for run in runs if run.tree != "reference"]
        return round(max(run.end for run in runs) - runs[0].start, 1) if runs else 0

    @property
    def search_in_time(self) -> bool:
        if self.record.status == "failed":
            return False
        return self.search_seconds <= allowance(self.record.suites)

    @property
    def verdict(self) -> str:
        return self.record.claim.verdict if self.record.claim else "not_reviewed"

    @property
    def first_verdict(self) -> str:
        """A test that needed another attempt decides nothing."""
        tests = self.record.claim.tests if self.record.claim else []
        was_retried = any(test.attempts > 1 for test in tests)
        return "unproven" if was_retried and self.verdict in ("proven", "refuted") else self.verdict

    @property
    def tokens(self) -> int | None:
        """None if a server did not say. The diff reader is no part of the review."""
        calls = [call for call in self.record.model_calls if call.role != ROLE and call.reply]
        numbers = [number for call in calls for number in (call.input_tokens, call.output_tokens)]
        return None if None in numbers else sum(filter(None, numbers))


@dataclass(frozen=True)
class Spread:
    reviews: int
    median: float
    mean: float
    most: float


@dataclass(frozen=True)
class Figures:
    kind: str
    model: bool
    targets: list[str]
    statuses: dict[str, int]
    # For each group of patches, each measure.
    shares: dict[str, dict[str, Share]]
    seconds: Spread | None
    tokens: Spread | None
    # How many calls each model answered.
    models: dict[str, int]
    # Tasks whose patches did not all meet the same model-written test.
    unfrozen_tasks: list[str]
    reviews: list[dict[str, Any]]


Measure = Callable[[Reviewed], bool]
Measures = dict[str, tuple[Sequence[Reviewed], Measure]]


def figures_of(plan: Plan, part: Part, reviewed: Sequence[Reviewed]) -> Figures:
    """A failed review stays in every share's denominator."""
    if part.kind == "gaps":
        groups = {
            "all": _gap_measures(reviewed),
            "unlike_gold": _gap_measures([r for r in reviewed if not r.patch.same_code_as_gold]),
            "same_code_as_gold": _gap_measures([r for r in reviewed if r.patch.same_code_as_gold]),
        }
        if not part.model:  # A model's tests go through the same gate, in time of their own.
            groups["all"]["search_in_time"] = (reviewed, lambda one: one.search_in_time)
    else:
        groups = {
            label: _claim_measures([one for one in reviewed if one.patch.label == label], part)
            for label in get_args(Label)
        }
    ran = [one for one in reviewed if one.record.status != "failed"]
    calls = [call for one in ran for call in one.record.model_calls if not call.error]
    return Figures(
        kind=part.kind,
        model=part.model,
        targets=part.targets,
        statuses=dict(Counter(one.record.status for one in reviewed)),
        shares={group: _shares(plan, measures) for group, measures in groups.items()},
        seconds=_spread([one.record.duration for one in ran]),
        tokens=_spread([one.tokens for one in ran if one.tokens is not None]),
        models=dict(Counter(call.model for call in calls)),
        unfrozen_tasks=_unfrozen(ran),
        reviews=[_row(part, one) for one in reviewed],
    )


def _gap_measures(group: Sequence[Reviewed]) -> Measures:
    measures: Measures = {
        "verified_test": (group, lambda one: one.pins is not None),
        "top_test_holds": ([one for one in group if one.pins], lambda one: one.holds),
    }
    for pins in ("existing", "new"):
        own = [one for one in group if one.pins == pins]
        measures[f"{pins}_test"] = (group, _has("pins", pins))
        measures[f"{pins}_test_holds"] = (own, lambda one: one.holds)
    return measures


def _claim_measures(group: Sequence[Reviewed], part: Part) -> Measures:
    verdicts = (*get_args(Verdict), "not_reviewed")
    measures: Measures = {verdict: (group, _has("verdict", verdict)) for verdict in verdicts}
    if part.model:
        measures |= {
            "first_attempt_proven": (group, _has("first_verdict", "proven")),
            "first_attempt_refuted": (group, _has("first_verdict", "refuted")),
            "reader_says_fixed": (group, lambda one: reading_in(one.record) == "fixed"),
            "reader_gave_no_answer": (group, lambda one: reading_in(one.record) == "no_answer"),
        }
    return measures


def _has(name: str, value: str) -> Measure:
    return lambda one: bool(getattr(one, name) == value)


def _shares(plan: Plan, measures: Measures) -> dict[str, Share]:
    return {
        name: share(
            [(one.task, counts(one)) for one in among], seed=plan.seed, resamples=plan.resamples
        )
        for name, (among, counts) in measures.items()
    }


def _spread(values: Sequence[float]) -> Spread | None:
    if not values:
        return None
    median, mean = statistics.median(values), statistics.fmean(values)
    return Spread(len(values), round(median, 1), round(mean, 1), round(max(values), 1))


def _unfrozen(reviewed: Sequence[Reviewed]) -> list[str]:
    tests = {
        (one.task, tuple(test.source for test in one.record.claim.tests if test.model))
        for one in reviewed
        if one.record.claim
    }
    return sorted(task for task, number in Counter(task for task, _ in tests).items() if number > 1)


def _row(part: Part, one: Reviewed) -> dict[str, Any]:
    record = one.record
    row: dict[str, Any] = {
        "task": one.task,
        "patch": one.patch.name,
        "label": one.patch.label,
        "same_code_as_gold": one.patch.same_code_as_gold,
        "status": record.status,
        "seconds": record.duration,
        "tokens": one.tokens,
    }
    if part.kind == "gaps":
        row |= {"top_test": one.pins, "holds": one.holds if one.pins else None}
        return row if part.model else row | {"search_seconds": one.search_seconds}
    row |= {"verdict": one.verdict, "basis": record.claim and record.claim.basis}
    if part.model:
        row |= {"first_attempt": one.first_verdict, "reader": reading_in(record)}
    return row


class Reading(BaseModel):
    reason: str = Field(description="One or two sentences.")
    fixed: bool = Field(description="Whether the diff resolves the issue.")


def reader_question(issue: str, diff: str) -> Question[Reading]:
    return Question("read_diff", render(ROLE, issue=_cut(issue), diff=_cut(diff)), Reading)


def reading_in(record: Record) -> str:
    for call in record.model_calls:
        if call.role == ROLE and not call.error:
            return "fixed" if parse_reply(call.reply, Reading).fixed else "not_fixed"
    return "no_answer"


def _cut(text: str) -> str:
    return text if len(text) <= MAX_CHARACTERS else f"{text[:MAX_CHARACTERS]}\n[...]"
