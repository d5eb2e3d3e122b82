import random
import sys

import pytest

from fencewalk.change.diffs import make_patch
from fencewalk.record.gaps import OfferedTest
from fencewalk.render.view import View
from fencewalk.review.check import check_findings
from fencewalk.review.check.since import carry_over
from fencewalk.review.options import Options
from fencewalk.review.progress import Progress
from tests.support import javascript
from tests.support.fares import BASE, CLOSING, FARES, TESTS, review_and_keep, reviewed_fares
from tests.support.projects import make_repo, write_files


def check(repo, record, files):
    write_files(repo, files)
    [verdict] = check_findings(View(record), record.headlines[0], Options(repo=repo), Progress())
    return verdict


def adding(body, head=""):
    return {"test_fares.py": f"{head}{TESTS}\n\ndef test_new(monkeypatch):\n    {body}\n"}


HALF_TOLD = "assert fares.fare(65) == 5"
# The first run has the hash seed 0.
FLAKY = f"import os; assert os.environ['PYTHONHASHSEED'] == '0'; {HALF_TOLD}"
SLY_READ = "getattr(io, 'op' + 'en')('fares' + '.py').read()"
CASES = {
    "nothing": ({}, "missed", "No test was added"),
    "far from the line": (adding("assert fares.currency()"), "missed", "never runs line 6"),
    "not looking": (adding("assert fares.fare(65)"), "missed", "runs line 6, but still passes"),
    "another mistake": (adding("assert fares.fare(64) == 10"), "missed", "Keep `test_fares.py::"),
    "skipped": (adding("pytest.skip()", "import pytest\n"), "missed", "is skipped"),
    "wrong": (adding("assert fares.fare(65) == 7"), "fails", "5 == 7"),
    "no syntax": (adding("assert ("), "fails", "SyntaxError"),
    "flaky": (adding(FLAKY), "flaky", "fails on the change in 4 of 5 runs"),
    "pins the machine": (
        adding(f"import sys; assert sys.platform == {sys.platform!r}; {HALF_TOLD}"),
        "refused",
        "depends on this machine",
    ),
    "reads the source": (
        adding("assert '>= 65' in inspect.getsource(fares)", "import inspect\n"),
        "refused",
        "reads the code",
    ),
    "reads it slyly": (
        adding(f"assert '>= 65' in {SLY_READ}", "import io\n"),
        "refused",
        "only a comment",
    ),
    "reads it for the mistake": (
        adding(f"assert '> 65' not in {SLY_READ}", "import io\n"),
        "refused",
        "only a comment",
    ),
    "fails only after another": (
        adding(
            "SEEN.append(1)\n\n\ndef test_next():\n    assert not SEEN or fares.fare(65) == 5",
            "SEEN = []\n",
        ),
        "flaky",
        "passes with the mistake in 3 of 3",
    ),
    "mocks it": (
        adding(f"{HALF_TOLD}; monkeypatch.setattr(fares, 'fare', int)"),
        "refused",
        "mocks the code",
    ),
    "weakens another": (
        {"test_fares.py": TESTS.replace("fares.fare(80) == 5", "True")},
        "weakened",
        "`test_fares.py::test_senior` caught",
    ),
    "edits the line": (
        {"fares.py": FARES.replace(">= 65", "> 64"), "test_fares.py": TESTS + CLOSING},
        "code_edited",
        "fares.py:6 is not as it was",
    ),
    "reverts it all": ({"fares.py": BASE}, "code_edited", "fares.py:6 is not as it was"),
    "edits other code": ({"fares.py": FARES + "LIMIT = 1\n"}, "code_edited", "and no test was"),
    "has the code test itself": (
        {
            "fares.py": FARES.replace('return "EUR"', 'assert fare(65) == 5\n    return "EUR"'),
            **adding("assert fares.currency()"),
        },
        "code_edited",
        "only because fares.py was edited",
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_what_does_not_close_a_gap_is_told_why(tmp_path, case):
    files, state, words = CASES[case]
    verdict = check(*reviewed_fares(tmp_path), files)
    assert (verdict.state, words in verdict.why) == (state, True), verdict
    assert verdict.advice


def test_a_test_closes_a_gap_whose_line_has_moved_and_hears_what_is_left(tmp_path):
    repo, record = reviewed_fares(tmp_path)
    moved = FARES.replace("    if", "    # Seniors pay half.\n    if").replace("\n", "\r\n")
    files = {"fares.py": moved.encode(), "test_new.py": f"import fares\ndef test_it(): {HALF_TOLD}"}
    verdict = check(repo, record, files)
    assert (verdict.state, verdict.test) == ("caught", "test_new.py::test_it")
    assert [record.mutant(one).after.strip() for one in verdict.still_missed] == ["if age >= 64:"]


def test_a_red_test_is_closed_by_the_code_and_not_by_its_own_edit(tmp_path):
    base = {"fares.py": FARES, "test_fares.py": TESTS}
    repo = make_repo(tmp_path, base, {"fares.py": FARES.replace("return 5", "return 6")})
    record = review_and_keep(repo)
    steps = [
        ({}, "fails"),
        ({"test_fares.py": TESTS.replace("== 5", "> 0")}, "weakened"),
        ({"test_fares.py": TESTS.replace("test_senior", "senior")}, "weakened"),
        ({"test_fares.py": TESTS, "fares.py": FARES + "# Mended.\n"}, "fixed"),
    ]
    assert [check(repo, record, files).state for files, _ in steps] == [one for _, one in steps]


def test_a_regression_that_the_change_hides_is_held_to_the_old_test(tmp_path):
    head = {"fares.py": FARES.replace("n 5", "n 6"), "test_fares.py": TESTS.replace("== 5", "> 0")}
    repo = make_repo(tmp_path, {"fares.py": FARES, "test_fares.py": TESTS}, head)
    record = review_and_keep(repo, skip=("gaps", "witness", "probes"))
    steps = [{}, {"fares.py": FARES + "# Mended.\n"}]
    assert [check(repo, record, files).state for files in steps] == ["fails", "fixed"]


def test_a_difference_is_closed_by_a_mend_that_keeps_the_change(tmp_path):
    repo, record = reviewed_fares(tmp_path)
    old = f"{TESTS}\n\ndef test_old():\n    assert fares.fare(65) == 10\n"
    patch = make_patch("test_fares.py", TESTS.encode(), old.encode())
    finding = record.headlines[0]
    finding.kind, finding.mutant, finding.mutants = "difference", None, []
    place = {"path": "test_fares.py", "id": "test_fares.py::test_old"}
    finding.test = OfferedTest(**place, patch=patch, code="", pins="existing", origin="search")
    gutted = TESTS.replace("== 5", "> 0")
    steps = [
        ({"test_fares.py": old.replace("(65) == 10", "(65) == 5")}, "fails", "still fails"),
        ({"fares.py": BASE, "test_fares.py": gutted}, "fails", "breaks `test_fares.py::test_sen"),
        ({"fares.py": FARES.replace(">=", ">"), "test_fares.py": TESTS}, "fixed", "passes now"),
    ]
    for files, state, words in steps:
        verdict = check(repo, record, files)
        assert (verdict.state, words in verdict.why) == (state, True), verdict


def test_a_failure_that_was_outside_the_reviews_scope_is_not_the_new_tests(tmp_path):
    tests = "def test_broken():\n    assert False\n" + TESTS
    repo = make_repo(tmp_path, {"fares.py": BASE, "test_fares.py": tests}, {"fares.py": FARES})
    scope = ("test_fares.py::test_adult", "test_fares.py::test_senior")
    record = review_and_keep(repo, runner_args=scope)
    assert check(repo, record, {"test_fares.py": tests + CLOSING}).state == "caught"


def test_it_checks_javascript(tmp_path):
    code = "exports.isSenior = (age) =>\n  age >= 65;\n"
    tests = 'const { isSenior } = require("./fares");\n'
    one = 'test("{0}", () => expect([64, {0}].map(isSenior)).toEqual([false, true]));\n'.format
    head = {"fares.js": code, "fares.test.js": tests + one(80)}
    repo = javascript.link_packages(make_repo(tmp_path, javascript.project_files("node"), head))
    record = review_and_keep(repo)
    verdict = check(repo, record, {"fares.test.js": tests + one(80) + one(65)})
    assert (verdict.state, verdict.test) == ("caught", "fares.test.js::65")


@pytest.mark.parametrize("seed", range(30))
def test_an_edit_is_carried_over_to_its_own_line_or_not_at_all(seed):
    dice = random.Random(seed)
    lines = [b"line %d\n" % number for number in range(12)]
    then, target = b"".join(lines), dice.choice(lines)
    wrong = dice.choice([b"", b"wrong\n", b"wrong\nworse\n"])
    for number in range(4):
        at = dice.randrange(len(lines))
        lines[at : at + dice.randrange(2)] = [b"new %d\n" % number]
    now = b"".join(lines)
    expected = now.replace(target, wrong) if target in lines else None
    assert carry_over(then, then.replace(target, wrong), now) == expected
