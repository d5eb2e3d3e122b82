"""A small change with one gap, reviewed once, for the commands that work through findings."""

import atexit
import functools
import shutil
import tempfile
from pathlib import Path

from fencewalk.review.options import Options
from fencewalk.review.pipeline import run_review
from fencewalk.review.store import keep_run
from tests.support.projects import lean_python, make_repo

BASE = """\
def currency():
    return "EUR"


def fare(age):
    return 10
"""
FARES = BASE.replace("    return 10", "    if age >= 65:\n        return 5\n    return 10")
TESTS = """\
import fares


def test_adult():
    assert fares.fare(30) == 10


def test_senior():
    assert fares.fare(80) == 5
"""
CLOSING = "\n\ndef test_edge():\n    assert [fares.fare(64), fares.fare(65)] == [10, 5]\n"
GAPS_ONLY = ("witness", "claim", "probes")


def review_and_keep(repo, skip=GAPS_ONLY, **options):
    options = Options(repo=repo, python=lean_python(), skip=skip, jobs=1, **options)
    record = run_review(options)
    keep_run(record, repo, options)
    return record


@functools.cache
def _original():
    folder = Path(tempfile.mkdtemp(prefix="fares-"))
    atexit.register(shutil.rmtree, folder)
    base = {"fares.py": BASE, "test_fares.py": TESTS, "fencewalk.toml": f"skip = {list(GAPS_ONLY)}"}
    repo = make_repo(folder, base, {"fares.py": FARES})
    return repo, review_and_keep(repo)


def reviewed_fares(tmp_path):
    """A checkout of its own, and the record of its latest review."""
    repo, record = _original()
    return shutil.copytree(repo, tmp_path / "project"), record.model_copy(deep=True)
