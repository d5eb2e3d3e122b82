import pytest

from fencewalk.errors import CannotReview
from fencewalk.languages.interface import Selection
from fencewalk.record.record import to_json
from fencewalk.review.bench import Trial
from fencewalk.review.gaps.lens import enter_gaps, find_gaps, mutate
from fencewalk.review.opening import open_review
from fencewalk.review.options import Options
from fencewalk.review.pipeline import open_baselines
from fencewalk.review.progress import Progress
from tests.support.projects import commit, git, lean_python, make_repo, review_repo

GAPS_ONLY = {"skip": ("witness", "claim")}
GRADE = "def grade(score):\n    return score >= 50\n"
TESTS = "from grades import grade\ndef test_grade():\n    assert grade(90) and not grade(10)\n"


@pytest.fixture
def repo(tmp_path):
    return make_repo(tmp_path, {"grades.py": ""}, {"grades.py": GRADE, "test_grades.py": TESTS})


def test_ids_last_when_lines_move_and_a_second_review_is_served_from_the_cache(repo):
    first = review_repo(repo, **GAPS_ONLY)
    assert review_repo(repo, **GAPS_ONLY).runs == first.runs
    commit(repo, {"grades.py": f"# A comment.\n\n{GRADE}"})
    moved = review_repo(repo, **GAPS_ONLY)
    assert [(f.id, f.line + 2) for f in first.findings] == [(f.id, f.line) for f in moved.findings]
    assert [mutant.id for mutant in first.mutants] == [mutant.id for mutant in moved.mutants]
    assert len(first.headlines) == 1


@pytest.mark.parametrize(
    ("check", "is_reused"),
    [
        ("open('data.txt').read()", True),
        ("open('README').read()", False),
        ("__import__('os').system('cat README') == 0", False),
        ("__import__('os').path.getsize('README')", False),
    ],
)
def test_a_result_is_reused_until_a_file_that_was_read_changes(tmp_path, check, is_reused):
    base = {"README": "old", "data.txt": "1", "test_a.py": f"def test_a(): assert {check}\n"}
    repo = make_repo(tmp_path, base, {"grades.py": GRADE})
    options = {"skip": ("gaps", "claim")}
    first = review_repo(repo, **options)
    commit(repo, {"README": "newer"})
    assert (review_repo(repo, **options).runs == first.runs) == is_reused


def test_a_run_outlasts_an_edit_to_code_that_it_does_not_see(tmp_path):
    base = {"grades.py": "", "test_other.py": "def test_a(): pass\n"}
    repo = make_repo(tmp_path, base, {"grades.py": GRADE, "test_grades.py": TESTS})

    def durations(edits):
        commit(repo, edits)
        with open_review(Options(repo=repo, python=lean_python(), jobs=1), Progress()) as review:
            [suite], one_file = review.suites, Selection(("test_grades.py",))
            trials = [
                Trial(suite, "baseline", Selection()),
                Trial(suite, "baseline", one_file),
                Trial(suite, "regression", one_file, {"grades.py": b""}),
            ]
            return [ran.result.duration for ran in review.bench.run(trials)]

    first = durations({})
    second = durations({"test_other.py": "def test_b(): pass\n"})
    third = durations({"grades.py": GRADE.replace("50", "60")})
    assert [one in first for one in second] == [False, True, True]
    assert [one in first + second for one in third] == [False, False, True]


def test_a_cache_that_came_with_the_change_is_never_read(repo):
    first = review_repo(repo, head="change", skip=("gaps", "claim"))
    git(repo, "add", "-f", ".fencewalk/cache")
    assert review_repo(repo, head="change", skip=("gaps", "claim")).runs[0] != first.runs[0]


def test_a_linked_workspace_is_refused(repo, tmp_path):
    (repo / ".fencewalk").symlink_to(tmp_path)
    with pytest.raises(CannotReview, match="is a link"):
        review_repo(repo)


def test_an_unreached_branch_and_its_condition_are_one_headline(repo):
    guarded = GRADE.replace(
        "    return", "    if score < 0:\n        log = [score]\n        return log\n    return"
    )
    commit(
        repo,
        {
            "grades.py": guarded,
            "test_grades.py": TESTS + "    assert grade(50) and not grade(49)\n",
        },
    )
    record = review_repo(repo, **GAPS_ONLY)
    [headline] = record.headlines
    assert (headline.kind, headline.line, headline.end_line) == ("unreached", 3, 4)
    assert record.mutant(headline.mutant).confirmed
    assert record.findings == [headline]
    assert {record.mutant(mutant).line for mutant in headline.mutants} == {2, 3, 4}


def test_unreached_lines_are_listed_without_the_code_that_runs_between_them(tmp_path):
    code = "def f(x):\n if x < 0:\n  return {}\n if x > 9:\n  return {}\n return x\n"
    base = {"m.py": code.format(1, 2), "test_m.py": "from m import f\ndef test_f(): assert f(2)\n"}
    repo = make_repo(tmp_path, base, {"m.py": code.format("x + 1", "x - 2")})
    [headline] = review_repo(repo, **GAPS_ONLY).headlines
    assert headline.summary.startswith("No test runs lines 3 and 5 of `f`")


def test_a_trace_that_upsets_a_test_shows_no_line_unreached(repo):
    reads_source = TESTS.replace("    assert", '    assert len(open("grades.py").read()) < 99 and')
    commit(repo, {"test_grades.py": reads_source})
    statuses = {mutant.status for mutant in review_repo(repo, **GAPS_ONLY).mutants}
    assert "missed" in statuses and "unreached" not in statuses


def test_a_test_that_another_lens_finds_flaky_loses_its_kills(repo):
    options = Options(repo=repo, python=lean_python(), **GAPS_ONLY)
    with open_baselines(options) as review:
        [suite] = review.suites
        mutants = mutate(review, suite)
        find_gaps(review)
        caught = [mutant.info for mutant in mutants if mutant.status.name == "caught"]
        suite.flaky.add("test_grades.py::test_grade")
        enter_gaps(review)
    assert {mutant.status for mutant in caught} == {"not_run"}
    assert any(note.text.startswith("Flaky") for note in review.record.not_checked)


def test_a_missing_module_is_no_reason_to_open_the_network(tmp_path):
    with pytest.raises(CannotReview, match="ModuleNotFoundError") as refusal:
        review_repo(make_repo(tmp_path, {"test_a.py": "import absent"}, {"grades.py": GRADE}))
    assert "--allow-network" not in str(refusal.value)


def test_ignored_lines_and_files_are_listed(tmp_path):
    base = {"pyproject.toml": '[tool.fencewalk]\nignore = ["old.py"]\n', "test_grades.py": TESTS}
    head = {
        "grades.py": GRADE.replace("50", "50  # fencewalk: ignore"),
        "old.py": GRADE,
        "a.go": "x",
    }
    record = review_repo(make_repo(tmp_path, base, head), **GAPS_ONLY)
    assert record.mutants == []
    topics = {(note.path, note.topic) for note in record.not_checked}
    assert topics >= {("grades.py", "ignored"), ("old.py", "ignored"), ("a.go", "file")}


def test_the_helpers_and_examples_of_a_sub_project_are_no_source(tmp_path):
    base = {"backend/pyproject.toml": "[project]", "backend/test/test_a.py": "def test_a(): pass"}
    head = {"backend/examples/demo.py": GRADE, "backend/test/helpers.py": GRADE}
    record = review_repo(make_repo(tmp_path, base, head), **GAPS_ONLY)
    assert ([file.role for file in record.change.files], record.mutants) == (["other", "test"], [])


def test_a_slow_suite_gets_its_nearest_tests(tmp_path):
    slow = "import time\n" + "".join(f"def test_{n}(): time.sleep(1)\n" for n in range(600))
    head = {"grades.py": GRADE, "test_grades.py": TESTS, "test_z.py": "def test_z(): pass"}
    record = review_repo(
        make_repo(tmp_path, {"test_a_slow.py": slow}, head), budget=60, **GAPS_ONLY
    )
    [suite] = record.suites
    assert (suite.scope, suite.arguments) == ("nearest", ["test_grades.py", "test_z.py"])
    assert not record.headlines[0].summary.startswith("No test checks")


def test_out_of_budget_the_rest_is_not_run(repo):
    record = review_repo(repo, budget=0.01)
    assert record.status == "out_of_budget"
    assert {mutant.status for mutant in record.mutants} == {"not_run"}
    assert record.findings == []


@pytest.mark.parametrize(
    ("tests", "message"),
    [
        ("def test_a(): assert 0", "No test passes"),
        ("import pytest\ndef test_a(): pytest.skip()", "skipped"),
        ("", "found no tests"),
        ("def test_a(): raise ConnectionRefusedError", "--allow-network"),
    ],
)
def test_a_suite_that_can_tell_nothing_is_refused(tmp_path, tests, message):
    with pytest.raises(CannotReview, match=message):
        review_repo(make_repo(tmp_path, {"test_a.py": tests}, {"grades.py": GRADE}))


def test_passed_values_and_paths_stay_out_of_the_record(repo, monkeypatch):
    monkeypatch.setenv("DB_URL", "postgres://user:hunter22@db/x")
    telling = """
        import os, pytest
        from grades import grade
        @pytest.mark.parametrize("url", [os.environ["DB_URL"]])
        def test_tells(url):
            assert grade(0), (url, url.split(":")[2][:8], __file__, pytest.__file__, os.__file__)
    """
    commit(repo, {"test_telling.py": telling})
    record = review_repo(repo, pass_env=("DB_URL",), skip=("witness",))
    assert "test_tells[<DB_URL>]" in record.findings[-1].caveat
    text = to_json(record).decode()
    assert "<DB_URL>" in text and "hunter22" not in text and str(repo) not in text
    assert (record.setup.jobs, record.setup.passed_env) == (1, ["DB_URL"])


def test_a_change_to_prose_runs_nothing(tmp_path):
    record = review_repo(make_repo(tmp_path, {"a.py": ""}, {"README.md": "Hello"}))
    assert (record.status, record.runs, record.claim.verdict) == (
        "complete",
        [],
        "no_checkable_claim",
    )


def test_lines_whose_own_tests_cannot_start_are_no_gap(repo):
    tests = {"test_grades.py": f"import absent\n{TESTS}", "test_other.py": "def test_a(): pass"}
    commit(repo, {**tests, "requirements.txt": "absent\n"})
    record = review_repo(repo, **GAPS_ONLY)
    assert not [finding for finding in record.findings if finding.mutant]
    assert {(mutant.status, mutant.reason) for mutant in record.mutants} == {
        ("not_run", "test_grades.py is for this code, but does not pass here.")
    }
