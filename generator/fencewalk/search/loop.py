"""The search: rounds of varied tests on the change, its mutants and the base.

Its work is counted in processor time, which a busy machine does not inflate.
"""

import itertools
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from fencewalk.languages.interface import Mutation, RunJobs
from fencewalk.languages.variants import Batch, Function, Results, Script, Varier
from fencewalk.record.base import file_of, function_of
from fencewalk.sandbox.interface import Edits
from fencewalk.search.breeder import Breeder
from fencewalk.search.differences import Intent, Shifted, sort_differences
from fencewalk.search.goals import Goal, Target
from fencewalk.search.hints import T
from fencewalk.search.leads import GOOD, Lead, kills
from fencewalk.search.notebook import Entry, Notebook, Variant

# Of the allowance, for each round that tries new inputs. The first runs the tests' own.
SHARES = (0.2, 0.2, 0.18, 0.16, 0.12)
# The rounds after those only shrink, and check what was found.
SHRINKING_SHARES = (0.05, 0.03)
# A round works for at least this many start-ups, so a slow start-up makes for fewer rounds.
START_UPS_PER_ROUND = 3
# Of a round: what the base takes, and what is left to the mutants after the plain runs.
BASE_SHARE = 0.25
PLAIN_SHARE = 0.5
INPUTS_PER_ROUND = 120
MAX_INPUTS = 900
SEED_TESTS = 16
MAX_SEED_FILES = 12
MAX_TARGETS = 8
# A mutant that only a fresh start can load costs a job, so every second round tries just a few.
MAX_RELOADED = 3
RELOADED_SCRIPTS = 300
SHRUNK_SUSPECTS = 4
SHRUNK_ROWS = 4
MAX_CUTS = 14
REPEATED = 8
# A round with less work than this, or than a start-up, is not split between two jobs.
SPLIT_SECONDS = 0.6


@dataclass(frozen=True)
class Request:
    gaps: Sequence[Goal]
    changes: Sequence[Goal]
    # Every changed function, with its text.
    functions: Mapping[Function, str]
    intent: Intent
    # The base's code under the change's tests.
    base: Edits
    # What every job gets, and the words that it puts where secrets were.
    edits: Edits
    forbidden: Sequence[str]
    # A mutation as the edit of its file.
    edits_for: Callable[[Mutation], Edits]
    # Processor seconds.
    allowance: float
    # False once the review's own budget is short.
    may_go_on: Callable[[], bool]


class Search:
    def __init__(self, varier: Varier, request: Request, run: RunJobs) -> None:
        self.notebook = Notebook(varier, request.functions, request.forbidden)
        self.was_cut_short = False
        self.varier, self._request, self._run = varier, request, run
        self._breeder = Breeder(varier, self.notebook, request.functions)
        self._sent: set[tuple[str, str]] = set()
        self._spent = self._start_up = 0.0
        self._rounds, self._is_exploring, self._was_exploring = 0, True, True
        self._shrunk: set[Entry] = set()
        self._aims: dict[Script, Function] = {}
        # Made for an earlier round, which did not get to them.
        self._left_over: list[Variant] = []
        # The scripts that have been sent to the base, and to each reloaded mutant.
        self._compared: dict[Mutation | None, set[Script]] = {None: set()}
        # Worked out once after each round.
        self._leads: dict[Goal, list[Lead]] = {}
        self._differences: list[Shifted] | None = None

    def run(self) -> None:
        allowance = self._request.allowance
        for number, share in enumerate(SHARES):
            kept_back = sum(SHRINKING_SHARES) * allowance + 3 * self._start_up
            seconds = max(share * allowance, 2 * START_UPS_PER_ROUND * self._start_up)
            seconds = min(seconds, allowance - self._spent - kept_back) - 2 * self._start_up
            if number and seconds < self._start_up:
                break
            again = self._to_refine()
            fresh = self._children(seconds) if number else self._seeds()
            self._round([*again, *fresh], seconds, self._to_repeat() if number == 1 else [])
        self._is_exploring = False
        for share, rows in zip(SHRINKING_SHARES, (SHRUNK_ROWS, 0), strict=True):
            self._round(self._to_refine(rows), share * allowance, self._to_repeat())

    def leads(self, goal: Goal) -> list[Lead]:
        if goal not in self._leads:
            entries = [entry for entry in self.notebook.entries.values() if entry.on_mutants]
            self._leads[goal] = kills(self.notebook, goal, entries)
        return self._leads[goal]

    def safe_leads(self, goal: Goal) -> list[Lead]:
        """Without those that may pin a suspect behaviour."""
        suspects = [one for one in self.differences() if one.sort == "suspect"]
        entries = {lead.entry for one in suspects for lead in one.leads}
        ways = {entry.on_change.branches for entry in entries}
        return [
            lead
            for lead in self.leads(goal)
            if lead.entry not in entries
            if lead.entry.on_change.branches not in ways or self.notebook.is_as_before(lead.entry)
        ]

    def differences(self) -> list[Shifted]:
        if self._differences is None:
            self._differences = sort_differences(self.notebook, self.varier, self._request.intent)
        return self._differences

    def _seeds(self) -> list[Variant]:
        """Each goal's tests in turn, as they are."""
        goals = [*self._request.gaps, *self._request.changes]
        files: dict[str, None] = {}
        rows = []
        for test in dict.fromkeys(_in_turn(goal.tests[:SEED_TESTS] for goal in goals)):
            if len(files) < MAX_SEED_FILES or file_of(test) in files:
                scripts = self.varier.scripts(test)
                rows.append([Variant(script, script) for script in scripts])
                files |= dict.fromkeys([file_of(test)] if scripts else [])
        for file in files:
            self._breeder.vocabulary.add(self.varier.values(file))
        return list(_in_turn(rows))[:MAX_INPUTS]

    def _children(self, seconds: float) -> list[Variant]:
        """Each goal that is still open gets its share of the round."""
        goals = [goal for goal in self._request.gaps if not self._is_met(goal)]
        goals += self._request.changes
        seconds *= (1 - BASE_SHARE) * PLAIN_SHARE
        total = sum(goal.weight for goal in goals)
        rows = [self._left_over[: MAX_INPUTS // 4]]
        seconds -= min(seconds / 2, sum(self.notebook.seconds(one.script) for one in rows[0]))
        for goal in goals:
            share, row = goal.weight / total, list[Variant]()
            left, most = share * seconds, min(INPUTS_PER_ROUND, max(10, share * MAX_INPUTS))
            for child, function in self._breeder.children(goal):
                row += (unsent := self._unsent([child]))
                self._aims.setdefault(child.script, function)
                left -= self.notebook.seconds(child.script) * len(unsent)
                if left <= 0 or len(row) >= most:
                    break
            rows.append(row)
        return [*rows[0], *_in_turn(rows[1:])]

    def _is_met(self, goal: Goal) -> bool:
        return any(lead.score < GOOD for lead in self.leads(goal)[:1])

    def _best_leads(self, rows: int = 0) -> list[Lead]:
        """Those of the suspects, of the gaps, and of so many other differences."""
        suspects = [one for one in self.differences() if one.sort == "suspect"][:SHRUNK_SUSPECTS]
        others = [one for one in self.differences() if one.sort != "suspect"][:rows]
        gaps = [lead for goal in self._request.gaps for lead in self.leads(goal)[:1]]
        return [*(one.leads[0] for one in suspects), *gaps, *(one.leads[0] for one in others)]

    def _to_refine(self, rows: int = 0) -> list[Variant]:
        """The best scripts so far, shortened."""
        entries = [lead.entry for lead in self._best_leads(rows) if lead.entry not in self._shrunk]
        self._shrunk |= set(entries)
        shorter = [self._unsent(self._breeder.shrunk(one.variant))[:MAX_CUTS] for one in entries]
        return list(_in_turn(shorter))

    def _to_repeat(self) -> list[Script]:
        """Run again with other luck, these show which looks are steady."""
        leads = [lead for goal in self._request.gaps for lead in self.leads(goal)[:REPEATED]]
        leads += [lead for one in self.differences() for lead in one.leads[:REPEATED]]
        unsure = [one for one in leads if not self.notebook.is_steady(one.entry, one.contrast)]
        return list(dict.fromkeys(lead.entry.script for lead in unsure))

    def _unsent(self, variants: Iterable[Variant]) -> list[Variant]:
        found = []
        for variant in variants:
            key = variant.script.test, variant.script.code
            if key not in self._sent and variant.script not in self.notebook.entries:
                self._sent.add(key)
                found.append(variant)
        return found

    def _round(self, variants: Sequence[Variant], seconds: float, again: Sequence[Script]) -> None:
        if not self._request.may_go_on():
            self.was_cut_short = True
            return
        by_script = {variant.script: variant for variant in variants}
        own = self._own_batches(list(by_script), seconds * (1 - BASE_SHARE))
        if again:
            own.append(Batch(again, seconds / 4, self._request.edits, number=1))
            by_script |= {script: self.notebook.entries[script].variant for script in again}
        others = [*self._base_batches(seconds * BASE_SHARE), *self._reloaded(seconds)]
        self._rounds += 1
        batches = [*own, *(batch for _, batch in others)]
        ran = self._run([self.varier.job(batch) for batch in batches]) if batches else []
        results = [self.varier.read(*pair) for pair in zip(ran, batches, strict=True)]
        for one in results[: len(own)]:
            self._enter(one, by_script)
        for (mutation, batch), one in zip(others, results[len(own) :], strict=True):
            self._enter_other(mutation, batch, one)
        done = {script for one in results[: len(own)] for script in (*one.plain, *one.respelled)}
        last = max((place for place, one in enumerate(variants) if one.script in done), default=0)
        self._left_over = [
            one
            for one in variants[last // 2 :]
            if one.script not in done and one not in self._left_over
        ]
        self._leads, self._differences = {}, None
        self._spent += sum(one.seconds for one in results)
        self._start_up = min(
            (one.start_up for one in results if one.start_up), default=self._start_up
        )

    def _own_batches(self, scripts: Sequence[Script], seconds: float) -> list[Batch]:
        """Two at most, whatever the machine; a test's scripts stay together."""
        is_split = sum(map(self.notebook.seconds, scripts)) > max(SPLIT_SECONDS, self._start_up)
        tests = sorted({function_of(script.test) for script in scripts})
        shares: list[list[Script]] = [[], []]
        for script in scripts:
            shares[is_split and tests.index(function_of(script.test)) % 2].append(script)
        if is_split and min(map(len, shares)) < len(scripts) / 3:
            shares = [list(scripts[::2]), list(scripts[1::2])]
        shares = [share for share in shares if share]
        targets = _in_turn(self._wanted(goal) for goal in self._request.gaps)
        mutations = [one.mutation for one in targets if self._can_switch(one)]
        edits, functions = self._request.edits, list(self._request.functions)
        return [
            Batch(share, seconds / len(shares), edits, functions, mutations, self._aims)
            for share in shares
        ]

    def _can_switch(self, target: Target) -> bool:
        return not target.is_load_time and self.varier.can_switch(target.mutation)

    def _wanted(self, goal: Goal) -> Sequence[Target]:
        """Once a gap has a good test, only that test's mutant is tried further."""
        best = [lead.target for lead in self.leads(goal)[:1] if lead.score < GOOD and lead.target]
        return best or goal.targets[:MAX_TARGETS]

    def _base_batches(self, seconds: float) -> list[tuple[None, Batch]]:
        """The scripts that reach changed code, and that have not been there."""
        if not self._request.changes:
            return []
        entries = [entry for entry in self.notebook.entries.values() if entry.on_change.lines]
        best = {lead.entry for lead in self._best_leads()}
        entries.sort(key=lambda entry: (entry not in best, _most_telling(entry)))
        waiting = [entry.script for entry in entries if entry.script not in self._compared[None]]
        if not self._was_exploring:  # Only shortened scripts are new.
            waiting = [one for one in waiting if self.notebook.entries[one].variant.parent is None]
        self._was_exploring = self._is_exploring
        edits = {**self._request.base, **self._request.edits}
        return [(None, Batch(waiting[:MAX_INPUTS], seconds, edits))] if waiting else []

    def _reloaded(self, seconds: float) -> list[tuple[Mutation, Batch]]:
        """For the mutants of constants and defaults: the least tried first."""
        waiting = []
        for goal in self._request.gaps:
            targets = [one for one in self._wanted(goal) if not self._can_switch(one)]
            entries = [entry for entry in self.notebook.entries.values() if goal.enters(entry)]
            entries = [entry for entry in entries if self.notebook.is_sound(entry)]
            entries.sort(key=_most_telling)
            if self._is_met(goal):  # Only its shorter forms are left to try.
                best = self.leads(goal)[0].entry.variant
                entries = [
                    one
                    for one in entries
                    if one.variant.origin == best.origin and one.variant.bulk < best.bulk
                ]
            elif not (self._is_exploring and self._rounds % 2 == 0):
                continue
            for rank, target in enumerate(targets[:3]):
                done = self._compared.setdefault(target.mutation, set())
                scripts = [entry.script for entry in entries if entry.script not in done]
                if scripts:
                    waiting.append(
                        (len(done) / 100 + rank, target.mutation, scripts[:RELOADED_SCRIPTS])
                    )
        return [
            (mutation, Batch(scripts, seconds / 6, edits))
            for _, mutation, scripts in sorted(waiting, key=lambda one: one[0])[:MAX_RELOADED]
            for edits in [{**self._request.edits, **self._request.edits_for(mutation)}]
        ]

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
            entries[script] = self.notebook.add(variant, seen)
            if variant.is_own:
                named = [
                    (knob.name, knob.value)
                    for knob in self.varier.knobs(script)
                    if knob.start < knob.end
                ]
                self._breeder.vocabulary.add(named)
        for (script, mutation), seen in results.mutated.items():
            if script in entries:
                entries[script].on_mutants[mutation] = seen

    def _enter_other(self, mutation: Mutation | None, batch: Batch, results: Results) -> None:
        self._compared[mutation] |= set(results.plain)
        for script, seen in results.plain.items():
            if mutation:
                self.notebook.entries[script].on_mutants[mutation] = seen
            else:
                self.notebook.entries[script].on_base = seen
        # Those before the last that it got to were passed over for good.
        done = [place for place, script in enumerate(batch.scripts) if script in results.plain]
        self._compared[mutation] |= set(batch.scripts[: max(done) // 2 if done else None])


def _most_telling(entry: Entry) -> float:
    """The tests' own inputs and those that crash; then those that take a new way or are natural."""
    variant, thrown = entry.variant, entry.on_change.thrown
    is_crash = bool(thrown and not (thrown.is_misuse or thrown.is_deliberate))
    return variant.cost + 0.3 * min(entry.sameness, 4) - is_crash - 0.5 * variant.is_own


def _in_turn(rows: Iterable[Iterable[T]]) -> Iterator[T]:
    """The first of each, then the second of each."""
    waiting = deque(map(iter, rows))
    while waiting:
        row = waiting.popleft()
        for one in itertools.islice(row, 1):
            yield one
            waiting.append(row)
