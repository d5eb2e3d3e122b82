"""What the search asks of a JavaScript project."""

import json
import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace

from tree_sitter import Node

from fencewalk.change.change import ChangedFile
from fencewalk.languages.interface import Mutation
from fencewalk.languages.javascript.cases import Case
from fencewalk.languages.javascript.jobs import guest_files
from fencewalk.languages.javascript.runner import JavaScriptRunner
from fencewalk.languages.javascript.source import child, parts, text, walk
from fencewalk.languages.javascript.variants import clues, literals
from fencewalk.languages.javascript.variants.batches import Watched, seed_plan, times
from fencewalk.languages.javascript.variants.calls import Calls
from fencewalk.languages.javascript.variants.cutting import cut
from fencewalk.languages.javascript.variants.declarations import Declarations
from fencewalk.languages.javascript.variants.entering import Entering, Lesson
from fencewalk.languages.javascript.variants.fixtures import set_ups
from fencewalk.languages.javascript.variants.functions import edited_functions
from fencewalk.languages.javascript.variants.hosts import Host, fixtures_of
from fencewalk.languages.javascript.variants.knobs import Knobs, named_values
from fencewalk.languages.javascript.variants.reading import Ran, Time, read_lab
from fencewalk.languages.javascript.variants.rewrites import Rewriter
from fencewalk.languages.javascript.variants.rows import filled, holes_in
from fencewalk.languages.javascript.variants.schemata import Schema
from fencewalk.languages.javascript.variants.shapes import Shapes
from fencewalk.languages.javascript.variants.snippets import (
    CALLS,
    called_name,
    declared,
    mentioned,
    put,
    spliced,
    subject_of,
    tight,
    tree,
)
from fencewalk.languages.javascript.variants.staging import Seed, staged
from fencewalk.languages.javascript.variants.titles import title_of
from fencewalk.languages.javascript.variants.writing import Failure, Writer, idiom_of, with_look
from fencewalk.languages.variants import (
    IT,
    Batch,
    Check,
    Function,
    Knob,
    Observation,
    Results,
    Rewrite,
    Script,
    Value,
    Varier,
)
from fencewalk.record.base import file_of
from fencewalk.sandbox.interface import Job, JobResult

_GLOBAL_ERRORS = ("TypeError", "RangeError", "SyntaxError", "URIError", "AggregateError")
_NULLABLE = re.compile(r"\b(null|undefined)\b")
_START_UP_LIMIT = 40


class JavaScriptVarier(Varier):
    has_titles = True

    def __init__(self, runner: JavaScriptRunner, root: str) -> None:
        self._runner, self._change = runner, runner.change
        self._declarations = Declarations(runner.change, root, runner.packages.values())
        self._shapes = Shapes(self._declarations)
        self._knobs = Knobs(self._shapes)
        self._calls = Calls(self._declarations, self._shapes)
        self._rewriter = Rewriter(self._shapes, self._knobs, self._calls)
        self._entering = Entering(self._declarations, self._shapes, self._calls)
        self._hosts: dict[str, Host] = {}
        # What each script was cut from, as a test's name may fit several.
        self._cases: dict[Script, Case] = {}
        self._schemas: dict[str, Schema] = {}
        # Names that real tests call against every signature found, so those are of something else.
        self._mistaken: set[str] = set()
        self._lessons: dict[Script, Lesson] = {}
        # By a script's code, all that it threw on any version.
        self._throws: dict[str, set[str]] = defaultdict(set)

    def functions(self, file: ChangedFile) -> list[Function]:
        return edited_functions(file)

    def scripts(self, test: str) -> list[Script]:
        host, scripts = self._host(test), dict[Script, None]()
        for case in host.cases_named(test):
            for script in (Script(test, code) for code in cut(host, case)):
                scripts[script] = None
                self._cases.setdefault(script, case)
                self._mistaken |= self._refused(self._tree(script))
        return list(scripts)

    def values(self, path: str) -> Iterable[tuple[str, Value]]:
        return named_values(self._host(path).root)

    def knobs(self, script: Script) -> list[Knob]:
        (host, case), root = self._place(script), self._tree(script)
        scope = host.scope(case.anchor)
        knobs = self._knobs.of(root, scope, self._lessons.get(script, Lesson()).given)
        for set_up in set_ups(host, case, root):
            knobs += self._knobs.of_set_up(host.path, set_up, script.code, scope)
        return knobs

    def rewrites(self, script: Script, function: Function) -> list[Rewrite]:
        (host, case), root = self._place(script), self._tree(script)
        lesson = self._lessons.get(script, Lesson())
        found = list(self._entering.rewrites(host, root, function, lesson))
        if lesson.enters(function):
            lines = (self._change.read(function.path) or b"").decode(errors="replace").split("\n")
            source = "\n".join(lines[function.lines.start - 1 : function.lines.stop])
            found += self._rewriter.rewrites(host, host.scope(case.anchor), root, source)
        return [one for one in found if self._can_run(Script(script.test, one.code))]

    def clues(self, mutation: Mutation) -> list[Value]:
        path = mutation.path
        return clues.clues(self._declarations.tree(path), self._change.read(path) or b"", mutation)

    def identity(self, script: Script) -> Hashable:
        """With no row or fixture, a script is the same wherever the same hooks and names hold."""
        (host, case), root = self._place(script), self._tree(script)
        if holes_in(case, root) or fixtures_of(case):
            return script
        return host.path, host.setting_of(case.anchor, mentioned(root)).start_byte, script.code

    def shortened(self, script: Script) -> list[str]:
        found = dict.fromkeys(self._rewriter.shortened(self._tree(script)))
        return sorted((one for one in found if self._can_run(Script(script.test, one))), key=len)

    def spell(self, value: Value) -> str | None:
        return literals.spell(value)

    def can_switch(self, mutation: Mutation) -> bool:
        return self._schema(mutation.path).can_switch(mutation)

    def job(self, batch: Batch) -> Job:
        by_test: dict[tuple[str, Case], list[int]] = defaultdict(list)
        for number, script in enumerate(batch.scripts):
            if self._can_run(script):
                by_test[script.test, self._place(script)[1]].append(number)
        seeds: dict[Host, list[Seed]] = defaultdict(list)
        for number, ids in enumerate(by_test.values()):
            host, case = self._place(batch.scripts[ids[0]])
            seeds[host].append(Seed(number, case, [self._tree(batch.scripts[one]) for one in ids]))
        watched = self._watched(batch)
        edits = {**batch.edits, **{path: one.source for path, one in watched.files.items()}}
        edits |= {host.path: staged(host, own) for host, own in seeds.items()}
        ways = (name for one in batch.functions for _, name in self._calls.ways_in(one))
        plan = {
            "seeds": [
                seed_plan(test, ids, batch, self._host(test).is_bare(case))
                for (test, case), ids in by_test.items()
            ],
            "aims": watched.aims(),
            "places": watched.marker_ids(),
            "methods": sorted({name.rpartition(".")[2] for name in ways}),
            "hidden": self._declarations.hidden,
            "strict": any(
                idiom_of(host, own[0].case).dialect != "expect" for host, own in seeds.items()
            ),
            "number": batch.number,
        }
        job = self._runner.script_job([host.path for host in seeds], edits)
        if not seeds:
            return replace(job, argv=("true",))
        inputs = {
            **job.inputs,
            **guest_files(__package__),
            "guest/lab.json": json.dumps(plan).encode(),
        }
        return replace(job, inputs=inputs, timeout=_START_UP_LIMIT + 5 * batch.seconds)

    def read(self, result: JobResult, batch: Batch) -> Results:
        events, watched = read_lab(result.report), self._watched(batch)
        seconds, start_up = times([one for one in events if isinstance(one, Time)])
        results = Results(seconds=seconds or result.duration, start_up=start_up)
        scripts, mutations = dict(enumerate(batch.scripts)), dict(enumerate(batch.mutations))
        for ran in (one for one in events if isinstance(one, Ran) and one.id in scripts):
            script = self._respelled(scripts[ran.id], ran) if batch.functions else scripts[ran.id]
            if not script:
                continue
            if script != scripts[ran.id]:
                results.respelled[scripts[ran.id]] = script
            root = self._tree(script)
            plain = results.plain[script] = watched.observation(ran, root)
            if batch.functions:
                self._lessons[script] = Lesson(plain.lines, ran.owners, ran.given)
            for change in (one for one in ran.changes if one.mutation in mutations):
                seen = {**(plain.seen if change.is_alike else {}), **dict(change.seen)}
                thrown = watched.thrown(change.thrown, root)
                results.mutated[script, mutations[change.mutation]] = Observation(seen, thrown)
            throws = [ran.thrown, *(one.thrown for one in ran.changes)]
            self._throws[script.code] |= {one.name for one in throws if one}
        return results

    def call(self, script: Script, look: str) -> str:
        root = self._tree(script)
        lines, code = with_look(root, look or IT) if look or subject_of(root) else ([], script.code)
        return literals.requoted(
            tree(self._host(script.test).path, "\n".join([*lines, code])),
            self._host(script.test).quote,
        )

    def write(self, script: Script, check: Check, name: Sequence[str], why: str) -> str | None:
        host, case = self._place(script)
        root = self._tree(script)
        failure = self._failure(script, check) if check.thrown else Failure()
        if not failure or holes_in(case, root):
            return None
        title = title_of(host, name)
        writer = Writer(host, case, root, may_be_null=self._may_be_null(root))
        code = writer.write(check, failure, title, why)
        return code if code and not tree(host.path, code).has_error else None

    def _may_be_null(self, root: Node) -> bool:
        names = (called_name(one) for one in walk(root) if one.type in CALLS)
        found = (one for name in names for _, one in self._declarations.find(name))
        return any(_NULLABLE.search(text(child(one, "return_type"))) for one in found)

    def _failure(self, script: Script, check: Check) -> Failure | None:
        if check.kind == "says":
            return Failure(says=f"/{check.value[1:-1]}/")
        if check.look:
            path = check.look.removeprefix(IT)
            return Failure(path=path, value=check.value) if re.fullmatch(r"\.\w+", path) else None
        host, case = self._place(script)
        if check.thrown in (*_GLOBAL_ERRORS, *host.scope(case.anchor)):
            return Failure(check.thrown)
        for path, _ in self._declarations.find(check.thrown)[:1]:
            if named := self._declarations.reach(host, path, check.thrown):
                return Failure(named)
        # Every error is an `Error`, so only its name tells it from a crash.
        if self._throws[script.code] - {check.thrown} and check.thrown == "Error":
            return Failure(path=".name", value='"Error"')
        return Failure()

    def _respelled(self, script: Script, ran: Ran) -> Script | None:
        """With its row's values, and with `await` if it was waited for."""
        host, case = self._place(script)
        if holes := holes_in(case, root := self._tree(script)):
            spelled = {code: value for code, value in ran.holes.items() if value}
            if any(text(one) not in spelled for one in holes):
                return None
            root = tree(host.path, filled(root, holes, spelled))
        if ran.is_promise and (subject := subject_of(root)):
            root = tree(host.path, spliced(root, [put(subject, f"await {tight(subject)}")]))
        self._mistaken |= self._refused(root) if holes else set()
        return None if root.has_error else Script(script.test, text(root))

    def _can_run(self, script: Script) -> bool:
        """One script that does not compile would stop its whole file."""
        root = self._tree(script)
        if root.has_error or not parts(root) or not self._host(script.test).case(script.test):
            return False
        names = declared(parts(root))
        fixed = declared(one for one in parts(root) if text(one).startswith("const "))
        assigned = {text(child(one, "left")) for one in walk(root) if "assignment_e" in one.type}
        compiles = len(names) == len(set(names)) and not assigned.intersection(fixed)
        return compiles and self._refused(root) <= self._mistaken

    def _refused(self, root: Node) -> set[str]:
        """The names that it calls with arguments that their types forbid."""
        calls = (one for one in walk(root) if one.type in CALLS)
        return {called_name(one) for one in calls if not self._shapes.allows(one)}

    def _watched(self, batch: Batch) -> Watched:
        paths = [*(one.path for one in batch.functions), *(one.path for one in batch.mutations)]
        return Watched(self._change, batch, {path: self._schema(path) for path in paths})

    def _place(self, script: Script) -> tuple[Host, Case]:
        host = self._host(script.test)
        case = self._cases.get(script) or host.case(script.test)
        assert case, "Scripts come only from tests that were found."
        return host, case

    def _tree(self, script: Script) -> Node:
        return tree(file_of(script.test), script.code)

    def _host(self, test: str) -> Host:
        path = file_of(test)
        if path not in self._hosts:
            host = self._hosts[path] = Host(path, self._change.read(path) or b"")
            host.test_data = self._declarations.test_data(host)
        return self._hosts[path]

    def _schema(self, path: str) -> Schema:
        if path not in self._schemas:
            self._schemas[path] = Schema(path, self._change.read(path) or b"")
        return self._schemas[path]
