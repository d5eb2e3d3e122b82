"""The search: it plans rounds of varied tests on the change, its mutants and the base.

Its work is counted in processor time, which a busy machine does not inflate.
"""

import itertools
from collections.abc import Collection, Hashable, Iterable, Sequence
from dataclasses import replace

from fencewalk.languages.interface import Mutation, RunJobs
from fencewalk.languages.variants import OLD_CALL, Varier
from fencewalk.record.base import file_of
from fencewalk.search.breeder import Breeder
from fencewalk.search.differences import Shifted, sort_differences
from fencewalk.search.editor import Editor
from fencewalk.search.goals import Goal, Target
from fencewalk.search.leads import GOOD, POOR, Lead, kills, may_pin, most_readable
from fencewalk.search.notebook import Entry, Notebook, Variant
from fencewalk.search.request import Request
from fencewalk.search.rounds import Round, Rounds
from fencewalk.search.sense import Sense
from fencewalk.search.shrinking import shrunk
from fencewalk.search.turns import in_turn

# Of the allowance, for each round that tries new inputs. The first runs the tests' own.
SHARES = (0.2, 0.26, 0.22, 0.18)
# Few gaps are closed later than that, so one more round is only for a change with no test yet.
LAST_SHARE = 0.3
# The two or three rounds after those only shrink, and check what was found.
SHRINKING_SHARE = 0.04
# A round works for at least this many start-ups, so a slow start-up makes for fewer rounds.
START_UPS_PER_ROUND = 6
# Where start-up is very slow, the allowance grows to this many, or nothing would be varied.
FEWEST_START_UPS = 18
# Of a round, for its new scripts on the change. The rest is for the mutants and the base.
PLAIN_SHARE = 0.38
# And of that, for those which the last round did not get to.
LEFT_OVER_SHARE = 0.35
# For a goal of weight 1, and for all.
INPUTS_PER_ROUND = 120
MAX_INPUTS = 900
FEWEST_INPUTS = 4
SEED_TESTS = 16
MAX_SEED_FILES = 12
MAX_TARGETS = 8
# A mutant that only a fresh start can load costs a job, so every second round tries just a few.
MAX_RELOADED = 3
RELOADED_SCRIPTS = 300
SHRUNK_SUSPECTS = 4
SHRUNK_ROWS = 4
FINALISTS = 2
MAX_CUTS = 28
# So many of the best scripts for each gap and difference are run twice.
REPEATED = 8


class Search:
    def __init__(self, varier: Varier, request: Request, run: RunJobs) -> None:
        self.varier = varier
        self.was_cut_short = self.has_failed = False
        self.notebook = Notebook(varier, request.functions, request.forbidden)
        self._request, self._intent = request, request.intent
        self._editor = Editor(varier, self.notebook, request.functions)
        self._breeder = Breeder(self._editor, self.notebook)
        self._rounds = Rounds(varier, self.notebook, request, run)
        self._sent: set[Hashable] = set()
        self._shrunk: set[Entry] = set()
        self._sense = Sense(varier, self.notebook, request.functions)
        # Made for the last round, which did not get to them.
        self._left_over: list[Variant] = []
        # Worked out once after each round.
        self._leads: dict[Goal, list[Lead]] = {}
        self._readable: dict[Goal, list[Lead]] = {}
        self._differences: list[Shifted] | None = None

    def run(self) -> None:
        allowance, rounds = self._request.allowance, self._rounds
        self._run(SHARES[0] * allowance, seeds := self._seeds())
        self.has_failed = bool(seeds) and not (self.notebook.entries or self.was_cut_short)
        self._editor.learn()
        allowance = max(allowance, FEWEST_START_UPS * rounds.start_up)
        for number, share in enumerate([*SHARES[1:], LAST_SHARE], 1):
            gaps = self._request.gaps
            if number == len(SHARES) and (not gaps or any(map(self.leads, gaps))):
                break
            left = allowance * (1 - 2 * SHRINKING_SHARE) - rounds.spent - rounds.owed
            left -= 3 * rounds.start_up
            seconds = min(max(share * allowance, START_UPS_PER_ROUND * rounds.start_up), left)
            seconds -= 2 * rounds.start_up
            if seconds < rounds.start_up:
                break
            variants = [*self._shortened(), *self._children(seconds * PLAIN_SHARE)]
            self._run(seconds, variants, repeats=number == 1, reloads=number == 2)
        seconds = SHRINKING_SHARE * allowance
        rounds.is_closing = True
        self._run(2 * seconds, self._shortened(SHRUNK_ROWS), repeats=True, reloads=True)
        self._run(seconds, self._shortened(), repeats=True, is_last=True)
        if rounds.spent + seconds + 2 * rounds.start_up < allowance:
            self._run(seconds, self._shortened(), repeats=True, is_last=True)

    def leads(self, goal: Goal) -> list[Lead]:
        if goal not in self._leads:
            entries = [entry for entry in self.notebook.entries.values() if entry.on_mutants]
            found = kills(self.notebook, goal, entries)
            self._leads[goal] = [one for one in found if not self._sense.is_senseless(one.entry)]
        return self._leads[goal]

    def safe_leads(self, goal: Goal) -> list[Lead]:
        """Those worth offering, without any that may pin a suspect behaviour."""
        suspects = [one for one in self.differences() if one.sort == "suspect"]
        return [
            lead
            for lead in self.leads(goal)
            if lead.score < POOR
            if self.notebook.is_as_before(lead.entry)
            or not any(may_pin(lead, one.leads, one.function in goal.functions) for one in suspects)
        ]

    def differences(self) -> list[Shifted]:
        if self._differences is None:
            self._differences = sort_differences(self.notebook, self.varier, self._intent)
        return self._differences

    def doubted_tests(self) -> set[str]:
        """If there is a suspect: the tests whose own input differs, and that explain nothing."""
        if all(one.sort != "suspect" for one in self.differences()):
            return set()
        own = [one for one in self.notebook.entries.values() if one.variant.is_own]
        tests = {one.script.test for one in own if self.notebook.differs(one)}
        return tests - set(self._intent.telling)

    def explain_by(self, tests: Collection[str]) -> None:
        """They fail on the base, so what their inputs do now is meant."""
        if tests:
            self._intent = replace(self._intent, telling={*self._intent.telling, *tests})
            self._differences = None

    def _run(
        self,
        seconds: float,
        variants: Sequence[Variant],
        *,
        repeats: bool = False,
        reloads: bool = False,
        is_last: bool = False,
    ) -> None:
        self.was_cut_short |= not self._request.may_go_on()
        if self.was_cut_short:
            return
        targets = in_turn(self._wanted(goal) for goal in self._request.gaps)
        again = self._unsteady() if repeats else []
        # An earlier script may have left something behind on the base too.
        doubted = list(filter(self.notebook.differs, again))
        plan = Round(
            seconds,
            variants,
            mutations=[target.mutation for target in targets if self._can_switch(target)],
            again=again,
            on_base=[*doubted, *self._for_base(only_shortened=is_last)],
            reloaded=self._for_reloading(also_open=reloads),
        )
        waited = {variant.script for variant in self._left_over}
        self._left_over = [one for one in self._rounds.run(plan) if one.script not in waited]
        self._leads, self._readable, self._differences = {}, {}, None

    def _seeds(self) -> list[Variant]:
        """The change's own tests and each goal's, in turn, as they are."""
        goals = [*self._request.gaps, *self._request.changes]
        files: set[str] = set()
        rows = []
        wanted = [self._request.own_tests, *(goal.tests[:SEED_TESTS] for goal in goals)]
        for test in dict.fromkeys(in_turn(wanted)):
            has_room = len(files) < MAX_SEED_FILES or file_of(test) in files
            if scripts := self.varier.scripts(test) if has_room else []:
                rows.append([Variant(script, script) for script in scripts])
                files.add(file_of(test))
        rows.sort(key=lambda row: row[0].script.test in self._request.slow_tests)
        return list(in_turn(rows))[:MAX_INPUTS]

    def _children(self, seconds: float) -> list[Variant]:
        """Each goal that is still open gets its share of the round."""
        goals = [goal for goal in self._request.gaps if not self._is_met(goal)]
        goals += self._request.changes
        total, cost = sum(goal.weight for goal in goals), self.notebook.seconds
        times = itertools.accumulate(cost(one.script) for one in self._left_over)
        waiting = self._left_over[: sum(one <= seconds * LEFT_OVER_SHARE for one in times)]
        waiting = waiting[: MAX_INPUTS // 4]
        seconds -= sum(cost(one.script) for one in waiting)
        rows = []
        for goal in goals:
            share, row = goal.weight / total, list[Variant]()
            left = share * seconds
            most = min(INPUTS_PER_ROUND * max(1, min(2, goal.weight)), max(10, share * MAX_INPUTS))
            for child, function in self._breeder.children(goal):
                self._rounds.aims.setdefault(child.script, function)
                row += (unsent := self._unsent([child]))
                left -= cost(child.script) * len(unsent)
                if (left <= 0 and len(row) >= FEWEST_INPUTS) or len(row) >= most:
                    break
            rows.append(row)
        return [*waiting, *in_turn(rows)]

    def _shortened(self, rows: int = 0) -> list[Variant]:
        """Shorter forms of the best scripts so far."""
        best = dict.fromkeys(lead.entry for lead in self._best_leads(rows))
        entries = [entry for entry in best if entry not in self._shrunk]
        self._shrunk |= set(entries)
        shorter = [self._unsent(shrunk(self.varier, one.variant))[:MAX_CUTS] for one in entries]
        return list(in_turn(shorter))

    def _unsent(self, variants: Iterable[Variant]) -> list[Variant]:
        found = []
        for variant in variants:
            identity = self.varier.identity(variant.script)
            if identity not in self._sent and variant.script not in self.notebook.entries:
                self._sent.add(identity)
                found.append(variant)
        return found

    def _best_leads(self, rows: int = 0) -> list[Lead]:
        """Those of the suspects, of the gaps, and of so many other differences."""
        suspects = [one for one in self.differences() if one.sort == "suspect"][:SHRUNK_SUSPECTS]
        others = [one for one in self.differences() if one.sort != "suspect"][:rows]
        gaps = [lead for goal in self._request.gaps for lead in self._finalists(goal)]
        return [*(one.leads[0] for one in suspects), *gaps, *(one.leads[0] for one in others)]

    def _finalists(self, goal: Goal) -> list[Lead]:
        """The best by score and, once the search is closing, those that a reader would choose."""
        leads = self.leads(goal)
        if self._rounds.is_closing and goal not in self._readable:
            self._readable[goal] = most_readable(self.varier, leads)[:FINALISTS]
        return [*self._readable.get(goal, ()), *leads[:1]]

    def _unsteady(self) -> list[Entry]:
        """Run again with other luck, these show which looks can be trusted."""
        leads = [lead for goal in self._request.gaps for lead in self.leads(goal)[:REPEATED]]
        leads += [lead for one in self.differences() for lead in one.leads[:REPEATED]]
        unsure = [one for one in leads if not self.notebook.is_steady(one.entry, one.contrast)]
        return list(dict.fromkeys(lead.entry for lead in unsure))

    def _is_met(self, goal: Goal) -> bool:
        return any(lead.score < GOOD for lead in self.leads(goal)[:1])

    def _wanted(self, goal: Goal) -> Sequence[Target]:
        """Once a gap has a good test, or any at the end, only its mutant is tried further."""
        if not self._is_met(goal) and not (self._rounds.is_closing and self.leads(goal)):
            return goal.targets[:MAX_TARGETS]
        return list(dict.fromkeys(lead.target for lead in self._finalists(goal) if lead.target))

    def _can_switch(self, target: Target) -> bool:
        return not target.is_load_time and self.varier.can_switch(target.mutation)

    def _for_base(self, *, only_shortened: bool) -> list[Entry]:
        """The scripts that reach changed code, and that have not been there."""
        done, best = self._rounds.compared[None], {lead.entry for lead in self._best_leads()}
        entries = [
            entry
            for entry in self.notebook.entries.values()
            if self._request.changes and entry.script not in done
            if entry.ran or any(edit.technique == OLD_CALL for edit in entry.variant.edits)
            if not (only_shortened and entry.variant.parent)
        ]
        return sorted(entries, key=lambda one: (one not in best, _dullness(one)))[:MAX_INPUTS]

    def _for_reloading(self, *, also_open: bool) -> dict[Mutation, list[Entry]]:
        """For the mutants that a batch can't switch to: the least tried first."""
        waiting = []
        for goal in self._request.gaps:
            targets = [one for one in self._wanted(goal) if not self._can_switch(one)][:3]
            if not targets or not (also_open or self._is_met(goal)):
                continue
            entries = [one for one in self.notebook.entries.values() if goal.enters(one)]
            entries = sorted(filter(self.notebook.is_sound, entries), key=_dullness)
            if self._is_met(goal):  # Only its shorter forms are left to try.
                best = self.leads(goal)[0].entry.variant
                kin = [one for one in entries if one.variant.origin == best.origin]
                entries = [
                    one for one in kin if not one.variant.parent and one.variant.bulk < best.bulk
                ]
            for rank, target in enumerate(targets):
                done = self._rounds.compared[target.mutation]
                if new := [entry for entry in entries if entry.script not in done]:
                    waiting.append((rank + bool(done), target.mutation, new[:RELOADED_SCRIPTS]))
        waiting.sort(key=lambda one: one[0])
        return {mutation: entries for _, mutation, entries in waiting[:MAX_RELOADED]}


def _dullness(entry: Entry) -> float:
    """Least for the tests' own inputs, for crashes, for new ways and for natural edits."""
    variant, thrown = entry.variant, entry.on_change.thrown
    is_crash = bool(thrown and not (thrown.is_misuse or thrown.is_deliberate))
    return variant.cost + 0.3 * min(entry.sameness, 4) - is_crash - 0.5 * variant.is_own
