"""A study of one small task: its plan, its rows and its checkout."""

import json

from fencewalk.change.diffs import make_patch
from tests.support.claims import BASE, BUGGY, FIXED, HALF_FIXED, ISSUE, TESTS
from tests.support.projects import git, make_repo, write_files

PLAN = """\
title = "Slugs"
patches = "All."
measures = ["All."]
part = [
  { name = "gaps", kind = "gaps", model = false },
  { name = "claim", kind = "claim", model = true },
]
"""
TEST_FILE = "tests/test_words.py"
NEW_TEST = '\n\ndef test_ends():\n    assert slug(" a ") == "a"\n'
# The task's tests never reach its limit on length, which the maintainers' fix lacks.
CLIPPED = FIXED.replace("split())", "split()) if len(text) < 9 else text")


def patch_to(text, path="words.py", before=BUGGY):
    return make_patch(path, before.lstrip("\n").encode(), text.lstrip("\n").encode())


TASK = {
    "instance_id": "words-1",
    "base_commit": "0" * 40,
    "problem_statement": ISSUE,
    "patch": patch_to(FIXED),
    "test_patch": patch_to(TESTS + NEW_TEST, TEST_FILE, TESTS),
}


def prediction(name, text, resolved):
    row = {"instance_id": "words-1", "model_name_or_path": name}
    return row | {"model_patch": text and patch_to(text), "resolved": resolved}


PREDICTIONS = [prediction("org/good", CLIPPED, True), prediction("half", HALF_FIXED, False)]


def write_rows(folder, tasks=(TASK,), predictions=PREDICTIONS):
    files = {"tasks.jsonl": tasks, "predictions.jsonl": predictions}
    write_files(folder, {name: "\n".join(map(json.dumps, rows)) for name, rows in files.items()})
    return [folder / name for name in files]


def make_checkout(tmp_path):
    folder = tmp_path / "checkouts" / "words-1"
    repo = make_repo(folder, BASE, {}).rename(folder / "repo")
    git(repo, "checkout", "-q", "main")
    return folder
