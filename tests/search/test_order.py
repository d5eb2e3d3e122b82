"""Which scripts get their turn first, where a round has no time for all."""

from types import SimpleNamespace

from fencewalk.languages.python.variants.varier import in_running_order
from fencewalk.languages.variants import Results, Script
from fencewalk.search.intent import Intent
from fencewalk.search.loop import Search
from fencewalk.search.request import Request

SLOW, QUICK = "test_a.py::test_build", "test_b.py::test_parse"


def test_a_slow_test_starts_after_the_quick_ones_but_before_their_second_scripts():
    batches = []
    varier = SimpleNamespace(
        scripts=lambda test: [Script(test, "f(1)"), Script(test, "f(2)")],
        job=batches.append,
        read=lambda result, batch: Results(),
    )
    request = Request(
        gaps=[],
        changes=[],
        own_tests=[SLOW, QUICK],
        slow_tests={SLOW},
        functions={},
        intent=Intent(()),
        base={},
        edits={},
        forbidden=[],
        edits_for=dict,
        allowance=0,
        may_go_on=lambda: True,
    )

    Search(varier, request, list).run()

    assert [script.test for script in batches[0].scripts] == [QUICK, SLOW, QUICK, SLOW]


def test_scripts_that_share_fixtures_run_together_and_the_most_promising_class_first():
    scripts = [Script(QUICK, "f(1)"), Script(SLOW, "f(1)"), Script(QUICK, "f(2)")]

    assert [script.test for script in in_running_order(scripts)] == [QUICK, QUICK, SLOW]
