"""A review in progress: what it was asked, what it works with, and what it has found so far."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from fencewalk.cache import Cache
from fencewalk.change.change import Change
from fencewalk.languages.variants import Function
from fencewalk.models import Models
from fencewalk.record import Record
from fencewalk.review.bench import Bench, Run
from fencewalk.review.mutant import Gap, Mutant
from fencewalk.review.options import Options, Settings
from fencewalk.review.suite import Suite
from fencewalk.sandbox.interface import Edits


@dataclass
class Review:
    """Each lens starts from this, and hands its parts to the functions that need them."""

    options: Options
    settings: Settings
    change: Change
    suites: Sequence[Suite]
    bench: Bench
    record: Record
    # The text of --issue.
    issue: str
    # None with no key, and with --offline.
    models: Models | None
    # The edits that turn the head into --reference. They may grade a test, never guide one.
    reference: Edits | None
    cache: Cache
    # Each suite's traced run, which goes beside its baseline.
    traces: dict[Suite, Run] = field(default_factory=dict)
    functions: dict[Suite, list[Function]] = field(default_factory=dict)
    mutants: list[Mutant] = field(default_factory=list)
    # None until the mutants are grouped.
    gaps: list[Gap] | None = None
