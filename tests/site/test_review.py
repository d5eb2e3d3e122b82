from fencewalk.site.review import Review
from tests.support.records import gap_record


def test_a_mutant_faced_the_tests_of_the_innermost_folder_that_holds_it():
    record = gap_record()
    record.suites = [record.suites[0].model_copy(update={"root": root}) for root in ("", "app")]
    review = Review(record, "index.html")
    for path, root in (("app/a.py", "app"), ("apps/a.py", "")):
        assert review.suite(record.mutants[0].model_copy(update={"path": path})).root == root
