"""One record, indexed and paged for the templates."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

from fencewalk.paths import is_under
from fencewalk.record import Record
from fencewalk.record.gaps import Finding, MutantInfo
from fencewalk.record.inputs import ModelCall, SuiteInfo
from fencewalk.record.runs import RunInfo
from fencewalk.render.view import View
from fencewalk.site.fence import panels, worst_first
from fencewalk.site.replay import Replay, replay


class _Item(Protocol):
    id: str


class Listing:
    """A list of any length. Its first page is part of the review's page; the rest stand alone."""

    def __init__(self, name: str, items: Sequence[_Item], size: int, home: str) -> None:
        self.name = name
        self.total = len(items)
        self.pages = [items[start : start + size] for start in range(0, len(items), size)]
        self._home = home
        self._page_of = {item.id: place // size + 1 for place, item in enumerate(items)}

    def file(self, page: int) -> str:
        return self._home if page == 1 else f"{self.name}-{page}.html"

    def link(self, item_id: str) -> str:
        return f"{self.file(self._page_of.get(item_id, 1))}#{self.name}-{item_id}"


@dataclass(frozen=True)
class ModelUse:
    """The calls that one model answered in one role. A total that misses a call is None."""

    role: str
    model: str
    calls: int
    failed: int
    tokens: int | None
    cost: float | None


class Review(View):
    def __init__(self, record: Record, home: str) -> None:
        super().__init__(record)
        lead = record.story.lead if record.story else ""
        self.leading = sorted(self.leading, key=lambda one: one.id != lead)
        self.home = home
        """The name of the review's page. All its other pages lie beside it."""
        self.panels = panels(self)
        self.models = sorted({call.model for call in record.model_calls if not call.error})
        self._runs = {run.id: run for run in record.runs}
        self.listings = {
            "findings": Listing("findings", self.others, 40, home),
            "mutants": Listing("mutants", worst_first(record.mutants), 100, home),
            "log": Listing("log", record.runs, 100, home),
            "calls": Listing("calls", record.model_calls, 20, home),
        }

    @cached_property
    def replay(self) -> Replay:
        return replay(self.record)

    @property
    def leads_with_claim(self) -> bool:
        """A verdict is the answer; a claim that could not be judged gives way to a finding."""
        claim = self.record.claim
        if not claim or claim.verdict == "no_checkable_claim":
            return False
        return claim.verdict != "unproven" or not self.leading

    @property
    def leads_with_fence(self) -> bool:
        """A sound fence must not stand over the news that the change itself is wrong."""
        kinds = {finding.kind for finding in self.leading}
        return (
            bool(self.panels) and self.answer.tone != "bad" and not {"probe", "difference"} & kinds
        )

    def runs(self, run_ids: list[str]) -> list[RunInfo]:
        return [self._runs[run_id] for run_id in dict.fromkeys(run_ids) if run_id in self._runs]

    def suite(self, mutant: MutantInfo) -> SuiteInfo | None:
        """The tests that the mutant faced."""
        suites = [
            suite
            for suite in self.record.suites
            if suite.language == mutant.language and is_under(mutant.path, suite.root)
        ]
        return max(suites, key=lambda suite: len(suite.root), default=None)

    def model_use(self) -> list[ModelUse]:
        groups: dict[tuple[str, str], list[ModelCall]] = {}
        for call in self.record.model_calls:
            groups.setdefault((call.role, call.model), []).append(call)
        return [_total(role, model, calls) for (role, model), calls in groups.items()]

    def all_model_use(self) -> ModelUse:
        return _total("", "", self.record.model_calls)


def finding_file(finding: Finding) -> str:
    return f"finding-{finding.id}.html"


def _total(role: str, model: str, calls: list[ModelCall]) -> ModelUse:
    # A call that failed outright reports no usage, and must not hide that of the others.
    billed = [call for call in calls if not call.error or call.input_tokens is not None]
    tokens = [number for call in billed for number in (call.input_tokens, call.output_tokens)]
    costs = [call.cost for call in billed]
    return ModelUse(
        role,
        model,
        calls=len(calls),
        failed=sum(bool(call.error) for call in calls),
        tokens=None if not billed or None in tokens else sum(filter(None, tokens)),
        cost=None if not billed or None in costs else sum(filter(None, costs)),
    )
