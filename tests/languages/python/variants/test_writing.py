import ast
import random
import textwrap

import pytest

from fencewalk.languages.python.variants.code import is_script, read
from fencewalk.languages.python.variants.cutting import cut
from fencewalk.languages.python.variants.facts import Facts
from fencewalk.languages.python.variants.knobs import knobs
from fencewalk.languages.python.variants.writing import body_of, call_of, write_test
from fencewalk.languages.variants import EXPECTED, IT, Check
from tests.support.seeds import any_body, seed_of, seed_with

PYTEST = seed_of('import pytest\ndef test_it():\n    assert f("a")')
UNITTEST = seed_of(
    "class Case(TestCase):\n    def testIt(self):\n        self.assertTrue(f('a'))", "Case::testIt"
)


def written(seed, code, check, imports=None, **values):
    body = body_of(code, seed, Facts(values=values), check.value * (check.look == EXPECTED))
    return write_test(seed, body, check, ["empty", "name"], "Why.", imports or {})


def body(test):
    return textwrap.dedent(test.partition("# Why.\n")[2]).strip()


@pytest.mark.parametrize(
    ("check", "in_pytest", "in_unittest"),
    [
        (Check("equals", IT, "'b'"), 'assert f(1) == "b"', "self.assertEqual(f(1), 'b')"),
        (Check("equals", IT, "None"), "assert f(1) is None", "self.assertIsNone(f(1))"),
        (
            Check("equals", f"len({IT})", "2"),
            "assert len(f(1)) == 2",
            "self.assertEqual(len(f(1)), 2)",
        ),
        (Check("contains", IT, "'b'"), 'assert "b" in f(1)', "self.assertIn('b', f(1))"),
        (Check("lacks", IT, "'b'"), 'assert "b" not in f(1)', "self.assertNotIn('b', f(1))"),
        (
            Check("equals", "log.size", "2"),
            "f(1)\nassert log.size == 2",
            "f(1)\nself.assertEqual(log.size, 2)",
        ),
        (
            Check("throws", thrown="E"),
            "with pytest.raises(E):\n    f(1)",
            "with self.assertRaises(E):\n    f(1)",
        ),
        (Check("equals", f"{IT} is a", "True"), "assert f(1) is a", "self.assertIs(f(1), a)"),
        (Check("runs"), "f(1)", "f(1)"),
    ],
)
def test_a_check_is_written_as_the_file_writes_its_own(check, in_pytest, in_unittest):
    assert body(written(PYTEST, "f(1)", check)) == in_pytest
    assert body(written(UNITTEST, "f(1)", check)) == in_unittest


def test_what_a_linter_would_refuse_is_not_written():
    lookup = written(PYTEST, "lib.old", Check("throws", thrown="E"))
    block = written(PYTEST, "with f() as unread:\n    g()", Check("runs"))

    assert body(lookup) == "with pytest.raises(E):\n    _ = lib.old"
    assert body(written(PYTEST, "a == b", Check("equals", IT, "True"))) == "assert a == b"
    assert body(block) == "with f():\n    g()"


def test_a_project_that_has_no_pytest_is_not_given_one_to_import():
    seed = seed_of(
        "class Case(TestCase):\n    def test_it(self):\n        assert f()", "Case::test_it"
    )

    assert body(written(seed, "f(1)", Check("throws", thrown="E"))).startswith(
        "with self.assertRai"
    )


def test_a_name_has_the_style_of_its_neighbours():
    assert written(PYTEST, "f(1)", Check("runs")).startswith("def test_empty_name():")
    assert written(UNITTEST, "f(1)", Check("runs")).startswith("def testEmptyName(self):")


@pytest.mark.parametrize(
    ("code", "check"),
    [
        ("1 / 3", Check("equals", IT, "0.333333333")),
        ("0.1 + 0.2", Check("equals", IT, "0.3")),
        ("0 or 5", Check("equals", f"{IT}.real", "5")),
        ("'\"' + \"'\" + '\\n'", Check("equals", IT, repr("\"'\n"))),
        ("raise KeyError(4)", Check("throws", f"{IT}.args", "(4,)", "KeyError")),
        ("int('a')", Check("says", value="'invalid literal'", thrown="ValueError")),
        (f"result = 2\nmax(result, len('{'a' * 80}'))", Check("equals", IT, "80")),
    ],
)
def test_a_written_test_passes_on_what_was_seen(code, check):
    names = {"pytest": pytest}
    exec(written(PYTEST, code, check), names)

    names["test_empty_name"]()


def test_a_row_of_a_table_becomes_a_test_that_keeps_only_what_it_needs():
    seed = seed_of("""
        from lib import f

        @pytest.mark.slow
        @pytest.mark.parametrize("n, wanted", [(1, 2)])
        def test_it(n, wanted, tmp_path, benchmark, database):
            assert f(n) == wanted
    """)
    imports = {"Level": "from lib import Level", "f": "from other import f"}

    assert written(seed, "f(n)", Check("equals", IT, "Level.LOW"), imports, n="1") == (
        "from lib import Level\n"
        "@pytest.mark.slow\n"
        "def test_empty_name(database):\n"
        "    # Why.\n"
        "    assert f(1) == Level.LOW\n"
    )


def test_a_rows_values_are_written_as_a_person_would():
    seed = seed_of("""
        @pytest.mark.parametrize("args, options, name", [([1, 2], {"k": 3}, "a")])
        def test_it(args, options, name):
            assert f(*args, f"{name}.txt", **options)
    """)
    values = {"args": "[1, 2]", "options": "{'k': 3}", "name": "'a'"}
    test = written(seed, "f(*args, f'{name}.txt', **options)", Check("runs"), **values)

    assert body(test) == 'f(1, 2, "a.txt", k=3)'


def test_a_helper_is_given_the_value_that_it_found():
    test = written(PYTEST, "check('a', __expect__('old'))", Check("equals", EXPECTED, "'new'"))

    assert body(test) == 'check("a", "new")'


def test_a_reader_is_shown_the_look_with_the_call_in_its_place():
    statements = body_of("cart = Cart()\ncart.total()", PYTEST, Facts())

    assert call_of(statements, f"{IT}.cents") == "cart = Cart(); cart.total().cents"


@pytest.mark.parametrize("number", range(10))
def test_any_script_takes_any_value_and_is_written_as_one_test(number):
    luck = random.Random(number)
    checks = [Check("equals", "x.y", "'a'"), Check("throws", thrown="E"), Check("runs")]
    seeds = [seed_with(any_body(luck), "self") for _ in range(12)]
    for seed, code in [(one, code) for one in seeds for code in cut(one)]:
        for knob in knobs(read(code), Facts()):
            respelled = knob.template.replace("{}", repr(knob.value))
            assert ast.dump(ast.parse(f"({code[knob.start : knob.end]})")) == ast.dump(
                ast.parse(f"({respelled})")
            )
            assert is_script(code[: knob.start] + repr("'\"\n") + code[knob.end :])
        subject = [Check("equals", IT, "1")] if read(code).subject else []
        *imports, test = ast.parse(written(seed, code, luck.choice(checks + subject))).body

        assert isinstance(test, ast.FunctionDef) and "__" not in ast.unparse(test)
        assert all(isinstance(one, ast.Import) for one in imports)


@pytest.mark.parametrize(
    ("fixture", "is_kept"),
    [
        ("def other():\n    return Table()", False),
        ("def other():\n    yield Table()", True),
        ("def other(db):\n    return Table()", True),
        ("def other(app):\n    return Extension(app)", True),
        ("def other():\n    return User.objects.create()", True),
    ],
)
def test_a_fixture_that_is_no_longer_used_stays_only_if_it_may_act(fixture, is_kept):
    app = "@fixture\ndef app():\n    return App()\n"
    seed = seed_of(
        f"{app}@fixture\n{fixture}\ndef test_it(app, other):\n    assert f(app) == other"
    )
    header = written(seed, "f(app)", Check("runs")).partition("\n")[0]
    assert header == f"def test_empty_name(app{', other' * is_kept}):"


def test_a_mark_that_only_changes_the_character_before_it_is_written_as_an_escape():
    test = written(PYTEST, "f('é\\ufe0f')", Check("equals", IT, "2"))

    assert body(test) == 'assert f("é\\ufe0f") == 2'


def test_a_variable_that_only_the_expected_value_reads_is_not_varied():
    code = read("text = 'a'\nwanted = 'A'\ncheck(text, __expect__(wanted))")

    assert [knob.value for knob in knobs(code, Facts())] == ["a"]
