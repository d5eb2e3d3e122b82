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
from tests.support.observations import crashes, gives, refuses

VARIER = SimpleNamespace(
    spell=repr,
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
            "respects strict",
            "Valid otherwise, but not with strict=True.",
        ),
        (
            "url='file://a', limit=3",
            gives(True),
            FAILURE,
            "accepts a file url",
            "It must recognise a file url.",
        ),
        (
            "url='http://a', limit=40",
            refuses(message="limit must be under 20, got 40"),
            gives("a"),
            "fails with limit=40",
            "Limit must be under 20.",
        ),
        (
            "url='http://a', limit=None",
            gives("a"),
            crashes(),
            "accepts None as the limit",
            "None as the limit should not cause an error.",
        ),
        (
            "url='http://a ', limit=3",
            gives("a"),
            gives("a "),
            "drops a trailing space",
            "A trailing space should not reach the result.",
        ),
    ],
)
def test_a_name_states_the_behaviour_and_a_line_says_why(arguments, one, other, name, why):
    assert wording_of(*found(arguments, one, other), "parse") == (["parse", *name.split()], why)


def test_a_name_that_is_taken_gives_way_to_another_that_is_true():
    search, lead = found("url='', limit=3", gives([]), crashes())
    taken = ["test_lib.py::test_parse_accepts_empty_url"]

    name = wording_of(search, lead, "parse", taken=taken).name

    assert " ".join(name) == "parse returns an empty list for an empty url"


def test_the_lead_with_nothing_to_spare_comes_first():
    padded, bare = (found(one, gives(0), gives(1))[1] for one in ("url='', limit=3", "url=''"))

    assert most_readable(VARIER, [replace(padded, score=1), replace(bare, score=1.8)])[0].score > 1
