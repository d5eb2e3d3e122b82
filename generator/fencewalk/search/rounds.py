"""Runs one round of the search as a few jobs, and enters what they saw in the notebook."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from fencewalk.languages.interface import Mutation, RunJobs
from fencewalk.languages.variants import Batch, Function, Results, Script, Varier
from fencewalk.record.base import function_of
from fencewalk.search.notebook import Entry, Notebook, Variant
from fencewalk.search.request import Request

# Of a round's time: for the base, for the repeats, and for each reloaded mutant.
BASE_SHARE = 0.25
REPEAT_SHARE = 0.25
RELOADED_SHARE = 0.15
# The base waits until it is owed this many start-ups of time.
BASE_START_UPS = 3
# A round with less work than this, or than two start-ups, is not split between two jobs.
SPLIT_SECONDS = 0.6


@dataclass(frozen=True)
class Round:
    seconds: float
    # New scripts for the change, the most promising first, and the mutants to try beside them.
    variants: Sequence[Variant]
    mutations: Sequence[Mutation]
    # Earlier scripts: to run again with other luck, and to run on the base.
    again: Sequence[Entry] = ()
    on_base: Sequence[Entry] = ()
    # Earlier scripts for each mutant that only a fresh start can load.
    reloaded: Mapping[Mutation, Sequence[Entry]] = field(default_factory=dict)


class Rounds:
    def __init__(self, varier: Varier, notebook: Notebook, request: Request, run: RunJobs) -> None:
        self.spent = self.start_up = 0.0
        # The time that the base has yet to get, for the scripts of earlier rounds.
        self.owed = 0.0
        self.is_closing = False
        # The function that each script was made for.
        self.aims: dict[Script, Function] = {}
        # The scripts that each reloaded mutant, or for None the base, has had its chance at.
        self.compared: dict[Mutation | None, set[Script]] = defaultdict(set)
        self._varier, self._notebook, self._request, self._run = varier, notebook, request, run

    def run(self, plan: Round) -> list[Variant]:
        """Returns the variants that it had no time for."""
        variants = {one.script: one for one in (*plan.variants, *(e.variant for e in plan.again))}
        own, others = self._own_batches(plan), self._other_batches(plan)
        batches = [*own, *others.values()]
        ran = self._run([self._varier.job(batch) for batch in batches]) if batches else []
        results = [self._varier.read(*pair) for pair in zip(ran, batches, strict=True)]
        for one in results[: len(own)]:
            self._enter(one, variants)
        for (mutation, batch), one in zip(others.items(), results[len(own) :], strict=True):
            self._enter_other(mutation, batch, one)
        self.spent += sum(one.seconds for one in results)
        is_owed = None not in others and bool(plan.on_base)
        self.owed = self.owed * is_owed + plan.seconds * BASE_SHARE * bool(self._request.changes)
        self.start_up = min(filter(None, (one.start_up for one in results)), default=self.start_up)
        done = {script for one in results[: len(own)] for script in (*one.plain, *one.respelled)}
        passed = _passed([one.script for one in plan.variants], done)
        return [one for one in plan.variants if one.script not in passed]

    def _own_batches(self, plan: Round) -> list[Batch]:
        request = self._request
        shares = self._split([variant.script for variant in plan.variants])
        seconds = plan.seconds * (1 - BASE_SHARE) / max(1, len(shares))
        empty = Batch((), seconds, request.edits, [*request.functions], plan.mutations, self.aims)
        batches = [replace(empty, scripts=one) for one in shares]
        if again := [entry.script for entry in plan.again]:
            batches.append(Batch(again, plan.seconds * REPEAT_SHARE, request.edits, number=1))
        return batches

    def _split(self, scripts: list[Script]) -> list[list[Script]]:
        """In two at most, whatever the machine; by test, if that is even enough."""
        if sum(map(self._notebook.seconds, scripts)) <= max(SPLIT_SECONDS, 2 * self.start_up):
            return [scripts] if scripts else []
        tests = sorted({function_of(script.test) for script in scripts})
        first = set(tests[::2])
        halves = [[s for s in scripts if (function_of(s.test) in first) == side] for side in (1, 0)]
        if min(map(len, halves)) < len(scripts) / 3:
            halves = [scripts[::2], scripts[1::2]]
        return [half for half in halves if half]

    def _other_batches(self, plan: Round) -> dict[Mutation | None, Batch]:
        request, batches = self._request, dict[Mutation | None, Batch]()
        is_due = self.is_closing or self.owed >= BASE_START_UPS * self.start_up
        for mutation, entries in [(None, plan.on_base if is_due else ()), *plan.reloaded.items()]:
            edits = request.edits_for(mutation) if mutation else request.base
            seconds = plan.seconds * RELOADED_SHARE if mutation else self.owed
            if scripts := [entry.script for entry in entries]:
                batches[mutation] = Batch(scripts, seconds, {**edits, **request.edits})
        return batches

    def _enter(self, results: Results, variants: dict[Script, Variant]) -> None:
        for old, new in results.respelled.items():
            origin = new if variants[old].is_own else variants[old].origin
            variants[new] = replace(variants[old], script=new, origin=origin)
        entries = {}
        for script, seen in results.plain.items():
            variant = variants[script]
            if seen.thrown and seen.thrown.code:  # What came after the throw did not run.
                variant = variant.with_code(seen.thrown.code)
                seen = replace(seen, thrown=replace(seen.thrown, code=None))
            entries[script] = self._notebook.add(variant, seen)
        for (script, mutation), seen in results.mutated.items():
            if script in entries:
                entries[script].on_mutants[mutation] = seen

    def _enter_other(self, mutation: Mutation | None, batch: Batch, results: Results) -> None:
        self.compared[mutation] |= _passed(batch.scripts, set(results.plain))
        for script, seen in results.plain.items():
            if mutation:
                self._notebook.entries[script].on_mutants[mutation] = seen
            else:
                self._notebook.entries[script].on_base = seen


def _passed(scripts: Sequence[Script], done: set[Script]) -> set[Script]:
    """Those that ran, and those that a job can't run: it left them out long before it stopped."""
    places = [place for place, script in enumerate(scripts) if script in done]
    is_whole = not places or places[-1] == len(scripts) - 1
    return done | set(scripts if is_whole else scripts[: places[-1] // 2])
