import pytest

from fencewalk.errors import CannotReview
from fencewalk.review import baseline, pipeline
from fencewalk.review.options import Options
from fencewalk.review.progress import Progress
from tests.support.claims import BASE, BUGGY, FIXED, FIXED_BUT_BREAKS_TITLE, TESTS, review_change
from tests.support.projects import lean_python, make_repo, review_repo, write_files

ONLY_RED = ("gaps", "claim", "probes")


def causes(record):
    return {test.id.partition("::")[2]: test.cause for test in record.red.tests}


def test_red_tests_lead_and_are_said_at_once_whatever_is_skipped(tmp_path):
    old = f"{TESTS}\n\ndef test_old():\n    assert slug('') == '-'\n"
    new = f"{old}\n\ndef test_new():\n    assert slug('a') == 'b'\n"
    head = {"words.py": FIXED_BUT_BREAKS_TITLE, "tests/test_words.py": new}
    repo = make_repo(tmp_path, BASE | {"tests/test_words.py": old}, head)
    said, progress = [], Progress()
    progress.say = said.append
    options = Options(repo=repo, base="main", python=lean_python(), offline=True, skip=ONLY_RED)
    record = pipeline.run_review(options, progress)
    assert causes(record) == {"test_title": "broken", "test_new": "new", "test_old": "already"}
    assert record.red.settled
    assert [finding.kind for finding in record.headlines] == ["regression", "failing"]
    assert sum(line.startswith("Red ") for line in said) == 2


@pytest.mark.parametrize(
    ("code", "arguments", "test"),
    [
        (BUGGY.replace("return text.title()", "time.sleep(999)"), (), "test_title"),
        (f"{BUGGY}\ntime.sleep(999)\n", ("tests",), ""),
    ],
    ids=["in a test", "in an import"],
)
def test_a_hang_is_red_and_no_slow_suite(tmp_path, monkeypatch, code, arguments, test):
    monkeypatch.setattr(baseline, "WHOLE_SUITE_SHARE", 1 / 60)
    monkeypatch.setattr(baseline, "LAST_SCOPE_SHARE", 1 / 50)
    monkeypatch.setattr(baseline, "TIMEOUT_FLOOR", 1)
    record = review_change(tmp_path, {"words.py": f"import time\n{code}"}, runner_args=arguments)
    assert causes(record) == {test: "hangs"}
    assert (record.status, record.claim.verdict) == ("complete", "regression")
    assert record.suites[0].scope != "nearest"


def test_a_new_test_that_never_ends_is_red(tmp_path, monkeypatch):
    monkeypatch.setattr(baseline, "WHOLE_SUITE_SHARE", 1 / 60)
    monkeypatch.setattr("fencewalk.review.gate.red.NEW_TEST_PATIENCE", 1)
    tests = f"{TESTS}\n\ndef test_new():\n    __import__('time').sleep(999)\n"
    record = review_change(tmp_path, {"words.py": FIXED, "tests/test_words.py": tests})
    assert causes(record) == {"test_new": "new"}


def test_a_test_that_fails_only_after_another_is_still_broken(tmp_path):
    base = {
        "tests/test_a.py": "import words\ndef test_a(): words.slug('a')",
        "tests/test_z.py": "import words\ndef test_z(): assert not hasattr(words, 'last')",
    }
    leaky = BUGGY.replace("slug(text):\n", "slug(text):\n    globals()['last'] = text\n")
    record = review_change(tmp_path, {"words.py": leaky}, base=base, skip=ONLY_RED)
    assert causes(record) == {"test_z": "broken"}


def test_moving_a_failing_test_does_not_make_it_new(tmp_path):
    tests = f"{TESTS}\n\ndef test_old():\n    assert slug('') == '-'\n"
    head = {"words.py": FIXED, "tests/test_words.py": None, "tests/test_text.py": tests}
    record = review_change(tmp_path, head, base={"tests/test_words.py": tests}, skip=ONLY_RED)
    assert causes(record) == {"test_old": "already"}


def test_what_the_sandbox_withholds_is_not_red(tmp_path):
    tests = """
        import os, pytest

        @pytest.mark.skipif("SHOP_REGION" not in os.environ, reason="needs SHOP_REGION")
        def test_skipped():
            pass

        def test_variable():
            assert os.environ["SHOP_REGION"]

        def test_default():
            assert os.environ.get("SHOP_REGION") == "north"

        def test_file():
            assert open("shop.pem").read()
    """
    base = BASE | {".gitignore": ".env\n*.pem\n"}
    repo = make_repo(tmp_path, base, {"words.py": FIXED, "tests/test_shop.py": tests})
    write_files(repo, {".env": "SHOP_REGION=north\n", "shop.pem": "key"})
    record = review_repo(repo, base="main", skip=ONLY_RED)
    assert set(causes(record).values()) == {"environment"}
    assert record.red.settled and not record.findings
    skip, variable, file = (note.text for note in record.not_checked if note.topic == "environment")
    assert "test_default" in variable and "--pass-env SHOP_REGION" in variable
    assert skip.startswith("1 test is skipped here") and "--pass-env SHOP_REGION" in skip
    assert "`shop.pem`" in file


def test_what_an_earlier_test_run_left_behind_is_not_red(tmp_path):
    tests = "def test_lock(): open('tests/lock', 'x').close()"
    base = BASE | {"tests/test_lock.py": tests}
    repo = make_repo(tmp_path, base, {"words.py": FIXED_BUT_BREAKS_TITLE})
    write_files(repo, {"tests/lock": ""})
    record = review_repo(repo, base="main", skip=ONLY_RED)
    assert causes(record) == {"test_title": "broken", "test_lock": "environment"}
    assert any("without the untracked `tests/lock`" in note.text for note in record.not_checked)


def test_where_no_test_starts_it_names_the_variable_that_the_set_up_reads(tmp_path, monkeypatch):
    monkeypatch.setenv("IN_MEMORY", "1")
    base = {"tests/conftest.py": "import os\nif not os.getenv('IN_MEMORY'):\n    import a_driver"}
    with pytest.raises(CannotReview, match="--pass-env IN_MEMORY"):
        review_change(tmp_path, {"words.py": FIXED}, base=base)


@pytest.mark.parametrize("step", ["open_review", "run_baseline", "find_red"])
def test_an_interruption_at_any_step_leaves_a_record(tmp_path, monkeypatch, step):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr(pipeline, step, interrupt)
    record = review_change(tmp_path, {"words.py": FIXED})
    assert (record.status, record.red.settled) == ("interrupted", False)
