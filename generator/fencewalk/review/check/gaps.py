"""Checks gaps: the new tests run with each mistake, and one that fails goes through the gate."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import get_args

from fencewalk.languages.interface import Selection
from fencewalk.record.base import file_of, function_of
from fencewalk.record.gaps import Finding, MutantInfo
from fencewalk.record.inputs import FileRole
from fencewalk.record.runs import Report
from fencewalk.review.bench import WRITTEN_TEST_SECONDS, Run, Trial, reports
from fencewalk.review.check.catch import Catch, disguised
from fencewalk.review.check.since import Since
from fencewalk.review.gate import check as gate
from fencewalk.review.gate.check import REVIEW_AGAIN, Verdict
from fencewalk.review.gate.offer import REPEATS
from fencewalk.review.mutant import Mutant
from fencewalk.review.state import Review
from fencewalk.review.suite import Suite, suite_for
from fencewalk.sandbox.interface import Edits

# Each costs a run: a finding's other mutants, and those that an edited test used to catch.
MAX_OTHERS = 3
MAX_EARLIER_CATCHES = 6


def check_gaps(review: Review, since: Since, findings: Sequence[Finding]) -> Iterator[Verdict]:
    by_suite: dict[Suite | None, list[Finding]] = {}
    for finding in findings:
        by_suite.setdefault(suite_for(review.suites, finding.path), []).append(finding)
    for suite, own in by_suite.items():
        yield from _Checker(review, since, suite).check(own) if suite else map(_edited_away, own)


def _edited_away(finding: Finding) -> Verdict:
    why = f"The code at {finding.path}:{finding.line} is not as it was reviewed."
    advice = f"Only a test closes a gap, so put the code back and add one. {REVIEW_AGAIN}"
    return Verdict(finding.id, "code_edited", why, advice)


class _Checker:
    """For the findings of one suite."""

    def __init__(self, review: Review, since: Since, suite: Suite) -> None:
        self._bench, self._since, self._suite = review.bench, since, suite
        self._record, self._known = since.record, since.unreliable()
        digest = suite.project.syntax.code_digest
        # The edits that put the reviewed code back.
        self._to_reviewed = {
            file.path: file.before
            for file in since.edited("source")
            if suite.project.speaks(file.path)
            and digest(file.path, file.before or b"") != digest(file.path, file.after or b"")
        }

    def check(self, findings: Sequence[Finding]) -> Iterator[Verdict]:
        leads = {}
        for finding in findings:
            if lead := self._mutant(self._record.mutant(finding.mutant)):
                leads[finding.id] = lead
            else:
                yield _edited_away(finding)
        waiting = [finding for finding in findings if finding.id in leads]
        verdicts = {finding.id: self._untested(finding) for finding in waiting}
        for selection in self._selections(waiting):
            if waiting:
                tried = self._try(selection, [(one, leads[one.id]) for one in waiting])
                verdicts |= {verdict.finding: verdict for verdict in tried}
                waiting = [one for one in waiting if verdicts[one.id].state == "missed"]
        yield from verdicts.values()

    def _untested(self, finding: Finding) -> Verdict:
        if self._to_reviewed:
            why = f"{min(self._to_reviewed)} was edited since the review, and no test was."
            return replace(_edited_away(finding), why=why)
        why = "No test was added or edited since the review."
        other_way = "apply the one that is offered" if finding.test else "dismiss the finding"
        return Verdict(finding.id, "missed", why, f"Write one, or {other_way}.")

    def _selections(self, findings: Sequence[Finding]) -> Iterator[Selection]:
        """The edited test files. An edit of a helper or of data may sway any test."""
        since = self._since
        edited = [file.path for file in since.edited("test", "harness")]
        collected = set(self._suite.runner.nearest_tests([one.path for one in findings]))
        if files := [path for path in edited if path in collected]:
            # With a file of the code's other tests, which a new one must not break.
            near = [file_of(test) for one in findings for test in one.reached_by[:1]]
            is_apart = all(since.then(path) is None for path in files)
            near = [path for path in near if path in collected][: 1 if is_apart else 0]
            yield Selection(tuple(sorted({*files, *near})))
        if len(edited) > len(files) or (not files and since.edited("other")):
            yield since.scope(collected)

    def _try(self, selection: Selection, leads: list[tuple[Finding, Mutant]]) -> list[Verdict]:
        self._bench.progress.step("Running the edited tests")
        [head] = self._bench.run([self._trial(selection, {})])
        if old := self._failing_before(head.report):
            self._known |= old
            return self._try(selection, leads)
        objection = self._failure(head) or self._weakening(head.report, selection)
        if objection:
            return [replace(objection, finding=finding.id) for finding, _ in leads]
        return [self._judge(finding, lead, head.report, selection) for finding, lead in leads]

    def _failing_before(self, head: Report) -> set[str]:
        """The review may not have run all of a file, so a failure there need not be the edit's."""
        since = self._since
        failing = {one.id for one in head.failures if not since.is_new(one.id)} - self._known
        if not failing:
            return set()
        edits = since.undone(*get_args(FileRole))
        files = sorted({file_of(test) for test in failing})
        [before] = self._bench.run([self._trial(Selection(tuple(files)), edits)])
        return failing.intersection(one.id for one in before.report.failures)

    def _failure(self, head: Run) -> Verdict | None:
        if head.result.cut_short:
            return gate.out_of_time("")
        if not (problem := gate.new_problem(head.report, self._known)):
            return None
        alone = Selection((problem.id,))
        repeats = range(1, REPEATS) if problem in head.report.failures else ()
        again = self._bench.run([self._trial(alone, {}, number) for number in repeats])
        return gate.on_failure("", problem, reports(again))

    def _weakening(self, head: Report, selection: Selection) -> Verdict | None:
        """A mistake that the review saw caught, by a test that is now edited, skipped or gone."""
        since, passed = self._since, set(map(function_of, head.passed))
        edited = {file.path for file in since.edited("test")}
        earlier = [
            (test, info)
            for info in self._record.mutants
            for test in info.caught_by
            if file_of(test) in edited and self._suite.project.speaks(info.path)
            if since.is_new(test) or function_of(test) not in passed
        ]
        mutants = [
            (test, mutant)
            for test, info in earlier[:MAX_EARLIER_CATCHES]
            if (mutant := self._mutant(info))
        ]
        ran = self._bench.run([self._until_caught(selection, one.edits) for _, one in mutants])
        for (test, mutant), one in zip(mutants, ran, strict=True):
            if one.report.finished and not gate.new_problem(one.report, self._known):
                place = f"{mutant.info.path}:{mutant.info.line}"
                why = f"`{test}` caught {mutant.info.description} at {place}, and no longer does."
                advice = "Put that test back as it was, and add yours beside it."
                return Verdict("", "weakened", why, advice, test)
        return None

    def _judge(self, finding: Finding, lead: Mutant, head: Report, selection: Selection) -> Verdict:
        """The new tests go first. An old one may catch it too, by an edited helper or table."""
        self._bench.progress.step("Running them with the mistake")
        edit, on_disguised = lead.info.description, Report()
        if new := tuple(filter(self._since.is_new, head.passed)):
            [ran] = self._bench.run([self._until_caught(Selection(new), disguised(lead))])
            on_disguised = ran.report
        if not (test := gate.catching_test(head, on_disguised, self._known)):
            [ran] = self._bench.run([self._until_caught(selection, lead.edits)])
            if ran.result.cut_short:
                return gate.out_of_time(finding.id)
            if not (test := gate.catching_test(head, ran.report, self._known)):
                breakdown = gate.on_breakdown(finding.id, edit, ran.report)
                return breakdown or self._missed(finding, lead, head)
        catch = Catch(self._bench, self._since, lead, test, on_disguised)
        if problems := catch.problems():
            advice = f"{gate.BEHAVIOUR} That holds for all that you added to its file."
            return gate.refused(finding.id, test, " ".join(problems), advice)
        self._bench.progress.step("Putting the test through the gate")
        others, tests = self._others(finding), Selection(tuple(sorted({test, *new})))
        in_gate, on_others = self._bench.run_groups(
            [catch.trials(), [self._until_caught(tests, other.edits) for other in others]]
        )
        objection = catch.objection(finding.id, reports(in_gate))
        objection = objection or self._needs_edit(finding, lead, catch)
        results = zip(others, reports(on_others), strict=True)
        still_missed = tuple(one.info.id for one, report in results if report.result == "passed")
        if self._bench.ran_out:
            return gate.out_of_time(finding.id)
        why = f"`{test}` passes on the change, and fails with {edit}."
        advice = "The next review reports those. Cover any that a caller could notice."
        advice *= bool(still_missed)
        if self._to_reviewed:
            advice += " Code was edited too, so run `fencewalk review` again before you finish."
        return objection or Verdict(finding.id, "caught", why, advice.strip(), test, still_missed)

    def _missed(self, finding: Finding, lead: Mutant, head: Report) -> Verdict:
        """A traced run tells a test that never gets to the line from one that does not look."""
        new = [test for test in head.tests.values() if self._since.is_new(test.id)]
        runner, reaching = self._suite.runner, None
        tests = Selection(tuple(test.id for test in new))
        if new and (job := runner.trace_job(tests, [lead.mutation])):
            [traced] = self._bench.run([replace(self._trial(tests, {}), job=job)])
            reach = runner.read_trace(traced.result, [lead.mutation]).get(lead.mutation)
            if reach and traced.report.finished and not reach.elsewhere:
                reaching = reach.tests
        source = self._suite.change.read(lead.info.path) or b""
        line = source.count(b"\n", 0, lead.mutation.start) + 1
        verdict = gate.on_miss(finding.id, lead.info.description, line, new, reaching)
        passing = Selection(tuple(test.id for test in new if test.outcome == "passed"))
        # With no witness, the mistake that is shown may be the one that no test can catch.
        others = self._others(finding) if passing.tests and not finding.witness else []
        ran = self._bench.run([self._until_caught(passing, other.edits) for other in others])
        for other, one in zip(others, ran, strict=True):
            if test := gate.catching_test(head, one.report, self._known):
                credit = f"Keep `{test}`: it fails with {other.info.description}."
                return replace(verdict, why=f"{verdict.why} {credit}")
        return verdict

    def _needs_edit(self, finding: Finding, lead: Mutant, catch: Catch) -> Verdict | None:
        """The test must earn the catch on the code as it was reviewed."""
        if not self._to_reviewed:
            return None
        mutated = {lead.info.path: self._since.patched(lead.info.path, lead.info.patch)}
        if catch.holds_between(self._to_reviewed, {**self._to_reviewed, **mutated}):
            return None
        why = f"A test catches it only because {min(self._to_reviewed)} was edited."
        return replace(_edited_away(finding), why=why)

    def _others(self, finding: Finding) -> list[Mutant]:
        ids = [one for one in finding.mutants if one != finding.mutant][:MAX_OTHERS]
        return list(filter(None, (self._mutant(self._record.mutant(one)) for one in ids)))

    def _mutant(self, info: MutantInfo | None) -> Mutant | None:
        mutation = self._since.mutation(info) if info else None
        return Mutant(info, mutation, self._suite) if info and mutation else None

    def _until_caught(self, selection: Selection, edits: Edits) -> Trial:
        known = tuple(sorted(self._known))
        return self._trial(replace(selection, stop_at_first_failure=True, unreliable=known), edits)

    def _trial(self, selection: Selection, edits: Edits, repeat: int = 0) -> Trial:
        limit = max(self._suite.timeout, WRITTEN_TEST_SECONDS)
        return Trial(self._suite, "gate", selection, edits, repeat=repeat, timeout=limit)
