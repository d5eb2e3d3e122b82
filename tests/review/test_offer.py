"""Drafts that pass alone, among real tests that share their module's state."""

import pytest

from fencewalk.languages.interface import Mutation
from fencewalk.record.gaps import Mutant
from fencewalk.review.context import Case
from fencewalk.review.offer import Draft, judge_drafts
from fencewalk.review.options import Options
from fencewalk.review.pipeline import open_context
from tests.support.projects import lean_python, make_repo

LIBRARY = """names = []

def register(name):
    names.append(name)
    return len(names) * 10
"""
TESTS = """
    import time
    import lib

    def test_starts_empty():
        assert lib.names == []

    def test_slow():
        time.sleep(1.1)
        lib.register("slow")

    def test_needs_the_slow_one():
        assert "slow" in lib.names

    def test_register():
        assert lib.register("a")

    def test_filtered_out():
        raise SystemExit
"""
CHECK = "import lib\n\ndef test_it():\n    assert lib.register('x') == 10\n"


@pytest.mark.parametrize(
    ("path", "source", "reason"),
    [
        ("test_a.py", CHECK + "    lib.names.pop()\n", ""),
        ("test_a.py", CHECK, "makes `test_lib.py::test_starts_empty` fail"),
        ("test_z.py", CHECK + "    lib.names.pop()\n", "passes alone"),
    ],
    ids=["tidy", "leaves state", "needs a fresh state"],
)
def test_an_offered_test_keeps_the_suite_green(context, path, source, reason):
    at = LIBRARY.index("10")
    mutation = Mutation("lib.py", at, at + 2, b"11", "number", "11", "register")
    case = Case(Mutant.model_construct(id="m1", path="lib.py"), mutation, context.suites[0])

    [judged] = judge_drafts(context, [Draft(case, path, source, "search")])

    assert reason in judged.refusal and bool(judged.test) == (not reason)


@pytest.fixture(scope="module")
def context(tmp_path_factory):
    head = {"lib.py": LIBRARY, "test_lib.py": TESTS}
    repo = make_repo(tmp_path_factory.mktemp("offer"), {"pytest.ini": ""}, head)
    options = Options(
        repo=repo, python=lean_python(), offline=True, runner_args=("-k", "not filtered")
    )
    with open_context(options) as context:
        yield context
