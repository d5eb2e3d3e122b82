"""Takes a claim's tests from the user or the issue, and runs them before and after the change."""

import hashlib
import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from fencewalk.change.change import Change
from fencewalk.errors import BadInput
from fencewalk.record.base import is_inside_repository
from fencewalk.record.claim import Basis, ClaimTest
from fencewalk.record.inputs import AddNote, Note
from fencewalk.record.runs import Report
from fencewalk.review.bench import Bench, Run, WrittenFile, reports, run_ids
from fencewalk.review.claim.original import Original
from fencewalk.review.gate.claim import Evidence, judge_test, reproduces
from fencewalk.review.gate.offer import REPEATS
from fencewalk.review.gate.outcomes import describe
from fencewalk.review.suite import Suite, is_in_project, main_suite, suite_for, suite_that_runs
from fencewalk.text import count, read_text

MAX_TEST_BYTES = 1_000_000
MAX_EXAMPLES = 6


@dataclass(frozen=True)
class ClaimRuns:
    test: ClaimTest
    before: list[Report]
    after: list[Report]
    with_base_setup: list[Report]
    new_files: list[str]

    def evidence(self, basis: Basis | None) -> Evidence:
        return Evidence(
            self.before,
            self.after,
            self.with_base_setup,
            self.test.exception,
            self.test.doubt,
            faithful=basis == "claim_test",
            new_files=self.new_files,
        )


def run_on_base(
    bench: Bench, suites: Sequence[Suite], test: ClaimTest, times: int = 1
) -> list[Report]:
    file = WrittenFile(suite_that_runs(suites, test.path), "claim", test.path, test.source)
    return reports(bench.run(file.trials("base", file.suite.versions.base, range(times))))


def run_before_and_after(bench: Bench, suites: Sequence[Suite], test: ClaimTest) -> ClaimRuns:
    file = WrittenFile(suite_that_runs(suites, test.path), "claim", test.path, test.source)
    versions = file.suite.versions

    def run(times: int) -> tuple[list[Run], list[Run]]:
        before = file.trials("base", versions.base, range(times))
        # Numbered on, so that even an empty change gets runs of its own.
        after = file.trials("head", {}, range(REPEATS, REPEATS + times))
        ran = bench.run([*before, *after])
        return ran[:times], ran[times:]

    before, after = run(1)
    if not any(report.timed_out for report in reports([*before, *after])):
        before, after = run(REPEATS)
    test.before, test.after = run_ids(before), run_ids(after)
    new_files = [posixpath.basename(path) for path, data in versions.base.items() if data is None]
    runs = ClaimRuns(test, reports(before), reports(after), [], new_files)

    setup = dict(versions.old_setup(test.source, {path for one in suites for path in one.modules}))
    setup.pop(test.path, None)
    if setup and judge_test(runs.evidence("claim_test")).verdict != "unproven":
        subject = f"{test.path}, with the base's test set-up"
        trials = replace(file, subject=subject).trials(
            "head", setup, range(2 * REPEATS, 3 * REPEATS)
        )
        runs.with_base_setup.extend(reports(bench.run(trials)))
    return runs


def given_test(change: Change, suites: Sequence[Suite], file: Path) -> ClaimTest:
    source = read_text(file, what="a claim test", limit=MAX_TEST_BYTES)
    if not source.strip():
        raise BadInput(f"The claim test {file} is empty. Give a test file that shows the problem.")
    path = _place_in_checkout(change, file)
    suite = suite_for(suites, path or file.name)
    if suite is None:
        known = sorted({suffix for one in suites for suffix in one.project.language.suffixes})
        raise BadInput(
            f"No test runner of this change takes the claim test {file}. "
            f"Give a test file that ends in {' or '.join(known) or 'the suffix of the project'}."
        )
    # At home it finds its fixtures and relative imports; a stranger goes beside its like.
    is_test = path and suite.project.language.role(path, source.encode()) == "test"
    if not (path and is_test and is_in_project(path, suite)):
        near = Original(suite.project).nearest_test_path(source)
        path = suite.project.editor.new_test_path(near, name_for(source))
    return ClaimTest(path=path, source=suite.project.editor.fit_test(source))


def tests_from_examples(
    bench: Bench, suites: Sequence[Suite], text: str, note: AddNote
) -> tuple[list[ClaimTest], bool]:
    """The examples that show the problem on the base, or else the first, to say why it doesn't."""
    suite = main_suite(suites)
    tests = _examples(suite, text)
    showing = [
        test for test in tests if _shows_problem(test, run_on_base(bench, suites, test)[0], text)
    ]
    if showing and (rest := len(tests) - len(showing)):
        left_out = (
            f"Left out {count(rest, 'example')} of the claim that showed no problem on the base."
        )
        note(Note(topic="lens", text=left_out))
    return showing or tests[:1], bool(showing)


def name_for(text: str) -> str:
    """A name that no change will have used, and that is the same for every change."""
    return f"claim_{hashlib.sha256(text.encode(errors='replace')).hexdigest()[:6]}"


def _place_in_checkout(change: Change, file: Path) -> str | None:
    checkout, file = change.checkout.resolve(), file.resolve()
    path = file.relative_to(checkout).as_posix() if file.is_relative_to(checkout) else ""
    return path if is_inside_repository(path) and not path.startswith(".") else None


def _examples(suite: Suite, text: str) -> list[ClaimTest]:
    examples = suite.project.editor.issue_examples(text)[:MAX_EXAMPLES]
    near = Original(suite.project).nearest_test_path(text) if examples else None
    return [
        ClaimTest(
            path=suite.project.editor.new_test_path(near, name_for(example.source)),
            source=example.source,
            exception=example.exception,
            doubt=example.doubt,
        )
        for example in examples
    ]


def _shows_problem(test: ClaimTest, on_base: Report, text: str) -> bool:
    if not reproduces([on_base], test.exception):
        return False
    for crash in on_base.failures:
        words = re.findall(r"\w+", crash.message.partition("\n")[0]) if test.exception else []
        quoted = sum(word in text for word in words)
        is_reported = crash.exception in text and quoted >= 0.8 * len(words)
        if (crash.outcome == "raised" or test.exception) and not is_reported:
            test.doubt = f"it throws what the issue does not report: {describe(crash)}"
    return True
