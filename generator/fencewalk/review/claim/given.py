"""Tests of a claim that need no model: the user's own, and the examples in the issue."""

import hashlib
import re
from pathlib import Path

from fencewalk.errors import BadInput
from fencewalk.record.base import is_inside_repository
from fencewalk.record.claim import ClaimTest
from fencewalk.record.runs import Report
from fencewalk.record.setting import Note
from fencewalk.review.claim.original import Original
from fencewalk.review.claim.trials import run_on_base
from fencewalk.review.context import Context
from fencewalk.review.gate.cases import describe
from fencewalk.review.gate.claim import reproduces
from fencewalk.review.suite import Suite, is_in_project, main_suite, suite_for
from fencewalk.text import count, decode, read_input

MAX_TEST_BYTES = 1_000_000
MAX_EXAMPLES = 6
_CODING_LINE = re.compile(r"\A((?:#.*\n)?#.*?coding[:=][ \t]*)[-\w.]+")


def given_test(context: Context, file: Path) -> ClaimTest:
    source = decode(read_input(file, what="a claim test", limit=MAX_TEST_BYTES))
    source = _CODING_LINE.sub(r"\1utf-8", source)  # It is written out again as UTF-8.
    if not source.strip():
        raise BadInput(f"The claim test {file} is empty. Give a test file that shows the problem.")
    path = _place_in_checkout(context, file)
    suite = suite_for(context.suites, path or file.name)
    if suite is None:
        known = sorted({suffix for one in context.suites for suffix in one.project.suffixes})
        raise BadInput(
            f"No test runner of this change takes the claim test {file}. "
            f"Give a test file that ends in {' or '.join(known) or 'the suffix of the project'}."
        )
    # At home it finds its fixtures and relative imports; a stranger goes beside its like.
    is_test = path and suite.project.role(path, source.encode()) == "test"
    if not (path and is_test and is_in_project(path, suite)):
        near = Original(context.change, suite.project).nearest_test_path(source)
        path = suite.project.new_test_path(near, name_for(source))
    return ClaimTest(path=path, source=source)


def tests_from_examples(context: Context, text: str) -> tuple[list[ClaimTest], bool]:
    """The examples that show the problem on the base, or else the first, to say why it doesn't."""
    suite = main_suite(context.suites)
    tests = _examples(context, suite, text)
    showing = [test for test in tests if _shows_problem(test, run_on_base(context, test)[0], text)]
    if showing and (rest := len(tests) - len(showing)):
        note = f"Left out {count(rest, 'example')} of the claim that showed no problem on the base."
        context.note(Note(topic="lens", text=note))
    return showing or tests[:1], bool(showing)


def name_for(text: str) -> str:
    """A name that no change will have used, and that is the same for every change."""
    return f"claim_{hashlib.sha256(text.encode(errors='replace')).hexdigest()[:6]}"


def _place_in_checkout(context: Context, file: Path) -> str | None:
    checkout, file = context.change.checkout.resolve(), file.resolve()
    path = file.relative_to(checkout).as_posix() if file.is_relative_to(checkout) else ""
    return path if is_inside_repository(path) and not path.startswith(".") else None


def _examples(context: Context, suite: Suite, text: str) -> list[ClaimTest]:
    examples = suite.project.issue_examples(text)[:MAX_EXAMPLES]
    near = Original(context.change, suite.project).nearest_test_path(text) if examples else None
    return [
        ClaimTest(
            path=suite.project.new_test_path(near, name_for(example.source)),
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
