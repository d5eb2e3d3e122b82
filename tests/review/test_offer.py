"""Drafts that pass alone in the sandbox, but may not among other tests or on another machine."""

import datetime
import hashlib
import sys
from types import SimpleNamespace

import pytest

from fencewalk.languages.interface import Mutation
from fencewalk.record.gaps import MutantInfo
from fencewalk.review.mutant import Mutant
from fencewalk.review.offer import DifferenceDraft, Draft, judge_differences, judge_drafts, room_for
from fencewalk.review.options import Options
from fencewalk.review.pipeline import open_baselines
from fencewalk.sandbox.process import USER
from tests.support.projects import lean_python, make_repo

LIBRARY = """names, LIMIT, _steps, _hidden = [], 2, abs, 1

def register(name):
    names.append(name)
    return len(names) * 10
"""
FACTS = """
import datetime, getpass, hashlib, os, pathlib, sys
from local import RATE, TOKEN

if sys.platform == "win32":
    import winreg

def python(): return "%d.%d" % sys.version_info[:2]
def year(): return datetime.date.today().year
def user(): return getpass.getuser()
def folder(): return pathlib.Path.cwd().name
def is_writable(): return os.access("/usr", os.W_OK)
def price(): return RATE * 3
def signature(): return hashlib.md5(TOKEN.encode()).hexdigest()
"""
TOKEN = "Zebra7Quartz5190"
TESTS = """
    import time
    import lib

    def test_first():
        pass

    def test_starts_empty():
        assert lib.names == []

    def test_slow():
        time.sleep(2.1)
        lib.register("slow")

    def test_needs_the_slow_one():
        assert "slow" in lib.names

    def test_register():
        assert lib.register("a")

    def test_filtered_out():
        raise SystemExit
"""
CHECK = "def test_it():\n    assert lib.register('x') % 10 == 0\n"
TIDY = f"{CHECK}    lib.names.pop()\n"
FIRST = "test_lib.py::test_first"
BASE_TESTS = """
    import lib

    class Checks:
        size = 1

        def test_size(self):
            assert lib._steps(self.size)

    class TestBig(Checks):
        size = 2

    class TestBigger(TestBig):
        size = 3
"""


def test_drafts_are_judged_in_their_file_and_share_their_runs(review):
    before, twelve = len(review.record.runs), mutant(review, b"12")
    codes = [
        "def test_it():\n    assert lib.names == []\n",
        "import os\n" + TIDY + "    assert os\n",
        "import os\n" + TIDY + "    assert os.sep\n",
        "import absent\ndef test_other():\n    absent.run()\n",
        "def helper(): ...\n" + TIDY,
    ]
    also = (twelve, mutant(review, b"20"))
    drafts = [Draft(mutant(review), code, FIRST, "search", also=also) for code in codes]
    judged = judge_drafts(review.bench, drafts)

    assert [one.cause for one in judged] == ["not_caught", None, None, "decoys", "place"]
    one, other = (decision.test for decision in judged[1:3])
    assert {one.id, other.id} == {"test_lib.py::test_it", "test_lib.py::test_it_2"}
    assert one.kills == ["m11", "m12"] and one.pins == "new"
    (base, head, _), (other_base, other_head, _) = one.grid, other.grid
    assert (base.runs, head.runs[1:]) == (other_base.runs, other_head.runs[1:])
    assert len(head.runs) == 3 and len(review.record.runs) - before < 25


def test_a_draft_that_upsets_the_suite_is_refused_and_the_others_stay(review):
    fresh = "def test_fresh():\n    assert lib.register('x') == 10\n    lib.names.pop()\n"
    drafts = [(CHECK, FIRST), (TIDY, FIRST), (fresh, "test_lib.py::test_register")]
    judged = judge_drafts(review.bench, [Draft(mutant(review), *one, "search") for one in drafts])

    assert "makes `test_lib.py::test_starts_empty` fail" in judged[0].refusal
    assert judged[1].test and "passes alone" in judged[2].refusal


def test_a_method_may_use_its_neighbours_private_name_and_must_hold_in_subclasses(review):
    body = (
        "def test_it(self):\n    assert lib.register(1) % 10 == 0\n    lib.names.pop()\n    assert "
    )
    checks = ["lib._steps(2) == 2", "lib._steps(self.size) == 2", "lib._hidden"]
    beside = "test_sizes.py::TestBig::test_size"
    judged = judge_drafts(
        review.bench, [Draft(mutant(review), body + one, beside, "search") for one in checks]
    )

    assert judged[0].test.id == "test_sizes.py::TestBig::test_it"
    assert judged[0].test.private_names == ["_steps"]
    assert "class that inherits" in judged[1].refusal and "`_hidden`" in judged[2].refusal


def test_a_difference_passes_before_even_where_the_new_test_file_cannot_load(review):
    checks = [
        "lib.LIMIT == 1",
        "lib.LIMIT > 0",
        "lib.LIMIT == 3",
        "lib.LIMIT == 1 and os.getcwd().endswith('project')",
    ]
    codes = [f"import os\ndef test_limit(self):\n    assert {check}\n" for check in checks]
    drafts = [DifferenceDraft(code, "test_sizes.py::TestBigger::test_size") for code in codes]
    judged = judge_differences(review.bench, review.suites[0], drafts)

    assert [one.cause for one in judged] == [None, "not_caught", "decoys", "machine"]
    assert [(cell.tree, cell.result) for cell in judged[0].test.grid] == [
        ("base", "passed"),
        ("head", "failed"),
    ]


@pytest.mark.parametrize(
    ("check", "reason"),
    [
        (f"facts.python() == '3.{sys.version_info[1]}'", "this machine"),
        (f"facts.year() == {datetime.date.today().year}", "this machine"),
        (f"facts.user() == '{USER}'", "this machine"),
        ("facts.folder() == 'project'", "this machine"),
        ("not facts.is_writable()", "this machine"),
        ("facts.price() == 21", "git-ignored"),
        (f"facts.signature() == '{hashlib.md5(TOKEN.encode()).hexdigest()}'", "git-ignored"),
        ("facts.year() > 2000 and facts.price() % 3 == 0", ""),
        ("monkeypatch.setattr('sys.version_info', (2, 7)) or facts.python() == '2.7'", ""),
    ],
    ids=["python", "date", "user", "folder", "writable", "number", "hash", "loose", "mocked"],
)
def test_an_offered_test_holds_on_other_machines(review, check, reason):
    test = TIDY.replace("()", "(monkeypatch)", 1)
    draft = Draft(mutant(review), f"import facts\n{test}    assert {check}\n", FIRST, "search")
    [judged] = judge_drafts(review.bench, [draft])

    assert reason in judged.refusal and bool(judged.test) == (not reason)


def mutant(review, number=b"11"):
    at = LIBRARY.index("10")
    mutation = Mutation("lib.py", at, at + 2, number, "number", "", "register")
    info = MutantInfo.model_construct(id=f"m{number.decode()}", path="lib.py")
    return Mutant(info, mutation, review.suites[0])


@pytest.fixture
def review(opened):
    opened.suites[0].project.editor.offered.clear()
    return opened


@pytest.fixture(scope="module")
def opened(tmp_path_factory):
    sizes = BASE_TESTS.replace("import lib", "import lib\n    from lib import register")
    head = {"lib.py": LIBRARY, "test_lib.py": TESTS, "test_sizes.py": sizes}
    base = {"pytest.ini": "", ".gitignore": "local.py", "facts.py": FACTS}
    base |= {"lib.py": "LIMIT = 1\n_steps = abs\n", "test_sizes.py": BASE_TESTS}
    repo = make_repo(tmp_path_factory.mktemp("offer"), base, head)
    (repo / "local.py").write_text(f"RATE = 7\nTOKEN = '{TOKEN}'\n")
    options = Options(
        repo=repo, python=lean_python(), offline=True, runner_args=("-k", "not filtered")
    )
    with open_baselines(options) as review:
        yield review


@pytest.mark.parametrize(
    ("seconds", "slots", "tests"), [(0, 2, 1), (50, 1, 3), (50, 2, 6), (300, 1, 37)]
)
def test_a_short_budget_goes_to_a_few_tests_that_can_pass_the_whole_gate(seconds, slots, tests):
    bench = SimpleNamespace(remaining=seconds, slots=slots)

    assert room_for(bench, SimpleNamespace(start_up=2, pace=9)) == tests
