"""The name and the remark of a written test, and which of several leads becomes it."""

from dataclasses import replace
from types import SimpleNamespace

import pytest

from fencewalk.languages.interface import Mutation
from fencewalk.languages.python.variants.code import read
from fencewalk.languages.python.variants.facts import Facts
from fencewalk.languages.python.variants.knobs import knobs
from fencewalk.languages.variants import IT, Function, Observation, Rewrite, Script, Sight
from fencewalk.search.goals import Target
from fencewalk.search.leads import lead_of, most_readable
from fencewalk.search.naming import wording_of
from fencewalk.search.notebook import Notebook, Variant
from fencewalk.search.subjects import neighbour
from tests.support.observations import crashes, gives, refuses, table

VARIER = SimpleNamespace(
    spell=repr,
    own_calls=lambda script: [],
    knobs=lambda script: knobs(read(script.code), Facts()),
    write=lambda script, check, name, why: f"{script.code} {check.look} {check.value}",
)
MUTATION = Mutation("lib.py", 0, 0, b"", "condition", "")
FUNCTION = Function("lib.py", "parse", range(1, 5), MUTATION, constants=("file://",))
ORIGIN = Script("test_lib.py::test_parse_address", "parse(url='http://a', limit=3)")
FAILURE = Observation({IT: Sight("<UrlError>", 0), f"bool({IT})": Sight("False", 0.6)})


def found(arguments, one, other, words="limit strict"):
    """The search after it ran the real test's input and an edited one, and its lead."""
    notebook = Notebook(VARIER, [FUNCTION], [])
    variant = Variant(ORIGIN, ORIGIN)
    notebook.add(variant, gives("a"))
    edited = variant.edited(Rewrite(f"parse({arguments})", "other data", words, 1), "")
    entry = notebook.add(edited, replace(one, lines=frozenset({("lib.py", 2)})))
    entry.on_mutants[MUTATION] = other
    lead = replace(lead_of(notebook, entry, one, other), target=Target("m1", MUTATION))
    return SimpleNamespace(varier=VARIER, notebook=notebook), lead


@pytest.mark.parametrize(
    ("arguments", "one", "other", "name", "why"),
    [
        (
            "url='', limit=3",
            refuses(message="a URL must have a host: ''"),
            gives(""),
            "rejects an empty url",
            "A URL must have a host.",
        ),
        (
            "url='http://a', limit=-1",
            refuses(),
            crashes(),
            "rejects a negative limit",
            "Callers should get ValueError here, not IndexError.",
        ),
        (
            "url='http://a', limit=3, strict=True",
            FAILURE,
            replace(gives(True), seen={IT: Sight("True", 0), f"bool({IT})": Sight("True", 0.6)}),
            "fails with strict=True",
            "strict=True must not be silently accepted.",
        ),
        (
            "url='file://a', limit=3",
            gives(True),
            FAILURE,
            "accepts a file url",
            "A file url must not be refused.",
        ),
        (
            "url='http://a', limit=40",
            refuses(message="limit must be under 20, got 40"),
            gives("a"),
            "raises ValueError with limit=40",
            "Limit must be under 20.",
        ),
        (
            "url='http://a', limit=None",
            gives("a"),
            crashes(),
            "accepts None as the limit",
            "None as the limit must not raise IndexError.",
        ),
        (
            "url='http://a ', limit=3",
            gives("a"),
            gives("a "),
            "drops a trailing space",
            "Edge case: a trailing space.",
        ),
    ],
)
def test_a_name_states_the_behaviour_and_a_line_says_why(arguments, one, other, name, why):
    assert wording_of(*found(arguments, one, other), "parse") == (["parse", *name.split()], why)


@pytest.mark.parametrize(
    ("url", "case"),
    [
        (" ", "a blank url"),
        ("\n", "a line break as the url"),
        ("\r", "a line break as the url"),
        ("http://a\N{SNOWMAN}", "a trailing snowman"),
        ("http://a\N{PER TEN THOUSAND SIGN}", "a trailing per ten thousand sign"),
        ("http://a\N{NON-BREAKING HYPHEN}", "a trailing non breaking hyphen"),
        # One has too long a name, and one has none.
        ("http://a\N{FACE WITH TEARS OF JOY}", "a trailing symbol"),
        ("http://a\ue000", "a trailing symbol"),
    ],
)
def test_an_unusual_character_is_called_by_its_name(url, case):
    name = wording_of(*found(f"url={url!r}, limit=3", refuses(), gives("a")), "parse").name

    assert " ".join(name) == f"parse rejects {case}"


@pytest.mark.parametrize(
    ("one", "other", "name"),
    [
        (gives("a"), gives("b"), ""),
        (gives("local"), crashes(), "returns local"),
        (gives(None), crashes(), "does not raise"),
        (Observation({IT: Sight("<UrlError>", 0)}), crashes(), "does not raise"),
        (gives("a", port=80), gives("a", port=0), "sets the port to 80"),
        (table("Host", "Vary"), table("Host"), "includes Vary"),
        (table("Host"), table("Host", "Vary"), "omits Vary"),
        (gives("a", host="a"), gives("a", host="b"), "sets the host"),
        (gives("a", host=None), gives("a", host="b"), "leaves the host unset"),
        (gives("a", host=""), gives("a", host="b"), "leaves the host empty"),
    ],
)
def test_an_input_with_no_name_is_named_by_what_is_checked(one, other, name):
    search, lead = found("url='http://b/c/d/e', limit=3", one, other)

    assert wording_of(search, lead, "parse").name == ["parse", *name.split()]


@pytest.mark.parametrize(
    ("other", "name"),
    [(crashes(), "accepts address"), (gives("b"), "handles address")],
)
def test_the_input_of_the_real_test_is_named_after_that_test(other, name):
    notebook = Notebook(VARIER, [FUNCTION], [])
    entry = notebook.add(Variant(ORIGIN, ORIGIN), gives("a"))
    entry.on_mutants[MUTATION] = other
    lead = replace(lead_of(notebook, entry, entry.on_change, other), target=Target("m1", MUTATION))
    search = SimpleNamespace(varier=VARIER, notebook=notebook)

    assert wording_of(search, lead, "parse").name == ["parse", *name.split()]


def test_what_a_later_call_gives_is_not_said_to_be_the_subjects_result():
    search, lead = found("url='http://b/c/d/e', limit=3)\nurl.is_local(", gives(True), gives(False))

    assert " ".join(wording_of(search, lead, "parse").name) == "parse makes is local true"


def test_where_the_input_has_no_name_the_remark_shows_the_wrong_result():
    search, lead = found("url='http://b/c/d/e', limit=3", gives({"1": 2}), gives({1: 2}))

    assert wording_of(search, lead, "parse").why == "Guards against getting {1: 2}."


@pytest.mark.parametrize(
    ("subject", "expected"), [("parse_url", "url"), ("split", "split"), ("merge", "last")]
)
def test_a_new_call_goes_after_the_test_that_speaks_of_it_and_else_last(subject, expected):
    tests = [f"t.py::Case::test_{name}" for name in ("split", "url", "split_twice", "last")]

    found = neighbour(tests[0], subject, [*tests, "t.py::Other::test_merge"])

    assert found == f"t.py::Case::test_{expected}"


def test_a_helper_with_a_name_of_one_letter_is_not_the_subject():
    search, lead = found("url='', limit=3).f(", refuses(), gives("a"))

    assert wording_of(search, lead, "_split").name[0] == "parse"


def test_a_name_that_is_taken_gives_way_to_another_that_is_true():
    search, lead = found("url='', limit=3", gives([]), crashes())
    taken = ["test_lib.py::test_parse_accepts_empty_url"]

    name = wording_of(search, lead, "parse", taken=taken).name

    assert " ".join(name) == "parse returns an empty list for an empty url"


def test_the_lead_with_nothing_to_spare_comes_first():
    padded, bare = (found(one, gives(0), gives(1))[1] for one in ("url='', limit=3", "url=''"))

    assert most_readable(VARIER, [replace(padded, score=1), replace(bare, score=1.8)])[0].score > 1
