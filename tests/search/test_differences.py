from dataclasses import replace

import pytest

from fencewalk.languages.interface import Mutation
from fencewalk.languages.variants import IT, Function, Rewrite, Script
from fencewalk.search.differences import Intent, sort_differences
from fencewalk.search.goals import Goal, Target
from fencewalk.search.leads import kills
from fencewalk.search.notebook import Notebook, Variant
from tests.support.observations import VARIER, crashes, gives, refuses

MISTAKE = Mutation("lib.py", 0, 1, b"", "boundary", "", "top")
TOP = Function("lib.py", "top", range(1, 6), MISTAKE)
OWN = Script("test_lib.py::test_top", "top([1])")
CHANGED = {("lib.py", 3), ("lib.py", 4)}


def noted(notebook, before, now, *, cost=1.0, lines=(2, 3, 4)):
    """With no cost, it is the test's own input."""
    variant = Variant(OWN, OWN)
    if cost:
        code = f"top({len(notebook.entries)})"
        variant = Variant(Script(OWN.test, code), OWN, (Rewrite(code, "", "", cost),))
    entry = notebook.add(variant, replace(now, lines=frozenset(("lib.py", n) for n in lines)))
    entry.on_base = before
    return entry


def sorts(notebook, *, told=(), is_refactoring=False):
    found = sort_differences(notebook, VARIER, Intent(CHANGED, told, is_refactoring))
    return [(one.sort, one.shift) for one in found]


@pytest.fixture
def notebook():
    return Notebook(VARIER, [TOP], ["decoy"])


@pytest.mark.parametrize(
    ("before", "now", "wanted"),
    [
        (gives(0), crashes(), [("suspect", "crashes")]),
        (refuses(), gives(0), [("suspect", "accepts")]),
        (gives([1]), gives([]), [("suspect", "loses")]),
        (gives(0), refuses(line=2), [("suspect", "refuses")]),
        # The check is the change's own.
        (gives(0), refuses(line=3), [("listed", "refuses")]),
        (gives(0), gives(1), [("listed", "alters")]),
        (gives(0), gives(0), []),
        # The call needs the new code.
        (crashes("AttributeError"), gives(0), []),
        (gives("a decoy"), gives("b"), []),
    ],
)
def test_a_difference_is_sorted_by_what_it_does_to_a_caller(notebook, before, now, wanted):
    noted(notebook, before, now)

    assert sorts(notebook) == wanted


def test_a_crash_that_the_change_mended_is_no_suspect(notebook):
    noted(notebook, crashes(), gives(0))

    assert "suspect" not in dict(sorts(notebook))


def test_an_input_that_no_caller_could_mean_is_left_out(notebook):
    noted(notebook, gives(0), crashes(), cost=5)

    assert sorts(notebook) == []


def test_what_the_changes_own_test_shows_is_intended_but_excuses_no_crash(notebook):
    noted(notebook, refuses(), gives(1), cost=0)
    noted(notebook, refuses(), gives(2))
    noted(notebook, gives(3), crashes())

    assert sorts(notebook) == [("suspect", "crashes"), ("intended", "accepts")]


def test_a_refactoring_may_alter_only_what_it_names(notebook):
    noted(notebook, gives(0), gives(1))

    assert sorts(notebook, is_refactoring=True) == [("suspect", "alters")]
    assert sorts(notebook, is_refactoring=True, told={"top"}) == [("intended", "alters")]


def test_calls_with_one_cause_are_one_difference_at_the_line_that_only_they_run(notebook):
    noted(notebook, gives(0), gives(0), lines=(2, 3))
    far, near = (noted(notebook, gives(0), crashes(), cost=cost) for cost in (1.5, 1))
    [found] = sort_differences(notebook, VARIER, Intent(CHANGED, (), is_refactoring=False))

    assert found.cause == ("lib.py", 4)
    assert [lead.entry for lead in found.leads] == [near, far]


def test_a_value_that_differs_between_two_runs_is_no_difference(notebook):
    entry = noted(notebook, gives(0), gives(1))
    notebook.add(entry.variant, gives(2))

    assert sorts(notebook) == []


def test_a_kill_never_pins_a_crash_and_prefers_what_the_base_does_too(notebook):
    entries = [
        noted(notebook, gives(0), crashes()),
        noted(notebook, gives(0), gives(1)),
        noted(notebook, gives(1), gives(1)),
    ]
    for entry in entries:
        entry.on_mutants[MISTAKE] = gives(9)
    leads = kills(notebook, Goal([TOP], [], [Target("m1", MISTAKE)]), entries)

    assert [lead.entry for lead in leads] == [entries[2], entries[1]]
    assert {lead.contrast.check.look for lead in leads} == {IT}
