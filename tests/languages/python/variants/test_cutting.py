import ast
import random
import textwrap

import pytest

from fencewalk.languages.python.variants.code import INSIDE, is_script, up_to
from fencewalk.languages.python.variants.cutting import (
    IDLE,
    cut,
    shortened,
    with_spread,
    with_turns,
)
from fencewalk.languages.python.variants.facts import teaching
from fencewalk.languages.python.variants.nesting import closed
from tests.support.seeds import any_body, seed_of, seed_with


@pytest.mark.parametrize(
    ("body", "scripts"),
    [
        ("assert f(1) == 2\nassert 3 == g(2)", ["f(1)", "g(2)"]),
        ("assert 'a' in f(1) and not g(2)", ["f(1)", "g(2)"]),
        ("assert len(f(1)) == 2\nassert g().strip()", ["f(1)", "len(f(1))", "g()", "g().strip()"]),
        ("assert [(a, 2)] == f(a)\nassert (a.x, a.y) == (1, 2)", ["f(a)", "(a.x, a.y)"]),
        ("self.assertEqual(textwrap.dedent(' a').lstrip(), f(1))", ["f(1)"]),
        ("assert f(1) == [4] * 10", ["f(1)"]),
        ("assert f(1) == pytest.approx(2)", ["f(1)"]),
        ("self.assertEqual(f(1), 2)\nself.assertIn('a', g(2))", ["f(1)", "g(2)"]),
        ("assert_that(f(1), equal_to(2))", ["f(1)"]),
        ("self.assertRaisesRegex(E, 'no', f, 1, k=2)", ["f(1, k=2)"]),
        ("with pytest.raises(E):\n    f(1)\nassert g()", ["f(1)", "g()"]),
        ("a = f(1)\nb = f(2)\nassert a.size\nassert b[0]", ["a = f(1)\na", "b = f(2)\nb"]),
        (
            "a = f()\nassert a.pop()\nassert a.pop()",
            ["a = f()\na.pop()", "a = f()\na.pop()\na.pop()"],
        ),
        ("with g() as a:\n    assert f(a)", ["with g() as a:\n    f(a)"]),
        ("for a, b in [(1, 2), (3, 4)]:\n    assert f(a) == 5", ["a = 1\nf(a)", "a = 3\nf(a)"]),
        ("for a in [(), [1]]:\n    assert f(a)", ["a = ()\nf(a)", "a = [1]\nf(a)"]),
        ("m = Mock()\nf(m)\nm.assert_called_once()", ["m = Mock()\nf(m)\nm"]),
        (
            "self.assertRenders('*a*', '<i>a</i>')",
            ["self.assertRenders('*a*', __expect__('<i>a</i>'))"],
        ),
        ("'Only that it runs.'\nf(1)\nprint(2)", ["f(1)"]),
        ("import lib", [IDLE]),
        ("self.assertRaises(E, *call)", [IDLE]),
    ],
)
def test_a_test_is_cut_into_a_script_for_each_thing_that_it_checks(body, scripts):
    assert cut(seed_with(body)) == scripts


@pytest.mark.parametrize("opening", ["async def run():", "@active\ndef run():"])
def test_checks_in_a_function_that_the_test_runs_are_cut_within_it(opening):
    inner = "    a = f(loop)\n    assert a.size\n    assert g(1)"
    found = cut(seed_with(f"loop = new()\n{opening}\n{inner}\nloop.go(run)\nassert done()"))

    assert [closed(code).replace("\n\n", "\n") for code in found] == [
        f"loop = new()\n{opening}\n    a = f(loop)\n    a\nloop.go(run)",
        f"loop = new()\n{opening}\n    g(1)\nloop.go(run)",
    ]


@pytest.mark.parametrize("seed", range(5))
def test_any_nested_test_gives_scripts_that_compile_with_their_function(seed):
    luck = random.Random(seed)
    bodies = [textwrap.indent(f"assert f(0)\n{any_body(luck)}", "    ") for _ in range(8)]
    scripts = [
        code for one in bodies for code in cut(seed_with(f"def run():\n{one}\nrun()", "self"))
    ]

    assert any(INSIDE in code for code in scripts)
    for code in [*scripts, *(shorter for one in scripts for shorter in shortened(one))]:
        assert is_script(closed(code)) and INSIDE not in closed(teaching(code))


def test_the_boldest_cut_keeps_only_what_the_last_statement_is_made_from():
    code = "doc = {}\nnew = put(doc, 'a')\nnew = put(doc, 'b')\nlog.clear()\nget(new)"

    assert shortened(code)[0] == "doc = {}\nnew = put(doc, 'b')\nget(new)"


def test_a_column_that_holds_the_right_answer_is_no_subject():
    text = "@pytest.mark.parametrize('a, out', [(1, 2)])\ndef test_it(a, out): assert out == f(a)"

    assert [code.split("\n")[-1] for code in cut(seed_of(text, "test_it[1-2]"))] == ["f(a)"]


def test_no_cut_leaves_a_variable_unset():
    assert shortened("base = []\nhead = [1]\nlog(base)\nbase = merge(base, head)") == [
        "base = []\nhead = [1]\nbase = merge(base, head)",
        "base = []\nlog(base)",
    ]


def test_a_helpers_expected_value_is_found_by_its_name():
    text = """
        def same(expected, text):
            assert f(text) == expected

        def test_it():
            same(1, "a")
    """
    assert cut(seed_of(text)) == ["same(__expect__(1), 'a')"]


@pytest.mark.parametrize("opening", ["from . import same", "from tests.util import same"])
def test_a_helper_that_asserts_may_come_from_another_test_file(opening):
    helper = "def same(found, expected):\n    assert found == expected"
    files = dict.fromkeys(["tests/__init__.py", "tests/util.py"], helper)
    seed = seed_of(f"{opening}\ndef test_it():\n  same(f(1), 2)\n  same(f(3), 4)", files=files)

    assert cut(seed) == ["same(f(1), __expect__(2))", "f(1)", "same(f(3), __expect__(4))", "f(3)"]


def test_a_short_fixture_or_set_up_is_also_written_out_so_that_it_can_vary():
    conftest = {"conftest.py": "@pytest.fixture\ndef cart():\n    return Cart(3)"}
    plain = seed_of("def test_it(cart):\n    assert cart.total()", files=conftest)
    case = """
        class Case(TestCase):
            def setUp(self):
                self.cart = Cart(3)

            def test_it(self):
                self.assertTrue(self.cart.total())
    """
    assert cut(plain) == ["cart.total()", "cart = Cart(3)\ncart.total()"]
    assert cut(seed_of(case, "Case::test_it"))[1] == "cart = Cart(3)\ncart.total()"


@pytest.mark.parametrize(
    ("case", "script"),
    [
        ("shape0-1", "shape = Square(1)\nf(shape, n)"),
        ("big", "shape = Square(9)\nf(shape, n)"),
        ("None-3", "f(shape, n)"),
    ],
)
def test_a_value_that_its_row_makes_by_a_call_is_made_by_the_script(case, script):
    text = """
        @pytest.mark.parametrize(
            ("shape", "n"), [(Square(1), 1), pytest.param(Square(9), 2, id="big"), (None, 3)]
        )
        def test_it(shape, n):
            assert f(shape, n)
    """
    assert cut(seed_of(text, f"test_it[{case}]")) == [script]


@pytest.mark.parametrize(
    ("opening", "base", "module"),
    [
        ("from .base import Checks", "Checks", ".base"),
        ("from tests.base import Checks as Shared", "Shared", "tests.base"),
        ("from base import Checks", "Checks", "base"),
        ("from . import base", "base.Checks", ".base"),
        ("import tests.base", "tests.base.Checks", "tests.base"),
    ],
)
def test_an_inherited_test_brings_the_names_that_its_new_file_lacks(opening, base, module):
    home = """
        from lib import area, unused
        SIDE = 2

        class Checks:
            def test_it(self):
                assert area(SIDE)
    """
    seed = seed_of(f"{opening}\nclass Own({base}): ...", "Own::test_it", {"tests/base.py": home})
    [script] = cut(seed)

    assert script == f"from {module} import SIDE\nfrom lib import area\narea(SIDE)"
    assert shortened(script) == []


@pytest.mark.parametrize(
    "text",
    [
        "class A: ...\nclass Own(A): ...\nclass A(Own): ...",
        "from .test_lib import Own as A\nclass Own(A): ...",
        "from ...... import A\nclass Own(A, make(), B[int]): ...",
        "class Own(:",
    ],
)
def test_a_test_that_cannot_be_found_is_no_seed(text):
    assert seed_of(text, "Own::test_it") is None


@pytest.mark.parametrize(
    ("code", "plainer"),
    [
        ("cases = load()\na, b = list(cases)[1]\nf(a)", "a = 5\nf(a)"),
        # Without the call, nothing would be tested.
        ("a = list(f(1))[0]\na", "a = list(f(1))[0]\na"),
        ("with g():\n    c = list(f(1))[0]", "with g():\n    c = list(f(1))[0]"),
    ],
)
def test_a_turn_of_a_loop_is_written_with_the_values_that_it_had(code, plainer):
    assert with_turns(code, {"a": "5"}) == plainer


def test_a_script_is_shortened_by_a_statement_a_block_or_an_argument():
    found = shortened("a = A()\nb = B()\na.add(b)\nwith g():\n    f(a, k=1)")

    assert "a = A()\nwith g():\n    f(a, k=1)" in found
    assert "a = A()\nb = B()\na.add(b)\nf(a, k=1)" in found
    assert "a = A()\nb = B()\na.add(b)\nwith g():\n    f(a)" in found


def test_what_comes_after_a_throw_is_left_out():
    assert up_to("a()\nwith g():\n    b()\n    c()\nd()", 3) == "a()\nwith g():\n    b()"


@pytest.mark.parametrize("seed", range(10))
def test_any_test_gives_scripts_that_compile_and_shorten_to_shorter_ones(seed):
    luck = random.Random(seed)
    scripts = [code for _ in range(12) for code in cut(seed_with(any_body(luck), "self"))]

    assert len(scripts) > 5
    for code in scripts:
        assert is_script(code) and not isinstance(ast.parse(code).body[-1], ast.Assert)
        assert teaching(code).count("\n") == code.count("\n")
        assert is_script(with_turns(code, {"x": "1", "z": "2"}))
        assert all(len(one) < len(code) for one in shortened(code))


@pytest.mark.parametrize(
    ("code", "spread"),
    [
        ("pad(*given, **options)", "pad('a', 3, fill='-')"),
        ("pad(given, *unknown)", "pad(given, *unknown)"),
        ("given = make()\npad(*given)", "given = make()\npad(*given)"),
    ],
)
def test_spread_arguments_are_written_out_where_their_values_are_known(code, spread):
    values = {"given": "['a', 3]", "options": "{'fill': '-'}", "unknown": None}

    assert with_spread(code, values) == spread
