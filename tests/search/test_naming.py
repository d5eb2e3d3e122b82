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
from fencewalk.search.leads import lead_of, may_pin, most_readable
from fencewalk.search.naming import wording_of
from fencewalk.search.notebook import Notebook, Variant
from fencewalk.search.sense import Sense
from fencewalk.search.stakes import Mistake
from fencewalk.search.subjects import neighbour
from tests.support.observations import crashes, gives, refuses, table

VARIER = SimpleNamespace(
    has_titles=False,
    spell=repr,
    own_calls=lambda script: [],
    scripts=lambda test: [ORIGIN],
    knobs=lambda script: knobs(read(script.code), Facts()),
    write=lambda script, check, name, why: f"{script.code} {check.look} {check.value}",
)
MUTATION = Mutation("lib.py", 0, 0, b"", "condition", "")
FUNCTION = Function("lib.py", "parse", range(1, 5), MUTATION, constants=("file://",))
ORIGIN = Script("test_lib.py::test_parse_address", "parse(url='http://a', limit=3)")
MISTAKE = Mistake("operator", "total = a ", "+", "-", " b")
UNCHECKED = "The other tests can miss a wrong result of `parse` for such an input."
FAILURE = Observation({IT: Sight("<UrlError>", 0), f"bool({IT})": Sight("False", 0.6)})


def said(wording):
    return " ".join(wording.name).replace("_", " ")


def found(arguments, one, other, words="limit strict port"):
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
            "The other tests can miss a wrong result of `parse` with strict=True.",
        ),
        (
            "url='file://a', limit=3",
            gives(True),
            FAILURE,
            "returns true with a file url",
            "The other tests can miss a wrong result of `parse` with a file url.",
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
            "address with None as the limit",
            "None as the limit must not raise IndexError.",
        ),
        (
            "url='http://a ', limit=3",
            gives("a"),
            gives("a "),
            "address with a trailing space",
            UNCHECKED,
        ),
    ],
)
def test_a_name_states_the_behaviour_and_a_line_says_why(arguments, one, other, name, why):
    wording = wording_of(*found(arguments, one, other), "parse", MISTAKE)

    assert (said(wording), wording.why) == (f"parse {name}", why)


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
    name = wording_of(*found(f"url={url!r}, limit=3", refuses(), gives("a")), "parse", MISTAKE).name

    assert " ".join(name) == f"parse rejects {case}"


@pytest.mark.parametrize(
    ("one", "other", "name"),
    [
        (gives("a"), gives("b"), "address with a different url"),
        (gives([]), crashes(), "returns an empty list"),
        (gives("a", port=80), gives("a", port=0), "sets the port"),
        (table("Host", "Vary"), table("Host"), "includes Vary"),
        (table("Host"), table("Host", "Vary"), "omits Vary"),
        (gives("a", host="a"), gives("a", host="b"), "sets the host"),
        (gives("a", host=None), gives("a", host="b"), "leaves the host unset"),
        (gives("a", host=""), gives("a", host="b"), "leaves the host empty"),
    ],
)
def test_an_input_with_no_name_is_named_by_what_is_checked(one, other, name):
    search, lead = found("url='http://b/c/d/e', limit=3", one, other)

    wording = wording_of(search, lead, "parse", MISTAKE)

    assert said(wording) == f"parse {name}"


def test_the_input_of_the_real_test_is_named_after_that_test():
    other, name = gives("b"), "address"
    notebook = Notebook(VARIER, [FUNCTION], [])
    entry = notebook.add(Variant(ORIGIN, ORIGIN), gives("a"))
    entry.on_mutants[MUTATION] = other
    lead = replace(lead_of(notebook, entry, entry.on_change, other), target=Target("m1", MUTATION))
    search = SimpleNamespace(varier=VARIER, notebook=notebook)

    assert said(wording_of(search, lead, "parse", MISTAKE)) == f"parse {name}"


@pytest.mark.parametrize(
    ("title", "seen", "name"),
    [
        ("test_parse_keeps_hosts", gives("b"), "parse keeps hosts with an empty url"),
        # The name speaks of other code or of what the edit took out; or the result is another.
        ("test_long_hosts", gives("b"), "parse with an empty url"),
        ("test_parse_keeps_http", gives("b"), "parse with an empty url"),
        ("test_parse_keeps_hosts", gives(None), "parse returns none with an empty url"),
        ("test_parse_keeps_hosts", refuses(), "parse rejects an empty url"),
    ],
)
def test_it_takes_the_real_tests_name_where_that_is_still_true(monkeypatch, title, seen, name):
    monkeypatch.setitem(globals(), "ORIGIN", replace(ORIGIN, test=f"test_lib.py::{title}"))

    wording = wording_of(*found("url='', limit=3", seen, gives("c")), "parse", MISTAKE)

    assert said(wording) == name


def test_a_setting_that_shows_in_the_result_names_the_test():
    search, lead = found("url='http://a', limit=3, port=9", gives("a", port=9), gives("a", port=0))

    wording = wording_of(search, lead, "parse", MISTAKE)

    assert (said(wording), wording.why) == (
        "parse respects port",
        "Setting `port` should take effect.",
    )


def test_a_title_quotes_an_input_that_has_no_plain_name(monkeypatch):
    monkeypatch.setattr(VARIER, "has_titles", True)

    wording = wording_of(*found("url='a; b=1', limit=3", gives("b"), gives("c")), "parse", MISTAKE)

    assert said(wording) == "parse with 'a; b=1'"


def test_what_a_later_call_gives_is_not_said_to_be_the_subjects_result():
    search, lead = found("url='http://b/c/d/e', limit=3)\nurl.is_local(", gives(True), gives(False))

    assert " ".join(wording_of(search, lead, "parse", MISTAKE).name) == "parse makes is local true"


@pytest.mark.parametrize(
    ("mistake", "name", "why"),
    [
        (
            Mistake("call", "key = ", "key.strip()", "key", ""),
            "address with a different url",
            UNCHECKED,
        ),
        (
            Mistake("condition", "if ", "limit > 2", "False", ":"),
            "address when limit is above 2",
            "The case when limit is above 2 needs its own handling.",
        ),
        (
            Mistake("argument", "split(url, ", "limit", "None", ")"),
            "respects limit",
            "Setting `limit` should take effect.",
        ),
        (MISTAKE, "address with a different url", UNCHECKED),
        (None, "address with a different url", "This must not give {1: 2}."),
    ],
)
def test_where_the_input_has_no_name_the_mistake_gives_the_words(mistake, name, why):
    search, lead = found("url='http://b/c/d/e', limit=3", gives({"1": 2}), gives({1: 2}))

    wording = wording_of(search, lead, "parse", mistake)

    assert (said(wording), wording.why) == (f"parse {name}", why)


def test_a_varied_test_leaves_its_origin_only_for_one_that_speaks_of_its_subject():
    tests = [f"t.py::test_{name}" for name in ("send", "init_defaults", "init_port", "last")]

    found = [
        neighbour(origin, name, tests, is_apart=False)
        for origin, name in (
            (tests[0], ["init", "port"]),
            (tests[1], ["init", "port"]),
            (tests[0], ["close"]),
        )
    ]

    assert found == [tests[2], tests[1], tests[0]]


@pytest.mark.parametrize(
    ("arguments", "seen", "code", "is_senseless"),
    [
        ("url=0, limit=3", gives("a"), "", True),
        ("url='', limit=2.5", gives("a"), "", False),
        ("url=None, limit=3", gives("a"), "", False),
        ("url=0, limit=3", refuses(), "", False),
        ("url=0, limit=3", gives("a"), "if isinstance(url, int):", False),
    ],
)
def test_a_type_that_no_test_gives_makes_sense_only_if_the_code_deals_with_it(
    arguments, seen, code, is_senseless
):
    search, lead = found(arguments, seen, gives("b"))

    assert Sense(VARIER, search.notebook, {FUNCTION: code}).is_senseless(lead.entry) == is_senseless


@pytest.mark.parametrize(
    ("subject", "expected"), [("parse_url", "url"), ("split", "split"), ("merge", "last")]
)
def test_a_new_call_goes_after_the_test_that_speaks_of_it_and_else_last(subject, expected):
    tests = [f"t.py::Case::test_{name}" for name in ("split", "url", "split_twice", "last")]

    found = neighbour(tests[0], [subject], [*tests, "t.py::Other::test_merge"], is_apart=True)

    assert found == f"t.py::Case::test_{expected}"


def test_a_helper_with_a_name_of_one_letter_is_not_the_subject():
    search, lead = found("url='', limit=3).f(", refuses(), gives("a"))

    assert wording_of(search, lead, "_split", MISTAKE).name[0] == "parse"


def test_a_name_that_is_taken_gives_way_to_another_that_is_true():
    search, lead = found("url='', limit=3", gives([]), crashes())
    taken = ["test_lib.py::test_parse_returns_empty_list_with_empty_url"]

    name = wording_of(search, lead, "parse", MISTAKE, taken=taken).name

    assert " ".join(name) == "parse with an empty url"


@pytest.mark.parametrize(("part", "is_doubted"), [("host", True), ("port", False)])
def test_an_undone_edit_gets_no_test_of_what_a_suspect_shows_in(part, is_doubted):
    suspect = found("url=''", gives("a", host=1), gives("a", host=2))[1]
    one = replace(gives("a", **{part: 1}), branches=frozenset({1}))
    lead = found("url='b'", one, gives("a", **{part: 2}))[1]
    undo = replace(lead, target=Target("m1", replace(MUTATION, family="undo")))

    assert may_pin(undo, [suspect], is_same_function=True) == is_doubted
    assert not may_pin(lead, [suspect], is_same_function=True)


def test_the_lead_with_nothing_to_spare_comes_first():
    padded, bare = (found(one, gives(0), gives(1))[1] for one in ("url='', limit=3", "url=''"))

    assert most_readable(VARIER, [replace(padded, score=1), replace(bare, score=1.8)])[0].score > 1
