"""Sets the search to work on one suite: its goals, the tests to start from, and its allowance."""

import bisect
import itertools
import math
import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence

from fencewalk.errors import FencewalkError
from fencewalk.languages.interface import Mutation
from fencewalk.languages.variants import Function, Varier
from fencewalk.record.base import file_of, function_of, title_of
from fencewalk.record.inputs import AddNote, Note, SuiteInfo
from fencewalk.record.record import MAX_HEADLINES
from fencewalk.review.bench import Bench, Run
from fencewalk.review.gaps.ranking import Purpose
from fencewalk.review.intent import intent_of, mended
from fencewalk.review.mutant import Gap, Mutant
from fencewalk.review.suite import Suite
from fencewalk.sandbox.interface import Edits
from fencewalk.search.goals import Goal, Target, remoteness
from fencewalk.search.hints import words_of
from fencewalk.search.loop import Search
from fencewalk.search.request import Request
from fencewalk.search.turns import in_turn
from fencewalk.text import split_lines, utf8

# The search gets this much processor time, or this many plain runs of the scope if that is more.
SECONDS = 40
PLAIN_RUNS = 7
# A change with many gaps gets this much for each, up to a limit.
SECONDS_PER_GAP = 5
MAX_SECONDS = 100
# Of what is left of the budget. The rest is for the gate and the other lenses.
BUDGET_SHARE = 0.6
MAX_GAPS = 40
MAX_FUNCTIONS = 60
MAX_OWN_TESTS = 40
HEADLINE_WEIGHT = 2
RAREST_TESTS = 8
SLOW_SECONDS = 0.05
STEP = "Varying the tests, to show the gaps and what behaves differently"
_CONSTANT = re.compile(r"\s*(?:export const )?(\w+)(?:: [^=]+)? = ")


def allowance(suites: Sequence[SuiteInfo]) -> float:
    return max(SECONDS, PLAIN_RUNS * sum(suite.duration for suite in suites))


def changed_functions(suite: Suite) -> list[Function]:
    varier = suite.project.varier
    return [one for file in suite.sources for one in varier.functions(file)] if varier else []


def run_search(
    bench: Bench,
    suite: Suite,
    functions: Sequence[Function],
    traced: Run | None,
    mutants: Sequence[Mutant],
    gaps: Sequence[Gap],
    purpose: Purpose,
    note: AddNote,
) -> tuple[Search, dict[Gap, Goal]]:
    """`gaps` are the suite's, worst first. One with no goal is in no function."""
    change, varier = suite.change, suite.project.varier
    assert varier
    seeds = _Seeds(suite, functions, traced)
    texts, goals = {one: _text_of(suite, one) for one in functions}, {}
    for rank, gap in enumerate(gaps[:MAX_GAPS]):
        if goal := _goal_for(gap, texts, seeds, varier):
            goals[gap] = goal
            goal.weight = HEADLINE_WEIGHT if rank < MAX_HEADLINES else 1
    lines = frozenset((file.path, line) for file in suite.sources for line in file.lines)
    # A new function is compared through its callers.
    compared = [one for one in functions if not one.is_new or seeds.entering(one)]
    compared = sorted(compared, key=lambda one: one.is_new)[:MAX_FUNCTIONS]
    for_gaps = min(SECONDS_PER_GAP * len(goals), MAX_SECONDS)
    # Together they weigh as much as the gaps do, but get none of the time that is added for those.
    share = SECONDS / max(SECONDS, 2 * for_gaps - SECONDS)
    weight = share * max(1, sum(goal.weight for goal in goals.values())) / max(1, len(compared))
    kept_back = bench.remaining * (1 - BUDGET_SHARE)

    def edits_for(mutation: Mutation) -> Edits:
        return {mutation.path: mutation.apply(change.read(mutation.path) or b"")}

    request = Request(
        gaps=list(goals.values()),
        changes=[
            Goal([one], seeds.best([one], _rarest_tests(one, mutants)), (), weight, lines)
            for one in compared
        ],
        own_tests=seeds.own()[:MAX_OWN_TESTS],
        slow_tests={one.id for one in suite.baseline.tests.values() if one.duration > SLOW_SECONDS},
        functions=texts,
        intent=intent_of(bench, suite, functions, seeds.entering, lines, purpose.notes),
        base=suite.versions.new_tests(),
        edits=change.secrets.decoy_edits("search"),
        forbidden=change.secrets.decoy_words,
        edits_for=edits_for,
        allowance=math.ceil(min(max(allowance([suite.info]), for_gaps), bench.remaining)),
        may_go_on=lambda: bench.remaining > kept_back,
    )
    search = Search(varier, request, bench.runner(suite, "witness", "(the witness search)"))
    if request.gaps or request.changes:
        bench.progress.step(STEP)
        try:
            search.run()
            search.explain_by(mended(bench, suite, search.doubted_tests()))
        except FencewalkError:
            raise
        except Exception as error:  # The change can forge a report. What was found still counts.
            search.was_cut_short = True
            note(Note(topic="lens", text=f"The search stopped early: {type(error).__name__}."))
    return search, goals


def _goal_for(
    gap: Gap, functions: Mapping[Function, str], seeds: "_Seeds", varier: Varier
) -> Goal | None:
    """`functions` are all that the change edits, with their texts."""
    infos = [mutant.info for mutant in gap.mutants]
    around = [
        one
        for one in functions
        if any(
            info.path == one.path and (info.line in one.lines or info.line in one.depends_on)
            for info in infos
        )
    ]
    if not (around := around or _readers_elsewhere(gap.lead, functions)):
        return None
    reaching = [test for mutant in gap.mutants if mutant.reach for test in mutant.reach.tests]
    # A language may switch a constant where it is used.
    constants = {line for one in around for line in one.depends_on}
    targets = [
        Target(
            one.info.id,
            one.mutation,
            bool(one.reach and one.reach.elsewhere and not one.reach.tests)
            and one.info.line not in constants,
        )
        for one in gap.mutants
    ]
    lead = gap.lead
    lines = frozenset((lead.info.path, n) for n in (lead.info.line, *varier.readers(lead.mutation)))
    callers = [one for one in _naming(functions, (f.called for f in around)) if one not in around]
    is_entered = any(map(seeds.entering, around))
    tests = seeds.best(around if is_entered else [*around, *callers], reaching)
    return Goal(around, tests, targets, lines=lines, callers=() if is_entered else callers)


def _readers_elsewhere(mutant: Mutant, functions: Mapping[Function, str]) -> list[Function]:
    """For a constant of a file that only holds settings: the changed functions that name it."""
    if mutant.info.symbol or not (found := _CONSTANT.match(mutant.info.before)):
        return []
    return _naming(functions, [found[1]])


def _naming(functions: Mapping[Function, str], names: Iterable[str]) -> list[Function]:
    any_name = re.compile(rf"\b({'|'.join(map(re.escape, names))})\b")
    return [one for one, text in functions.items() if any_name.search(text)]


def _rarest_tests(function: Function, mutants: Iterable[Mutant]) -> list[str]:
    """Those that reach the changed lines of it which the fewest tests reach."""
    reaching = {
        mutant.info.line: sorted(mutant.reach.tests, key=_shuffled)
        for mutant in mutants
        if mutant.reach and mutant.info.path == function.path and mutant.info.line in function.lines
    }
    rarest_first = sorted(reaching.values(), key=len)
    return list(itertools.islice(in_turn(rarest_first), RAREST_TESTS))


def _text_of(suite: Suite, function: Function) -> str:
    lines = split_lines(utf8(suite.change.read(function.path)))
    return "".join(lines[function.lines.start - 1 : function.lines.stop - 1])


class _Seeds:
    """Chooses the real tests to start from."""

    def __init__(self, suite: Suite, functions: Sequence[Function], traced: Run | None) -> None:
        self._suite, self._trusted = suite, suite.trusted
        entrances = [function.entrance for function in functions]
        reach = suite.runner.read_trace(traced.result, entrances) if traced else {}
        self._entering = {
            one: reach[one.entrance].tests for one in functions if one.entrance in reach
        }

    def entering(self, function: Function) -> Collection[str]:
        return self._entering.get(function, ())

    def own(self) -> list[str]:
        """Those that enter a changed function, and whose name stands next to an edited line."""
        tests = {test for found in self._entering.values() for test in found} & self._trusted
        rows = []
        for file in self._suite.versions.files("test"):
            lines = split_lines(utf8(file.after))
            by_line = defaultdict(list)
            for test in sorted(one for one in tests if file_of(one) == file.path):
                name = title_of(test)
                by_line[next((n for n, one in enumerate(lines, 1) if name in one), 0)].append(test)
            starts = sorted(by_line)
            # A table stands above its test, and a body below its name.
            places = {bisect.bisect(starts, line) - step for line in file.lines for step in (0, 1)}
            rows += [by_line[start][::-1] for place, start in enumerate(starts) if place in places]
        return list(in_turn(rows))

    def best(self, functions: Sequence[Function], reaching: Iterable[str] = ()) -> list[str]:
        """Those that reach the line, then those that enter the function, then its file's."""
        path, nearest = functions[0].path, set(reaching)
        entering = {*nearest, *(test for one in functions for test in self.entering(one))}
        tests = entering & self._trusted
        # A lone test may be one that can't be varied, as under a decorator that hides it.
        if len(set(map(function_of, tests))) <= 1:
            tests |= self._for_file(path)
        topic = {word for one in functions for word in words_of(one.name)}
        topic |= set(words_of(re.sub(r".*/|\..*", "", path)))
        turns: Counter[str] = Counter()
        keyed = []
        for test in sorted(tests, key=_shuffled):
            # The rows of one table, and the tests of one class, take turns with others.
            function, group = function_of(test), function_of(test).rpartition("::")[0]
            turns.update([function, group])
            seconds = self._suite.baseline.tests[test].duration
            key = (
                3 * (test not in nearest)
                + (6 + 2 * remoteness(path, test)) * (test not in entering)
                + 0.7 * turns[function]
                + 0.05 * turns[group]
                - min(2, len(topic.intersection(words_of(function))))
                + max(0, round(math.log(seconds / 0.01 + 1e-9, 3)))
            )
            keyed.append((key, test))
        return [test for _, test in sorted(keyed, key=lambda pair: pair[0])]

    def _for_file(self, path: str) -> set[str]:
        beside = {
            test for one, tests in self._entering.items() if one.path == path for test in tests
        }
        in_scope = {file_of(test) for test in self._trusted}
        files = [one for one in self._suite.runner.nearest_tests([path]) if one in in_scope]
        files = [*files[:2], *[one for one in files if not remoteness(path, one)][:1]]
        return {test for test in self._trusted if test in beside or file_of(test) in files}


def _shuffled(test: str) -> int:
    return zlib.crc32(test.encode(errors="replace"))
