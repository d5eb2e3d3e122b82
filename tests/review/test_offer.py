"""Drafts that pass alone in the sandbox, but may not among other tests or on another machine."""

import datetime
import hashlib
import sys

import pytest

from fencewalk.languages.interface import Mutation
from fencewalk.record.gaps import MutantInfo
from fencewalk.review.mutant import Mutant
from fencewalk.review.offer import Draft, judge_drafts
from fencewalk.review.options import Options
from fencewalk.review.pipeline import open_baselines
from fencewalk.sandbox.process import USER
from tests.support.projects import lean_python, make_repo

LIBRARY = """names = []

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
def test_an_offered_test_keeps_the_suite_green(review, path, source, reason):
    judged = judge(review, path, source)

    assert reason in judged.refusal and bool(judged.test) == (not reason)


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
    source = CHECK.replace("lib\n", "facts, lib\n").replace("()", "(monkeypatch)")
    judged = judge(review, "test_a.py", f"{source}    lib.names.pop()\n    assert {check}\n")

    assert reason in judged.refusal and bool(judged.test) == (not reason)


def judge(review, path, source):
    at = LIBRARY.index("10")
    mutation = Mutation("lib.py", at, at + 2, b"11", "number", "11", "register")
    mutant = Mutant(MutantInfo.model_construct(id="m1", path="lib.py"), mutation, review.suites[0])
    return judge_drafts(review.bench, [Draft(mutant, path, source, "search")])[0]


@pytest.fixture(scope="module")
def review(tmp_path_factory):
    head = {"lib.py": LIBRARY, "test_lib.py": TESTS}
    base = {"pytest.ini": "", ".gitignore": "local.py", "facts.py": FACTS}
    repo = make_repo(tmp_path_factory.mktemp("offer"), base, head)
    (repo / "local.py").write_text(f"RATE = 7\nTOKEN = '{TOKEN}'\n")
    options = Options(
        repo=repo, python=lean_python(), offline=True, runner_args=("-k", "not filtered")
    )
    with open_baselines(options) as review:
        yield review
