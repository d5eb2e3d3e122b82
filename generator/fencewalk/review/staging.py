"""Puts written tests into their files, and sets them up to run on one version of the code."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from fencewalk.languages.host import Host, Misfit, Piece, Placement, files_with
from fencewalk.languages.interface import Inspection, Selection
from fencewalk.record.base import file_of, function_of, name_of
from fencewalk.record.runs import Purpose, Report, Tree
from fencewalk.review.bench import WRITTEN_TEST_SECONDS, Bench, Run, Trial
from fencewalk.review.gate.offer import could_not_load, only
from fencewalk.review.suite import Suite
from fencewalk.sandbox.interface import Edits
from fencewalk.text import utf8

# Between the tests that a formatter gets at once.
_MARK = "fencewalk: next test"


@dataclass(eq=False)
class NewTest:
    """A test that the project does not have, on its way through the gate."""

    suite: Suite
    beside: str
    placement: Placement
    subject: str | None = None
    # None for a whole file, which needs no placing.
    host: Host | None = None
    piece: Piece = field(default_factory=lambda: Piece(""))
    # It may become one more case of a test that exists.
    may_fold: bool = False

    @property
    def standalone(self) -> str:
        """The test with every import that it uses, also those that its file has."""
        known = self.host.imports_used_by(self.piece.test) if self.host else []
        return "\n".join([*(one.text for one in known), self.placement.code])

    def inspect(self) -> Inspection:
        editor = self.suite.project.editor
        return editor.inspect_test(self.placement.path, self.standalone, self.beside)

    def place(self, others: Sequence[Placement]) -> None:
        if self.host:
            folded = self.host.fold(self.piece, others) if self.may_fold else None
            self.placement = folded or self.host.place(self.piece, others)

    def narrow(self, report: Report) -> None:
        """From a run of a table, a new row learns the id that the runner gives it."""
        known, table = self.suite.baseline.tests, self.placement.id
        rows = [one for one in report.tests if function_of(one) == table and one not in known]
        if self.placement.is_folded and len(rows) == 1:
            self.placement = replace(self.placement, id=rows[0])


def new_test(suite: Suite, code: str, beside: str, subject: str | None = None) -> NewTest:
    """Raises `Misfit`. If `beside` names a file that is not there, `code` is that whole file."""
    path, code = file_of(beside), utf8(code.encode(errors="replace"))
    if (data := suite.change.read(path)) is None:
        return NewTest(suite, "", Placement(path, code, code.encode()), subject)
    host = suite.project.editor.host(beside, data)
    piece = host.split(code)
    return NewTest(suite, beside, host.place(piece, []), subject, host, piece)


def format_tests(bench: Bench, tests: Sequence[NewTest]) -> None:
    """By the project's own formatter, in one job for each file; else by the file's look."""
    by_file: dict[str, list[tuple[NewTest, Host]]] = {}
    for test in tests:
        if test.host:
            by_file.setdefault(test.placement.path, []).append((test, test.host))
    for path, pairs in by_file.items():
        mark = f"{pairs[0][1].comment_mark} {_MARK}\n"
        code = f"\n\n{mark}".join(host.nested(test.piece) for test, host in pairs)
        job = pairs[0][0].suite.project.editor.format_job(path, f"{code}\n")
        results = bench.run_jobs([job] if job else [])
        formatted = [
            part for one in results if one.exit_code == 0 for part in utf8(one.report).split(mark)
        ]
        for number, (test, host) in enumerate(pairs):
            piece, test.piece = test.piece, host.laid_out(test.piece)
            with suppress(Misfit):
                if len(formatted) == len(pairs):
                    test.piece = host.unnested(piece, formatted[number].strip("\n"))


@dataclass(frozen=True)
class Staged:
    """One test in one tree, with the tests that run beside it. Equal ones share their runs."""

    suite: Suite
    id: str
    tree: Tree
    edits: Edits
    selected: tuple[str, ...]
    subject: str | None = None
    repeat: int = 0
    # The other machine that it is told it runs on, and whether it is told so while it loads.
    elsewhere: tuple[int, bool] | None = None

    def under(self, edits: Edits, tree: Tree | None = None) -> "Staged":
        return replace(self, edits={**self.edits, **edits}, tree=tree or self.tree)

    @property
    def trial(self) -> Trial:
        selection = Selection(self.selected, has_written_test=True)
        timeout = max(self.suite.timeout, WRITTEN_TEST_SECONDS)
        purpose: Purpose = "fix" if self.tree == "fix" else "gate"
        job = None
        if self.elsewhere:
            machine, on_import = self.elsewhere
            job = self.suite.runner.job_elsewhere(
                selection, self.edits, machine, on_import=on_import
            )
        return Trial(
            self.suite,
            purpose,
            selection,
            self.edits,
            self.tree,
            self.subject,
            self.repeat,
            timeout,
            job,
        )


def together(tests: Sequence[NewTest], earlier: Sequence[Placement] = ()) -> list[Staged]:
    """On the change, with all of them applied. The `earlier` ones are there too, and do not run."""
    placements = [test.placement for test in tests]
    edits, ids = files_with([*earlier, *placements]), tuple(one.id for one in placements)
    subject = tests[0].subject if len(tests) == 1 else None
    return [Staged(test.suite, test.placement.id, "head", edits, ids, subject) for test in tests]


def alone(test: NewTest) -> Staged:
    return together([test])[0]


def run(bench: Bench, staged: Sequence[Staged]) -> list[Run]:
    """Each report speaks only of its own test, even where a runner runs whole files."""
    ran = bench.run([one.trial for one in staged])
    return [
        replace(result, report=only(result.report, one.id))
        for one, result in zip(staged, ran, strict=True)
    ]


def on_base(bench: Bench, tests: Sequence[NewTest], decoys: Edits | None = None) -> list[Staged]:
    """The base's code under the change's tests; where those can't load there, under its own."""
    if not tests:
        return []
    suite = tests[0].suite
    code = suite.versions.new_tests()
    staged = [replace(one, tree="base", edits={**code, **one.edits}) for one in together(tests)]
    ran = run(bench, [one.under(decoys or {}) for one in staged])
    unloaded = [
        test
        for test, one in zip(tests, ran, strict=True)
        if could_not_load(one.report) or any(t.outcome == "error" for t in one.report.failures)
    ]
    moved: dict[NewTest, Placement] = {}
    for test in unloaded:
        with suppress(Misfit):
            moved[test] = _in_old_file(test, list(moved.values()))
    edits = {**suite.versions.base, **files_with(list(moved.values()))}
    ids = tuple(one.id for one in moved.values())
    return [
        replace(one, id=moved[test].id, edits=edits, selected=ids) if test in moved else one
        for test, one in zip(tests, staged, strict=True)
    ]


def _in_old_file(test: NewTest, others: Sequence[Placement]) -> Placement:
    """Its imports go into its body, so that one which the base lacks fails no other test."""
    path, suite = test.placement.path, test.suite
    if suite.change.read(path) is None:
        return test.placement
    if not test.host or test.placement.is_folded or (data := suite.change.read_base(path)) is None:
        raise Misfit("The base has no place for it.")
    host = suite.project.editor.host(test.beside, data)
    return host.place(host.split(test.standalone), others, hoist=False)


def twins(test: NewTest) -> list[str]:
    """Its ids in the other classes of its file that have `beside`, as they may inherit it too."""
    path, name = test.placement.path, function_of(test.placement.id).rpartition("::")[2]
    method = function_of(test.beside).rpartition("::")[2]
    known = [function_of(one) for one in test.suite.baseline.tests if file_of(one) == path]
    owners = [one.rpartition("::")[0] for one in known if name_of(one).endswith(f"::{method}")]
    return [f"{owner}::{name}" for owner in dict.fromkeys(owners)]
