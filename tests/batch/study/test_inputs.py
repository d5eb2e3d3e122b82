import hashlib
import tomllib

import pytest

from fencewalk.batch.study.plan import Instance, Plan, read_plan, read_rows
from fencewalk.batch.study.study import Checkout
from fencewalk.change.diffs import make_patch
from fencewalk.change.patches import apply_patch
from fencewalk.errors import BadInput
from tests.support.claims import FIXED, TESTS
from tests.support.projects import commit, git, make_repo, write_files
from tests.support.studies import (
    NEW_TEST,
    PLAN,
    PREDICTIONS,
    TASK,
    TEST_FILE,
    make_checkout,
    patch_to,
    prediction,
    write_rows,
)


def rows(tmp_path, more_plan="", only=(), **files):
    plan = Plan.model_validate(tomllib.loads(PLAN + more_plan))
    return read_rows(plan, *write_rows(tmp_path, **files), only)


def test_a_plan_counts_only_as_committed(tmp_path):
    repo = make_repo(tmp_path, {"a": ""}, {})
    path = repo / "plans/plan.toml"
    write_files(repo, {"plans/plan.toml": PLAN})
    git(repo, "add", ".")
    with pytest.raises(BadInput, match="is not committed"):
        read_plan(path)
    commit(repo, {})
    committed = read_plan(path)
    assert committed.sha256 == hashlib.sha256(PLAN.encode()).hexdigest()
    assert committed.commit == git(repo, "rev-parse", "HEAD")
    git(repo, "update-index", "--assume-unchanged", "plans/plan.toml")
    path.write_text(f"{PLAN}seed = 2")
    with pytest.raises(BadInput, match="differs from its last commit"):
        read_plan(path)


def test_patches_get_labels_and_names_of_their_own(tmp_path):
    more = [prediction("Gold", FIXED, True), prediction("org/good", None, False)]
    exclusion = 'exclude = [{ task = "words-1", patch = "half", reason = "Cut off." }]'
    [task] = rows(tmp_path, exclusion, predictions=PREDICTIONS + more).tasks
    assert [(patch.name, patch.label) for patch in task.patches] == [
        ("empty", "empty"),
        ("gold", "right"),
        ("org-good", "right"),
        ("Gold-2", "right"),
        ("org-good-2", "empty"),
    ]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"tasks": []}, "holds none of the tasks"),
        ({"tasks": [TASK, TASK]}, "twice"),
        ({"tasks": [[TASK]]}, "line 1: it is"),
        ({"tasks": [TASK | {"instance_id": "../up"}]}, "`instance_id` is"),
        ({"tasks": [TASK | {"instance_id": "other"}]}, "a patch for words-1"),
        ({"predictions": [prediction("a", FIXED, "no")]}, "`resolved` is 'no'"),
        ({"only": ["other"]}, "no task `other`"),
        ({"more_plan": "tasks = ['other']"}, "names the task `other`"),
        ({"more_plan": "exclude = [{task = 'words-1', reason = 'x'}]"}, "every task"),
        ({"more_plan": "exclude = [{task = 'words-1', patch = 'b', reason = 'x'}]"}, "Choose from"),
    ],
)
def test_bad_rows_are_refused(tmp_path, given, message):
    with pytest.raises(BadInput, match=message):
        rows(tmp_path, **given)


def test_the_tasks_tests_replace_a_patchs_own(tmp_path):
    folder = make_checkout(tmp_path)
    added = make_patch("tests/test_new.py", None, b"pass\n") + make_patch("tests/a.txt", None, b"a")
    checkout = Checkout(folder, Instance(**TASK | {"test_patch": TASK["test_patch"] + added}))
    patch = patch_to(FIXED) + patch_to("", TEST_FILE, TESTS)
    edits = apply_patch(checkout.repo, checkout.with_tests(patch).decode())
    assert edits["words.py"].decode() == FIXED.lstrip("\n")
    assert edits[TEST_FILE].decode() == (TESTS + NEW_TEST).lstrip("\n")
    assert checkout.test_paths(with_tests=True) == (TEST_FILE, "tests/test_new.py")
    assert checkout.test_paths(with_tests=False) == (TEST_FILE,)
