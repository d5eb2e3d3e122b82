from dataclasses import replace

import pytest

from fencewalk.languages.interface import Mutation
from fencewalk.languages.variants import IT, Function, Observation, Rewrite, Script, Thrown
from fencewalk.search.differences import sort_differences
from fencewalk.search.goals import Goal, Target
from fencewalk.search.intent import Intent
from fencewalk.search.leads import kills
from fencewalk.search.notebook import Notebook, Variant
from tests.support.observations import VARIER, crashes, gives, refuses

MISTAKE = Mutation("lib.py", 0, 1, b"", "boundary", "", "top")
TOP = Function("lib.py", "top", range(1, 6), MISTAKE)
OWN = Script("test_lib.py::test_top", "top([1])")
NO_ROW = Observation({}, Thrown("DoesNotExist", is_deliberate=True, is_misuse=True))
CHANGED = {("lib.py", 3), ("lib.py", 4)}


def noted(notebook, before, now, *, cost=1.0, lines=(2, 3, 4), code="", way="other data"):
    """With no cost, it is the test's own input."""
    variant = Variant(OWN, OWN)
    if cost:
        code = code or f"top([{len(notebook.entries)}, 0])"
        variant = Variant(Script(OWN.test, code), OWN, (Rewrite(code, way, "", cost),))
    entry = notebook.add(variant, replace(now, lines=frozenset(("lib.py", n) for n in lines)))
    entry.on_base = before
    return entry


def misused(name="TypeError", message="top() missing 1 required positional argument: 'n'"):
    return Observation({}, Thrown(name, message, is_misuse=True))


@pytest.mark.parametrize(
    ("code", "wanted"), [("run(['--version'])", []), ("next_version('1.2.0')", ["suspect"])]
)
def test_the_version_number_of_a_release_is_no_difference(notebook, code, wanted):
    noted(notebook, gives("top 1.2.3"), gives("top 1.3.0"), code=code)

    assert [sort for sort, _ in sorts(notebook)] == wanted


def sorts(notebook, **intent):
    found = sort_differences(notebook, VARIER, Intent(CHANGED, [TOP], **intent))
    return [(one.sort, one.shift) for one in found]


@pytest.fixture
def notebook():
    return Notebook(VARIER, [TOP], ["decoy"])


@pytest.mark.parametrize(
    ("before", "now", "wanted"),
    [
        (gives(0), crashes(), [("suspect", "crashes")]),
        (refuses(), gives(0), [("suspect", "accepts")]),
        (gives([1]), gives([]), [("suspect", "empties")]),
        (gives(0), refuses(line=2), [("suspect", "refuses")]),
        # The check is the change's own.
        (gives(0), refuses(line=3), [("listed", "refuses")]),
        (gives(0), gives(1), [("suspect", "alters")]),
        (gives(0), NO_ROW, [("suspect", "alters")]),
        (gives(False), gives(None), [("suspect", "retypes")]),
        (gives("1"), gives(1), [("suspect", "retypes")]),
        (gives("http://me@host"), gives("http://host"), [("suspect", "drops")]),
        (gives({"a": "b"}), gives({"a": " b "}), [("suspect", "respaces")]),
        (gives({"a": "b"}), gives({"a": "\nb"}), [("suspect", "respaces")]),
        (gives({"a": 1, "b": 2}), gives({"b": 2, "a": 1}), [("listed", "reorders")]),
        (gives([1, 2]), gives([2, 1]), [("suspect", "alters")]),
        (gives({"a": [None]}), gives({"a": None}), [("listed", "unwraps")]),
        (gives("12 B"), gives("12.5 B"), [("suspect", "adds")]),
        (gives(0), misused(), [("suspect", "misfits")]),
        (refuses(), crashes(), [("suspect", "breaks down")]),
        (refuses(), refuses("KeyError"), [("listed", "rewords")]),
        (gives(0), gives(0), []),
        # The call needs the new code.
        (misused("AttributeError"), gives(0), []),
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

    assert sorts(notebook, telling={OWN.test}) == [("suspect", "crashes"), ("intended", "accepts")]


def test_a_tests_own_input_shows_nothing_if_the_test_passes_on_the_base_too(notebook):
    noted(notebook, gives(False), gives(None), cost=0)

    assert sorts(notebook) == [("suspect", "retypes")]
    assert sorts(notebook, telling={OWN.test}) == [("intended", "retypes")]


def test_one_difference_in_two_functions_is_one_suspect():
    other = replace(TOP, name="other", lines=range(6, 9))
    notebook = Notebook(VARIER, [TOP, other], [])
    for line in (3, 7):
        noted(notebook, gives(0), gives(1), lines=(line,))

    assert sorts(notebook) == [("suspect", "alters")]


def test_a_tested_difference_explains_only_calls_that_run_its_cause(notebook):
    noted(notebook, gives(0), gives(0), lines=(2,))
    noted(notebook, gives(0), gives(1), cost=0, lines=(2, 3))
    other = Script("test_lib.py::test_other", "top([])")
    noted(notebook, gives(0), gives(2), lines=(2, 4)).variant = Variant(other, other)

    assert sorts(notebook, telling={OWN.test}) == [("suspect", "alters"), ("intended", "alters")]


def test_a_test_of_the_change_that_the_search_could_not_follow_may_explain_a_value(notebook):
    noted(notebook, gives(0), gives(1))
    noted(notebook, gives(0), crashes())

    found = sorts(notebook, entered={"test_lib.py::test_files": [TOP]})

    assert found == [("suspect", "crashes"), ("listed", "alters")]


def test_a_row_that_was_followed_does_not_stand_for_one_that_goes_elsewhere():
    other = replace(TOP, name="other", lines=range(6, 9))
    notebook = Notebook(VARIER, [TOP, other], [])
    noted(notebook, gives(0), gives(5), cost=0, lines=(7,))
    noted(notebook, gives(0), gives(1)).variant = Variant(*[Script("test_b.py::t", "top([])")] * 2)

    found = sorts(notebook, telling={OWN.test}, entered={f"{OWN.test}[file]": [TOP]})

    assert found == [("listed", "alters"), ("intended", "alters")]


def test_a_changed_line_that_only_a_fixture_runs_is_not_the_cause(notebook):
    now = replace(gives(1), set_up_lines=frozenset({("lib.py", 3)}))
    noted(notebook, gives(0), now, lines=(3, 4))

    [found] = sort_differences(notebook, VARIER, Intent(CHANGED, [TOP]))

    assert found.cause == ("lib.py", 4)


@pytest.mark.parametrize(("code", "wanted"), [("get(size=2)", []), ("get(at=2)", ["suspect"])])
def test_a_new_parameter_makes_no_difference_even_where_the_error_is_swallowed(code, wanted):
    notebook = Notebook(VARIER, [replace(TOP, new_parameters=("size",))], [])
    noted(notebook, gives(500), gives(200), code=code)

    assert [sort for sort, _ in sorts(notebook)] == wanted


def test_a_note_explains_a_value_but_no_crash(notebook):
    noted(notebook, gives(0), gives(1))
    noted(notebook, gives(0), crashes())

    found = sorts(notebook, notes=["`top` counts from one."])

    assert found == [("suspect", "crashes"), ("intended", "alters")]


@pytest.mark.parametrize(
    ("name", "note", "wanted"),
    [
        ("top", "Fix `top()` for ties", True),
        ("top", "Stop at ties", False),
        ("top", "Make top faster", False),
        ("top", "Add type hints to top", False),
        ("Shelf.__init__", "Shelf refuses a negative size", True),
        ("Shelf.add", "Shelf refuses a negative size", False),
        ("Shelf.add_all", "`_add_all()` takes a list", False),
        ("Reader._parse_dates", "Parse dates with an offset", True),
    ],
)
def test_a_note_announces_the_function_that_it_names_unless_it_only_tidies(name, note, wanted):
    assert Intent((), notes=[note]).announces(replace(TOP, name=name)) == wanted


@pytest.mark.parametrize(
    ("error", "line", "edit", "is_suspect"),
    [
        ("IndexError", 3, {}, True),
        ("IndexError", 3, {"cost": 2}, False),
        ("IndexError", 3, {"way": "another type"}, False),
        ("IndexError", 3, {"code": "top([1], names=[])"}, False),
        ("IndexError", 2, {}, False),
        ("KeyError", 3, {}, False),
    ],
)
def test_new_code_is_suspect_for_a_slip_on_an_input_like_its_tests(
    notebook, error, line, edit, is_suspect
):
    noted(notebook, misused("NameError"), gives(1), cost=0)
    crash = Observation({}, Thrown(error, place=("lib.py", line)))
    noted(notebook, misused("NameError"), crash, **edit)

    assert sorts(notebook) == [("suspect", "new crash")] * is_suspect


@pytest.mark.parametrize(
    ("before", "now", "wanted"),
    [
        (gives([]), gives([1]), "suspect"),
        (gives([1]), crashes(), "suspect"),
        (gives(""), gives("nonsense"), "listed"),
        (gives(""), crashes(), "listed"),
    ],
)
def test_an_emptied_option_is_suspect_only_if_it_had_a_meaning(notebook, before, now, wanted):
    noted(notebook, gives([1]), gives([1]), cost=0)
    noted(notebook, before, now, code="top([1], limit=0)")

    assert [sort for sort, _ in sorts(notebook)] == [wanted]


def test_a_new_signature_is_no_suspect_if_a_test_of_the_change_uses_it(notebook):
    noted(notebook, misused(), gives(0), cost=0)
    noted(notebook, gives(0), misused())

    assert sorts(notebook) == [("listed", "misfits")]


def test_calls_with_one_cause_are_one_difference_at_the_line_that_only_they_run(notebook):
    noted(notebook, gives(0), gives(0), lines=(2, 3))
    far, near = (noted(notebook, gives(0), crashes(), cost=cost) for cost in (1.5, 1))
    [found] = sort_differences(notebook, VARIER, Intent(CHANGED))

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
