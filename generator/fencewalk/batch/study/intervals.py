"""A count, with how sure it is."""

import math
import random
import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

Interval = tuple[float, float]
_Z = statistics.NormalDist().inv_cdf(0.975)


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
