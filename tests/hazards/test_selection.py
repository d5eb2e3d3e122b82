"""We pick the wrong tests for a line."""

from tests.support.shop import EXPECTED, IMPORTS, ORDER, make_shop, statuses


def test_sysmon_first_hit(tmp_path, review):
    test = f"""{IMPORTS}def test_first():
    ships_free({ORDER})

def test_second():
    assert not ships_free({ORDER})
"""
    record = review(make_shop(tmp_path, {"tests/test_shop.py": test}))
    assert statuses(record) == EXPECTED
    # Only the trace can have told a warm worker that the second test runs the line too.
    warm = [test.id for run in record.runs if run.warm for test in run.tests if test.is_failure]
    assert warm == ["tests/test_shop.py::test_second"]
