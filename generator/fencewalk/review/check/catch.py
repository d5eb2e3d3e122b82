"""Holds a test that failed with a mistake to the gate for offered tests, in one more round of runs.

It has already passed on the change, among the tests of its file. Starting a runner is most of the
cost, so each run varies several things at once. Only after a failure are they told apart.
"""

from collections.abc import Sequence
from dataclasses import replace

from fencewalk.record.base import file_of
from fencewalk.record.runs import Report
from fencewalk.review import staging
from fencewalk.review.bench import Bench, Trial, reports
from fencewalk.review.check.since import Since
from fencewalk.review.gate import check as gate
from fencewalk.review.gate.check import Verdict
from fencewalk.review.gate.offer import (
    FAILS_WITH_DECOYS,
    MACHINES,
    PINS_MACHINE,
    REPEATS,
    could_not_load,
    fails_in_body,
    only,
    passes,
)
from fencewalk.review.mutant import Mutant
from fencewalk.review.staging import Staged
from fencewalk.sandbox.interface import Edits
from fencewalk.text import split_lines, utf8


def disguised(mutant: Mutant) -> Edits:
    """The mistake, with the right lines as a comment, which only a reader of text can see."""
    return _with_comment(mutant, mutant.edits[mutant.info.path], mutant.info.before)


def _with_comment(mutant: Mutant, source: bytes | None, code: str) -> Edits:
    mark = mutant.suite.project.language.comment_mark
    comment = "".join(f"\n{mark} {line.rstrip()}" for line in split_lines(code or " "))
    return {mutant.info.path: (source or b"") + f"{comment}\n".encode("ascii", "ignore")}


class Catch:
    def __init__(
        self, bench: Bench, since: Since, mutant: Mutant, test: str, on_disguised: Report
    ) -> None:
        """`on_disguised` is the run of the new tests with the `disguised` mistake."""
        self._bench, self._since, self._mutant, self._test = bench, since, mutant, test
        self._path = file_of(test)
        edits = {self._path: mutant.suite.change.read(self._path)}
        self._alone = Staged(mutant.suite, test, "head", edits, (test,))
        source = mutant.suite.change.read(mutant.info.path)
        self._right = self._alone.under(_with_comment(mutant, source, mutant.info.after))
        # No test ran before it there, so that run counts as one by itself.
        self._has_failed_alone = not on_disguised.passed and fails_in_body(only(on_disguised, test))

    def problems(self) -> list[str]:
        """Of what reading its file shows, only what is new counts against it."""
        inspect = self._mutant.suite.project.editor.inspect_test
        problems = inspect(self._path, utf8(self._alone.edits[self._path])).problems
        then = self._since.then(self._path) if problems else None
        known = inspect(self._path, utf8(then)).problems if then else ()
        return [problem for problem in problems if problem not in known]

    def trials(self) -> list[Trial]:
        """Those on other machines are its repeats as well, each with a hash seed of its own."""
        decoys = self._mutant.suite.change.secrets.decoy_edits("gate")
        staged = [self._elsewhere(machine, on_import=True) for machine in range(MACHINES)]
        staged += [self._alone.under(decoys)] if decoys else []
        if not self._has_failed_alone:
            staged.append(self._alone.under(disguised(self._mutant), "mutant"))
        return [one.trial for one in staged]

    def objection(self, finding: str, ran: Sequence[Report]) -> Verdict | None:
        """`ran` are the reports of `trials`."""
        own = [only(report, self._test) for report in ran]
        if not self._has_failed_alone and not fails_in_body(own.pop()):
            return self._reads_source(finding)
        for machine, report in enumerate(own[:MACHINES]):
            if passes(report := self._loaded(machine, report)):
                continue
            if not passes(*self._run([self._right])):
                return self._reads_source(finding)
            advice = "Assert nothing that comes from this machine, or from the clock."
            return self._unless_flaky(finding, gate.with_cause(PINS_MACHINE, report), advice)
        if not all(map(passes, own[MACHINES:])):
            return self._unless_flaky(finding, FAILS_WITH_DECOYS.reason, "Give it its own values.")
        return None

    def holds_between(self, right: Edits, wrong: Edits) -> bool:
        on_right, on_wrong = self._run([self._alone.under(edits) for edits in (right, wrong)])
        return passes(on_right) and fails_in_body(on_wrong)

    def _reads_source(self, finding: str) -> Verdict:
        path = self._mutant.info.path
        reason = f"It ends otherwise when only a comment is added to {path}, so it reads source."
        return self._unless_flaky(finding, reason, gate.BEHAVIOUR)

    def _unless_flaky(self, finding: str, reason: str, advice: str) -> Verdict:
        """Plain repeats tell whether it was the thing that varied, or the test by itself."""
        plain = [replace(self._alone, repeat=number) for number in range(REPEATS + MACHINES)]
        ran = self._run([*plain, *(one.under(self._mutant.edits) for one in plain[:REPEATS])])
        unsteady = gate.on_repeats(finding, self._test, ran[: len(plain)], ran[len(plain) :])
        return unsteady or gate.refused(finding, self._test, reason, advice)

    def _loaded(self, machine: int, report: Report) -> Report:
        """Code that is told of another platform may ask for what is not installed here."""
        told_later = self._elsewhere(machine, on_import=False)
        for fallback in (told_later, replace(told_later, elsewhere=None)):
            if could_not_load(report) or (report.tests and not (report.passed or report.failures)):
                [report] = self._run([fallback])
        return report

    def _elsewhere(self, machine: int, *, on_import: bool) -> Staged:
        return replace(self._right, repeat=REPEATS + machine, elsewhere=(machine, on_import))

    def _run(self, staged: Sequence[Staged]) -> list[Report]:
        return reports(staging.run(self._bench, staged))
