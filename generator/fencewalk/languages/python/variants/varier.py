"""The `Varier` for a Python project."""

import ast
import contextlib
import functools
import math
import re
import tokenize
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

from fencewalk.change.change import ChangedFile
from fencewalk.languages.interface import Mutation, Selection
from fencewalk.languages.python.editor import importable_names
from fencewalk.languages.python.layout import import_name
from fencewalk.languages.python.report import read_events
from fencewalk.languages.python.runners.guest import GuestRunner, describe_mutation
from fencewalk.languages.python.source import Source, dotted_name, last_name
from fencewalk.languages.python.variants import (
    calls,
    clues,
    cutting,
    knobs,
    rewrites,
    writing,
)
from fencewalk.languages.python.variants.code import (
    bound,
    is_script,
    literal,
    read,
    up_to,
    used,
)
from fencewalk.languages.python.variants.constants import constant_at, lines_naming, variables_at
from fencewalk.languages.python.variants.facts import Facts, teaching
from fencewalk.languages.python.variants.functions import (
    Definition,
    Surroundings,
    comparisons,
    default_at,
    infection,
    lines_of,
    named_in,
)
from fencewalk.languages.python.variants.nesting import closed, shift_in
from fencewalk.languages.python.variants.seeds import Seed, TestFile, is_table
from fencewalk.languages.python.variants.settings import (
    Setting,
    lookups,
    with_settings,
    without_libraries,
)
from fencewalk.languages.variants import (
    EXPECTED,
    IT,
    WARNING,
    Batch,
    Check,
    Function,
    Knob,
    Observation,
    Results,
    Rewrite,
    Script,
    Sight,
    Thrown,
    Value,
    Varier,
)
from fencewalk.paths import is_under
from fencewalk.record.base import file_of, function_of
from fencewalk.sandbox.interface import Job, JobResult

_GUEST = Path(__file__).with_name("guest")
# A script may use this much processor time, and a multiple of what its test's first script took.
SPIN_SECONDS = 0.25
SLOWDOWN = 10
FIRST_RUN_SECONDS = 3
# Scripts are run in order of worth, but so many at a time by class, which shares its fixtures.
SORTED_TOGETHER = 150
MAX_OPTIONS = 12
# The number of an open file depends on what else is open.
_DESCRIPTOR = re.compile(r"(\w+_)?fd\d*")
# What an unusual test may cause. It costs that test, not the search.
_UNUSUAL = (SyntaxError, RecursionError, tokenize.TokenError)


class PythonVarier(Varier):
    def __init__(self, runner: GuestRunner) -> None:
        self._runner, self._change, self._syntax = runner, runner.change, runner.syntax
        self._files: dict[str, TestFile] = {}
        self._seeds: dict[str, Seed | None] = {}
        self._functions: dict[Function, Surroundings] = {}
        # By script, and by a function's path and first line: the arguments that it got.
        self._calls: dict[Script, dict[tuple[str, int], list[dict[str, str]]]] = {}
        self._settings: dict[Script, list[Setting]] = {}
        # By script, and by how much was known of its test.
        self._knobs: dict[tuple[Script, int, int], list[Knob]] = {}
        self._unswitchable: set[Mutation] = set()
        self._facts: dict[str, Facts] = defaultdict(Facts)
        self._seconds: dict[str, float] = {}
        # By test file and name: the statement that imports it.
        self._imports: dict[str, dict[str, str]] = defaultdict(dict)
        self._known: dict[str, list[Value]] = defaultdict(list)
        self._passed_on: dict[str, str] = {}
        # For a script: the names that it calls, and where looking starts.
        self._shapes: dict[Script, tuple[set[str], list[tuple[str, float]]]] = {}
        # The category of the first warning that a script causes, if that would fail a test.
        self._warnings: dict[Script, str] = {}
        # By test: the names whose calls have been watched.
        self._learned: dict[str, set[str]] = defaultdict(set)

    def functions(self, file: ChangedFile) -> list[Function]:
        found = self._syntax.functions(file)
        self._functions |= found
        return list(found)

    def scripts(self, test: str) -> list[Script]:
        seed = self._find(test) if is_under(file_of(test), self._runner.root) else None
        with contextlib.suppress(*_UNUSUAL):
            return [Script(test, code) for code in cutting.cut(seed)] if seed else []
        return []

    def values(self, path: str) -> Iterable[tuple[str, Value]]:
        nothing = Facts()
        for node in ast.walk(self._file(path).tree):
            for named in knobs.named_values(node, nothing):
                for name, part in knobs.with_parts(*named):
                    for value in literal(part):
                        self._known[name].append(value)
                        yield name, value

    def knobs(self, script: Script) -> list[Knob]:
        facts = self._facts[script.test]
        key = script, len(facts.signatures), len(facts.values)
        if key not in self._knobs:
            self._knobs[key] = knobs.knobs(read(script.code), facts)
        return [*self._knobs[key]]

    def rewrites(self, script: Script, function: Function) -> list[Rewrite]:
        code, facts, path = read(script.code), self._facts[script.test], file_of(script.test)
        owner = function.name.partition(".")[0]
        statement = self._import_statements(function.path).get(owner, "")
        # The gate refuses a private module, unless the tests use it too.
        if any(one not in self._file(path).text for one in re.findall(r"\b_[^\W_]\w*", statement)):
            statement = ""
        passed_on = dict(list(self._passed_on.items())[:MAX_OPTIONS])
        seen = self._calls.get(script, {}).get((function.path, function.lines.start), [])
        around, module = self._functions[function], self._module(function.path)
        file = self._file(path)
        callee = calls.Callee(
            function, around, statement, module, self._known, passed_on, seen, file.objects
        )
        found: list[Rewrite] = []
        with contextlib.suppress(*_UNUSUAL):
            found += rewrites.rewrites(code, facts, functools.partial(self._imported, path))
            found += rewrites.own_results(code, callee)
            found += rewrites.printed(code, callee)
            found += rewrites.sharing(code, facts, callee)
            found += rewrites.passing_on(code, facts, callee)
            found += rewrites.other_objects(code, facts, callee)
            found += rewrites.missing_objects(code, facts, callee)
            found += rewrites.other_types(code, facts, callee)
            found += rewrites.copies(code, facts, callee)
            found += rewrites.missing_cells(code, facts)
            found += rewrites.recording(code, facts, callee)
            found += with_settings(
                code, facts, callee, self._seed(script), self._settings.get(script, ())
            )
            found += without_libraries(code, callee)
            found += rewrites.borrowed_steps(code, callee, file.steps)
            found += calls.calls_to(code, facts, callee, file.names)
        return found

    def clues(self, mutation: Mutation) -> list[Value]:
        source = self._source(mutation.path)
        with contextlib.suppress(*_UNUSUAL), self._syntax.compiler.in_use():
            return clues.clues(source, mutation, named_in(source.tree))
        return []

    def readers(self, mutation: Mutation) -> list[int]:
        switch = self._switch(mutation)
        return list(switch["lines"]) if "constant" in switch else []

    def own_calls(self, script: Script) -> list[str]:
        facts, helpers = self._facts[script.test], self._seed(script).file.text
        calls = [one for one in read(script.code).inputs() if isinstance(one, ast.Call)]
        calls.sort(key=lambda one: (one.end_lineno, one.end_col_offset))
        names = [last_name(one.func) for one in calls if facts.is_own(one.func)]
        return [one for one in names if one and not re.search(rf"def {one}\b", helpers)]

    def identity(self, script: Script) -> Hashable:
        """A script that uses nothing of its test's is the same in any row, or any such test."""
        seed, words = self._seed(script), set(re.findall(r"\w+", script.code))
        if words & seed.columns or (seed.case and not seed.columns):
            return script
        is_bare = set(seed.arguments) <= seed.columns and all(
            map(is_table, seed.node.decorator_list)
        )
        return file_of(script.test) if is_bare else function_of(script.test), script.code

    def shortened(self, script: Script) -> list[str]:
        return [*cutting.shortened(script.code)]

    def spell(self, value: Value) -> str | None:
        is_finite = not isinstance(value, float) or math.isfinite(value)
        if isinstance(value, str) and len(value) > 20 and len(set(value)) == 1:
            return f"{value[0]!r} * {len(value)}"
        return repr(value) if is_finite else None

    def can_switch(self, mutation: Mutation) -> bool:
        return mutation not in self._unswitchable and bool(self._switch(mutation))

    def job(self, batch: Batch) -> Job:
        tests = tuple(dict.fromkeys(script.test for script in batch.scripts))
        code = " ".join(one.text for one in self._functions.values())
        words = set(re.findall(r"(?<=\.)\w+", code))
        texts = [file.text for file in self._files.values()]
        settings = {
            "scripts": [
                {**self._describe(script), "aim": aim and (aim.path, aim.lines.start)}
                for script in self._runnable(batch)
                for aim in [batch.aims.get(script)]
            ],
            "functions": [
                {
                    "path": function.path,
                    "lines": (function.lines.start, function.lines.stop),
                    "comparisons": comparisons(self._functions[function].node),
                    "lookups": lookups(self._functions[function].node),
                }
                for function in batch.functions
            ],
            "mutants": [
                {**describe_mutation(index, one), **switch}
                for index, one in enumerate(batch.mutations)
                if (switch := self._switch(one))
            ],
            "has_repr": any("repr" in one.called for one in self._functions),
            "setters": sorted({one.called for one in self._functions if "set_" in one.called}),
            "changed": sorted({one.path for one in self._functions}),
            "owners": sorted({one.name.rpartition(".")[0] for one in self._functions} - {""}),
            "habits": sorted({habit for file in self._files.values() for habit in file.habits}),
            "set": sorted(
                {name for text in texts for name in re.findall(r"(?<!self)\.(\w+) = ", text)}
            ),
            "words": sorted(words | {word.lstrip("_") for word in words}),
            "keys": sorted({key for one in self._functions for key in _keys(one)}),
            "seconds": batch.seconds,
        }
        modules = {path.name: path.read_bytes() for path in sorted(_GUEST.glob("*.py"))}
        # Whole files: an id that the base lacks would stop its runner.
        selection = Selection(tuple(dict.fromkeys(map(file_of, tests))))
        job = self._runner.guest_job(
            selection, batch.edits, "fencewalk_variants", modules, settings
        )
        return replace(job, env={**job.env, "PYTHONHASHSEED": str(batch.number)})

    def read(self, result: JobResult, batch: Batch) -> Results:
        results, scripts = Results(seconds=result.duration), self._runnable(batch)
        for event in read_events(result.report):
            if event.get("event") == "started":
                results.start_up = event["seconds"]
            elif event.get("event") == "spent":
                results.seconds = event["seconds"]
            elif event.get("event") == "unswitchable":
                self._unswitchable.add(batch.mutations[event["mutant"]])
            elif event.get("event") == "script":
                script = scripts[event["script"]]
                self._imports[file_of(script.test)] |= event["imports"]
                observation = _observation(event, script, batch)
                if "mutant" in event:
                    script = results.respelled.get(script, script)
                    results.mutated[script, batch.mutations[event["mutant"]]] = observation
                    if (plain := results.plain.get(script)) and "plainly" in event:
                        more = {look: _sight(*one) for look, one in event["plainly"].items()}
                        results.plain[script] = replace(plain, seen={**plain.seen, **more})
                    continue
                if batch.functions:
                    script = self._learn(script, event, observation, results)
                    self._warnings[script] = event["warning"]
                    self._settings[script] = [Setting(*one) for one in event.get("settings", ())]
                    self._calls[script] = {
                        (path, line): seen for path, line, seen in event["calls"]
                    }
                if self._can_write(script):
                    results.plain[script] = observation
        return results

    def _learn(
        self, script: Script, event: dict[str, Any], seen: Observation, results: Results
    ) -> Script:
        """Returns the script that stands for it from now on."""
        facts = self._facts[script.test]
        self._seconds.setdefault(script.test, seen.seconds)
        if event["facts"]:
            facts.add(event["facts"])
            self._learned[script.test] |= self._shapes[script][0]
            self._passed_on = rewrites.open_keywords(read(script.code), facts) | self._passed_on
            values = event["facts"]["values"]
            code = cutting.with_spread(cutting.with_turns(script.code, values), values)
            if code != script.code:
                results.respelled[script] = Script(
                    script.test, self._imported(file_of(script.test), code)
                )
        return results.respelled.get(script, script)

    def call(self, script: Script, look: str) -> str:
        seed, facts = self._seed(script), self._facts[script.test]
        return writing.call_of(writing.body_of(script.code, seed, facts, "..."), look)

    def write(self, script: Script, check: Check, name: Sequence[str], why: str) -> str | None:
        seed, facts = self._seed(script), self._facts[script.test]
        expected = check.value if check.look == EXPECTED else None
        imports, warning = self._imports[file_of(script.test)], self._warnings.get(script, "")
        warning = check.value if check.look == WARNING else warning
        with contextlib.suppress(*_UNUSUAL):
            body = writing.body_of(script.code, seed, facts, expected)
            return writing.write_test(seed, body, check, name, why, imports, warning)
        return None

    def _runnable(self, batch: Batch) -> list[Script]:
        return in_running_order([s for s in batch.scripts if s in self._shapes or self._take_in(s)])

    def _take_in(self, script: Script) -> bool:
        """False if an edit has broken its syntax."""
        if not is_script(script.code):
            return False
        calls = [one for one in read(script.code).inputs() if isinstance(one, ast.Call)]
        callees = {last_name(one.func) for one in calls}
        self._shapes[script] = callees, list(_roots(script.code, self._seed(script)))
        return True

    def _describe(self, script: Script) -> dict[str, Any]:
        seed = self._seed(script)
        callees, roots = self._shapes[script]
        learns = script.test not in self._seconds or not callees <= self._learned[script.test]
        seconds = self._seconds.get(script.test)
        return {
            "test": script.test,
            "function": seed.node.name,
            "code": closed(teaching(script.code) if learns else script.code),
            "shift": shift_in(script.code),
            "learn": learns,
            "roots": roots,
            "limit": FIRST_RUN_SECONDS if seconds is None else SPIN_SECONDS + SLOWDOWN * seconds,
        }

    def _can_write(self, script: Script) -> bool:
        seed, values = self._seed(script), self._facts[script.test].values
        if all(values.get(name) for name in seed.columns):
            return True
        return all(values.get(name) for name in seed.columns & writing.given(script.code, seed))

    def _imported(self, path: str, code: str) -> str:
        tree = ast.parse(code if is_script(code) else "")
        missing = sorted((used(tree) - bound(tree)) & self._imports[path].keys())
        return "\n".join([*(self._imports[path][name] for name in missing), code])

    @functools.cache  # noqa: B019 (one varier lives as long as its review)
    def _switch(self, mutation: Mutation) -> dict[str, Any]:
        """Where it acts, and the functions that it bears on. Empty if it needs a fresh start."""
        path, source = mutation.path, self._source(mutation.path)
        if (node := self._around(mutation)) and not mutation.appendix:
            return {**infection(source, node, mutation), "aims": [(path, lines_of(node).start)]}
        if not (constant := constant_at(source, mutation)):
            return {}
        nodes = [around.node for one, around in self._functions.items() if one.path == path]
        users = {node: lines for node in nodes if (lines := lines_naming(node, constant.name))}
        return {
            "constant": (constant.owners, constant.attribute, constant.code),
            "lines": [line for lines in users.values() for line in lines],
            "operands": [
                (line, name) for node in users for line, name in variables_at(node, users[node])
            ],
            "aims": [(path, lines_of(node).start) for node in users],
            "keys": clues.row_keys(source, source.tree, mutation),
        }

    def _around(self, mutation: Mutation) -> Definition | None:
        """The function whose body or literal default holds it."""
        source = self._source(mutation.path)
        for function, around in self._functions.items():
            if function.path == mutation.path:
                node = around.node
                start = source.line_span(source.line_at(source.start_of(node.body[0])))[0]
                end = source.line_span(source.line_at(source.span(node)[1] - 1))[1]
                is_default = default_at(source, node, mutation) is not None
                if is_default or (start <= mutation.start and mutation.end <= end):
                    return node
        return None

    @functools.cache  # noqa: B019
    def _source(self, path: str) -> Source:
        with self._syntax.compiler.in_use():
            return Source(self._change.read(path) or b"")

    @functools.cache  # noqa: B019
    def _module(self, path: str) -> str:
        return import_name(self._change, path)[1]

    @functools.cache  # noqa: B019
    def _import_statements(self, path: str) -> dict[str, str]:
        with self._syntax.compiler.in_use():
            statements = importable_names(self._change, path, self._change.read(path) or b"")
        return {statement.rpartition(" ")[2]: statement for statement in statements}

    def _file(self, path: str) -> TestFile:
        if path not in self._files:
            folders = reversed(PurePosixPath(path).parents)
            conftests = [self._change.read(str(folder / "conftest.py")) for folder in folders]
            with self._syntax.compiler.in_use():
                self._files[path] = TestFile(
                    self._change.read(path), list(filter(None, conftests)), path, self._change.read
                )
        return self._files[path]

    def _find(self, test: str) -> Seed | None:
        if test not in self._seeds:
            self._seeds[test] = self._file(file_of(test)).seed(test)
        return self._seeds[test]

    def _seed(self, script: Script) -> Seed:
        seed = self._find(script.test)
        assert seed
        return seed


def _keys(function: Function) -> Iterator[str]:
    """Those of its constants that may name a setting or a header."""
    texts = (one for one in function.constants if isinstance(one, str))
    return (one for one in texts if re.fullmatch(r"[A-Za-z][\w-]{2,50}", one))


def _roots(text: str, seed: Seed) -> Iterator[tuple[str, float]]:
    """Where looking starts: the subject, then what the script made, was given or may have saved."""
    code = read(text)
    if code.subject:
        yield IT, 0
    nodes, just_made = list(code.inputs()), bound(code.last)
    made = {
        name
        for node in nodes
        if isinstance(node, ast.Assign | ast.AnnAssign | ast.withitem)
        if not isinstance(getattr(node, "value", None), ast.Constant)
        for name in bound(node)
        if not _DESCRIPTOR.fullmatch(name)
    }
    yield from ((name, 0 if name in just_made else 1) for name in sorted(made))
    given = {node.id for node in nodes if isinstance(node, ast.Name)} & set(
        seed.arguments
    ) - seed.columns - made - {"self"}
    yield from ((name, 1.2) for name in sorted(given))
    chains = {dotted_name(node) for node in nodes if isinstance(node, ast.Attribute)}
    yield from ((one, 1.2) for one in sorted(chains) if re.fullmatch(r"self\.[a-z]\w*", one))
    yield from (
        (one[: -len(".objects")], 1.5) for one in sorted(chains) if one.endswith(".objects")
    )
    if "mail.outbox" in seed.file.text:
        yield "mail.outbox", 1.5
    if "capsys" in seed.arguments:
        yield "capsys.readouterr().out", 1


def _observation(event: dict[str, Any], script: Script, batch: Batch) -> Observation:
    thrown, arcs, compared = None, event.get("arcs", {}), event.get("compared", ())
    if details := event["thrown"]:
        line, place = details.pop("line"), details.pop("place")
        code = up_to(script.code, line) if line < read(script.code).last.lineno else None
        thrown = Thrown(**details, place=place and tuple(place), code=code)
    lines = frozenset((path, line) for path in arcs for _, line in arcs[path])
    # A variable is always itself, so only of a call is that worth asking.
    is_call = isinstance(read(script.code).subject, ast.Call | ast.Await)
    looks = [look for look in event["seen"] if is_call or not look.startswith(f"{IT} is ")]
    return Observation(
        seen={look: _sight(*event["seen"][look]) for look in looks},
        thrown=thrown,
        seconds=event["seconds"],
        lines=lines,
        set_up_lines=frozenset(map(tuple, event.get("only_set_up", ()))),
        branches=frozenset(hash((len(path), *arc)) for path in arcs for arc in arcs[path]),
        kinds=frozenset(event.get("kinds", ())),
        compared_at=tuple((path, line, left, right) for left, right, path, line in compared),
        operands=tuple(map(tuple, event.get("operands", ()))),
        received=frozenset(event.get("received", ())),
        infected=frozenset(batch.mutations[index] for index in event.get("infected", ())),
    )


@functools.lru_cache(maxsize=4096)
def _sight(spelled: str, cost: float, *keys: str) -> Sight:
    if spelled[0] == "!":
        return Sight(spelled, math.inf)
    return Sight(spelled, cost, ast.literal_eval(spelled) if spelled[0] in "'\"" else None, keys)


def in_running_order(scripts: Sequence[Script]) -> list[Script]:
    groups: dict[tuple[int, str], list[Script]] = {}
    for place, script in enumerate(dict.fromkeys(scripts)):
        owner = function_of(script.test).rpartition("::")[0]
        groups.setdefault((place // SORTED_TOGETHER, owner), []).append(script)
    return [script for group in groups.values() for script in group]
