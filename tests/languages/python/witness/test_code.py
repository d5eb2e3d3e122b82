"""The parts of the search that read and rewrite code, and run none."""

import ast
import datetime
import textwrap
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fencewalk.languages.python.witness.found import Steps as Written
from fencewalk.languages.python.witness.found import read_events
from fencewalk.languages.python.witness.guest.literals import Writer
from fencewalk.languages.python.witness.guest.script import Frame, needed_by_last
from fencewalk.languages.python.witness.guest.steps import Steps
from fencewalk.languages.python.witness.guest.syntax import Source, indent, substitute
from fencewalk.languages.python.witness.guest.values import names_a_place
from fencewalk.languages.python.witness.wrapping import wrap
from fencewalk.languages.python.witness.writing import write_test
from fencewalk.sandbox.interface import JobResult

quick = settings(derandomize=True, database=None, max_examples=100, deadline=None)
KEYS = st.none() | st.booleans() | st.integers() | st.text(max_size=30) | st.binary(max_size=8)
VALUES = st.recursive(
    KEYS | st.floats() | st.dates() | st.decimals(allow_nan=False) | st.sets(KEYS, max_size=3),
    lambda inner: st.lists(inner) | st.tuples(inner) | st.dictionaries(KEYS, inner),
    max_leaves=8,
)


@quick
@given(VALUES)
def test_an_expected_value_equals_the_value_also_when_wrapped(value):
    writer = Writer()
    code = writer.expected(value)
    if code is not None:
        check = wrap(f"assert value == {code}", margin=60)
        exec("\n".join([*writer.imports.values(), check]), {"value": value})


@pytest.mark.parametrize(
    ("value", "code"),
    [
        (0.1 + 0.2, "pytest.approx(0.3)"),
        ([1.5, float("nan")], 'pytest.approx([1.5, float("nan")], nan_ok=True)'),
        ({"b", "a"}, '{"a", "b"}'),
        (Decimal("1.50"), 'Decimal("1.50")'),
        (datetime.date(2020, 1, 2), "date(2020, 1, 2)"),
        ("<Cart at 0x7f91f021dad0>", None),
        (object(), None),
    ],
    ids=range(7),
)
def test_values_are_written_as_a_person_would(value, code):
    assert Writer().expected(value) == code


@quick
@given(st.text(alphabet=" \n\té\x0ca#"))
def test_moving_a_statement_leaves_its_strings_alone(text):
    source = Source(f'def test():\n    é = ("é", """{text}""",\n         2)\n')
    node = source.tree.body[0].body[0]

    moved = ast.parse(f"if 1:\n{indent(source.of(node), '  ')}").body[0].body[0]

    assert ast.dump(moved) == ast.dump(node)


def test_a_substituted_value_keeps_its_meaning():
    assert substitute("f(x ** 2, x, y.x)", "x", "-1") == "f((-1) ** 2, -1, y.x)"


@pytest.mark.parametrize(
    ("body", "steps"),
    [
        ("assert len(f(1)) == 2 and not g(2).empty", ["f(1)", "g(2)"]),
        ("self.assertEqual(f(1), [2], 'why')", ["f(1)"]),
        ("for a, b in [(1, 2)]:\n    assert f(a) == b", ["a = 1", "b = 2", "f(a)"]),
        ("with open(p) as f:\n    assert g(f)", ["with open(p) as f:\n    g(f)"]),
        ("with self.subTest(n=1):\n    assert f(1)", ["f(1)"]),
        (
            "self.assertRaises(KeyError, f, 1, strict=True)",
            ["import pytest", "with pytest.raises(KeyError):\n    f(1, strict=True)"],
        ),
        (
            "with pytest.raises(KeyError, match='wording') as caught:\n    f(1)",
            ["import pytest", "with pytest.raises(KeyError):\n    f(1)"],
        ),
    ],
)
def test_assertions_become_the_calls_inside_them(body, steps):
    source = Source(body)

    assert Steps(source, source.tree.body).steps == steps


def test_a_slice_keeps_what_may_bear_on_the_last_step():
    steps = ["a = A()", "b = B()", "register(1)", "f(1)", "a.add(2)", "b.add(3)", "a.total()"]

    kept = needed_by_last(steps, variables={"a", "b"}, checks={"f(1)"})

    assert kept == ("a = A()", "register(1)", "a.add(2)", "a.total()")


def test_a_file_takes_only_what_it_needs_from_its_seed():
    seed = """
        import json, os
        import pytest
        from shop import *

        UNUSED = 1
        PRICE = 3

        @pytest.fixture
        def till(tmp_path):
            yield Till(os.fspath(tmp_path))

        class TestTill:
            def sell(self, till):
                return till.sell(PRICE)

            def test_other(self):
                assert json.loads("1")
    """
    frame = Frame("tests/test_till.py::TestTill::test_other", "TestTill", fixtures=("till", "idle"))
    test = Written(frame=frame, steps=["assert self.sell(till) == 3"], technique="", phrase="")

    written = write_test(test, "test_sell", textwrap.dedent(seed), {"shop"})

    assert written == textwrap.dedent("""\
        import os

        import pytest

        from shop import Till


        PRICE = 3


        @pytest.fixture
        def till(tmp_path):
            yield Till(os.fspath(tmp_path))


        class TestTill:
            def sell(self, till):
                return till.sell(PRICE)

            def test_sell(self, till):
                assert self.sell(till) == 3
    """)


def test_lines_of_a_report_that_make_no_sense_are_passed_over():
    report = b'\xff\n[]\n{"witness": {"rival": 1}}\n{"searched": {"rival": "m", "inp'

    assert list(read_events([JobResult(report=report)])) == []


def test_no_edited_string_may_name_a_folder_outside_the_copy(tmp_path):
    assert all(map(names_a_place, ["/", "~", "..", str(tmp_path)]))
    assert not any(map(names_a_place, ["", "a/b", "/users/7/no-such-route", "1..2"]))
