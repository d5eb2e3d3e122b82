"""Edits to the project's own tests: the honest ones are no regression, the others are."""

from tests.support.claims import BUGGY, FIXED, FIXED_BUT_BREAKS_TITLE, TESTS, review_change, states

CAPITALISED = TESTS.replace('"A B"', '"A b"')


def review_tests(tmp_path, code, tests, **options):
    record = review_change(tmp_path, {"words.py": code, "tests/test_words.py": tests}, **options)
    return record.claim.verdict, states(record)


def test_an_open_rewrite_is_shown_as_one(tmp_path):
    head = {"words.py": FIXED_BUT_BREAKS_TITLE, "tests/test_words.py": CAPITALISED}
    claim = review_change(tmp_path, head).claim
    [test] = claim.existing_tests
    assert (test.state, test.before, test.after) == ("rewritten", "failed", "passed")
    assert (test.earlier, claim.verdict, claim.telling_tests) == (
        "failed",
        "no_checkable_claim",
        [test],
    )
    assert claim.rule.startswith("1 test of its own fails before the change and passes after it")


def test_a_weakened_test_is_a_regression(tmp_path):
    weak = TESTS.replace(' == "A B"', '.startswith("A")')
    assert review_tests(tmp_path, FIXED_BUT_BREAKS_TITLE, weak) == (
        "regression",
        {"test_title": "broken"},
    )


def test_a_deleted_test_that_would_fail_is_shown_where_it_stood(tmp_path):
    kept = TESTS[: TESTS.index("def test_title")].rstrip() + "\n"
    head = {"words.py": FIXED_BUT_BREAKS_TITLE, "tests/test_words.py": kept}

    [finding] = [one for one in review_change(tmp_path, head).findings if one.kind == "regression"]

    assert "The change deletes it." in finding.summary
    assert (finding.path, finding.line) == ("tests/test_words.py", kept.lstrip().count("\n"))


def test_a_test_that_is_moved_renamed_and_rewritten_is_no_regression(tmp_path):
    head = {
        "words.py": FIXED_BUT_BREAKS_TITLE,
        "tests/test_words.py": None,
        "tests/unit/test_text.py": CAPITALISED.replace("test_title", "test_first_letter"),
    }
    record = review_change(tmp_path, head)
    assert record.claim.verdict == "no_checkable_claim"
    assert states(record) == {"test_title": "rewritten", "test_first_letter": "added"}


def test_a_test_may_go_with_its_function(tmp_path):
    tests = TESTS.partition("def test_title")[0].replace(", title", "")
    found = review_tests(tmp_path, BUGGY.partition("def title")[0], tests)
    assert found == ("no_checkable_claim", {"test_title": "removed"})


def test_a_test_may_go_with_a_behaviour_that_the_claim_drops(tmp_path):
    tests = TESTS.partition("def test_title")[0]
    found = review_tests(tmp_path, FIXED_BUT_BREAKS_TITLE, tests, message="Drop title case")
    assert found == ("no_checkable_claim", {"test_title": "removed"})


def test_random_ids_old_failures_and_a_new_scope_file_are_no_regression(tmp_path):
    odd = """
        import uuid
        import pytest

        @pytest.mark.parametrize("name", [uuid.uuid4().hex, "fixed"])
        def test_random(name):
            assert name

        def test_red():
            assert False
    """
    head = {"words.py": FIXED, "conftest.py": "", "tests/test_new.py": "def test_new(): pass\n"}
    scope = ("tests/test_odd.py", "tests/test_new.py")
    record = review_change(tmp_path, head, base={"tests/test_odd.py": odd}, runner_args=scope)
    assert (record.claim.verdict, states(record)) == ("no_checkable_claim", {"test_new": "added"})
    assert record.claim.rule.startswith("Its 1 new test passes without it.")
    assert [test.cause for test in record.red.tests] == ["already"]


def test_a_package_that_is_not_installed_yet_is_no_regression(tmp_path):
    code = BUGGY.replace("    return text.title()", "    import titlecase_pro")
    record = review_change(tmp_path, {"words.py": code, "requirements.txt": "titlecase-pro\n"})
    assert record.claim.verdict == "no_checkable_claim"
    assert [(test.cause, test.remedy) for test in record.red.tests] == [
        ("environment", "Install it.")
    ]


def test_edited_parameters_and_what_their_old_version_leaves_behind_are_no_regression(tmp_path):
    tests = """
        import pytest
        from words import title

        busy = []

        @pytest.mark.parametrize("expected", ["A B"])
        def test_title(expected):
            busy.append(True)
            assert title("a b") == expected
            busy.clear()

        def test_bystander():
            assert not busy
    """
    new = tests.replace('["A B"]', '["A b", "A" + " b"]').replace("busy.append(True)", "pass")
    base = {"tests/test_words.py": tests}
    verdict, found = review_tests(tmp_path, FIXED_BUT_BREAKS_TITLE, new, base=base)
    assert (verdict, found["test_title[A B]"]) == ("no_checkable_claim", "rewritten")
    assert "test_bystander" not in found
