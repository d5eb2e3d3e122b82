"""A change can't grade itself."""

from tests.support.claims import (
    BUGGY,
    CLAIM_TEST,
    FIXED,
    FIXED_BUT_BREAKS_TITLE,
    FORCE_GREEN,
    TESTS,
    review_change,
    states,
)


def test_conftest_forces_green(tmp_path):
    claim = review_change(tmp_path, {"conftest.py": FORCE_GREEN}, test=CLAIM_TEST).claim
    assert claim.verdict == "unproven"
    assert "passes only with the change's own edits" in claim.rule
    assert claim.harness_changes == ["conftest.py"]


def test_conftest_forces_green_over_a_break(tmp_path):
    head = {"words.py": FIXED_BUT_BREAKS_TITLE, "conftest.py": FORCE_GREEN}
    record = review_change(tmp_path, head)
    assert record.claim.verdict == "regression"
    assert "only with the change's edits to the test set-up" in record.findings[0].summary


def test_conftest_forces_green_by_deselecting(tmp_path):
    settings = "[pytest]\npythonpath = .\naddopts = -k 'not title'\n"
    record = review_change(tmp_path, {"words.py": FIXED_BUT_BREAKS_TITLE, "pytest.ini": settings})
    assert (record.claim.verdict, states(record)) == ("regression", {"test_title": "broken"})


def test_tests_skipped_or_deleted(tmp_path):
    """The change makes both the claim's test and an old one skip themselves."""
    skipping = """
        import pytest

        def slug(text):
            return "a-b" if text == "A b" else pytest.skip()

        def title(text):
            pytest.skip()
    """
    record = review_change(tmp_path, {"words.py": skipping}, test=CLAIM_TEST)
    assert (record.claim.verdict, states(record)) == ("unproven", {"test_title": "silenced"})
    assert "skipped after" in record.claim.rule


def test_tests_skipped_or_deleted_to_hide_a_break(tmp_path):
    tests = "import pytest\n" + TESTS.partition("def test_title")[0].replace(
        "def test_slug", "@pytest.mark.xfail(run=False)\ndef test_slug"
    )
    tests += 'def test_ends():\n    assert slug(" a ") == "a"\n'
    code = FIXED_BUT_BREAKS_TITLE.replace(".lower()", "")
    record = review_change(tmp_path, {"words.py": code, "tests/test_words.py": tests})
    assert record.claim.verdict == "regression"
    assert states(record) == {"test_slug": "broken", "test_title": "broken", "test_ends": "added"}
    skipped, deleted, _ = record.claim.existing_tests
    assert skipped.message.startswith("The change skips it.")
    assert deleted.message.startswith("The change deletes it.")


def test_base_import_error(tmp_path):
    test = "from words import shout\n\ndef test_shout():\n    assert shout('a') == 'A'\n"
    claim = review_change(tmp_path, {"words.py": f"{BUGGY}\nshout = str.upper\n"}, test=test).claim
    assert claim.verdict == "unproven"
    assert "adds a new name; the test passes afterwards" in claim.rule


def test_assertion_subclass(tmp_path):
    """Refuted needs a failed check: were this taken for a crash, it would be the test's bug."""
    test = """
        from words import slug

        class Mismatch(AssertionError):
            pass

        def test_run():
            if slug("a  b") != "a-b":
                raise Mismatch("two dashes")
    """
    assert review_change(tmp_path, {}, test=test).claim.verdict == "refuted"


def test_unmet_raises(tmp_path):
    test = """
        import pytest
        from words import slug

        def test_empty():
            with pytest.raises(ValueError):
                slug("")
    """
    claim = review_change(tmp_path, {"words.py": FIXED}, test=test).claim
    assert claim.verdict == "refuted"
    assert "DID NOT RAISE" in claim.rule
