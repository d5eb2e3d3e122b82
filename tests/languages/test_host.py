"""A new test reads as its file's own, and the patches of several apply in any order."""

import ast
import random
import subprocess

import pytest

from fencewalk.languages.host import Misfit, files_with
from fencewalk.languages.javascript.source import parse
from tests.support.hosts import place

CLASSES = """\
import sys

import pytest

from shop import Cart, total


class Shared:
    def test_shared(self):
        assert total('a')


class TestCart(Shared):
    def test_a(self):
        assert total('b')
        # And no more.

    # About b.
    @pytest.mark.slow
    def test_b(self):
        assert total('c')

    def helper(self):
        pass


class TestBare(Shared):
    size = 1


def test_c():
    assert total('d')


if __name__ == '__main__':
    sys.exit()
"""
GROUPS = """\
import { describe, expect, it } from 'vitest'
import { total } from './shop'

describe('cart', () => {
\tit('adds', () => {
\t\texpect(total('a')).toBe(1)
\t})

\tfor (const size of [1, 2]) {
\t\tit(`holds ${size}`, () => {
\t\t\texpect(total(size)).toBe(size)
\t\t})
\t}

\tdescribe(total.name, () => {
\t\tit('is deep', () => {
\t\t\ttotal()
\t\t})
\t})
})
"""
METHOD = "def test_new(self):\n    assert total(1)\n"
IN_CLASS = "\n    def test_new(self):\n        assert total(1)\n"
CALL = "it('is new', () => {\n  expect(total(1)).toBe(1);\n});\n"


def with_tests(beside, text, *codes):
    [data] = files_with(place(beside, text, *codes)).values()
    return data if isinstance(text, bytes) else data.decode()


@pytest.mark.parametrize(
    ("beside", "code", "after", "added"),
    [
        ("TestCart::test_a[1]", METHOD, "# And no more.\n", IN_CLASS),
        ("TestCart::test_shared", METHOD, "total('c')\n", IN_CLASS),
        ("TestBare::test_shared", METHOD, "size = 1\n", IN_CLASS),
        (
            "test_c",
            'def test_a():\n  assert total("x")',
            "total('d')\n",
            "\n\ndef test_a_2():\n    assert total('x')\n",
        ),
        (
            "TestBare::test_shared",
            'def test_new(self):\n    """A\n    b"""\n    f("""a\n  b""")',
            "size = 1\n",
            '\n    def test_new(self):\n        """A\n        b"""\n        f("""a\n  b""")\n',
        ),
        (
            "test_c",
            "from other import total\ndef test_new():\n    assert total()",
            "total('d')\n",
            "\n\ndef test_new():\n    from other import total\n\n    assert total()\n",
        ),
    ],
    ids=["method", "inherited", "no own test", "taken name", "strings", "rival import"],
)
def test_a_python_test_goes_after_its_neighbour(beside, code, after, added):
    assert with_tests(f"t.py::{beside}", CLASSES, code) == CLASSES.replace(after, after + added)


@pytest.mark.parametrize(
    ("line", "old", "new"),
    [
        ("from shop import total", "", ""),
        ("import re", "import sys\n", "import re\nimport sys\n"),
        ("from shop import EMPTY", "import Cart", "import EMPTY, Cart"),
        ("from shop.tax import rate", "Cart, total\n", "Cart, total\nfrom shop.tax import rate\n"),
        (
            "from .helpers import make",
            "Cart, total\n",
            "Cart, total\n\nfrom .helpers import make\n",
        ),
    ],
)
def test_a_python_import_goes_where_a_sorter_puts_it(line, old, new):
    code = f"import unused\n{line}\ndef test_new():\n    assert {line.split()[-1]}\n"
    assert with_tests("t.py::test_c", CLASSES, code).startswith(CLASSES.replace(old, new)[:150])


def test_a_class_whose_last_line_stands_elsewhere_too_still_takes_a_test():
    text = "class A(Base):\n    size = 1\n    x = 2\n\n\nclass B(Base):\n    size = 1\n"

    assert with_tests("t.py::B::test_shared", text, METHOD) == text + IN_CLASS


def test_the_second_test_for_one_neighbour_stands_right_above_it():
    text = "".join(f"def test_{name}():\n    assert {name}()\n\n\n" for name in "abcd")
    codes = [f"def test_{name}():\n    assert {name}()\n" for name in "xy"]

    placed = with_tests("t.py::test_b", text, *codes)

    assert [line[9] for line in placed.split("\n") if line.startswith("def")] == [*"aybxcd"]


def test_long_lines_are_broken_and_keep_their_meaning():
    words = ", ".join(f"'word number {number}'" for number in range(8))
    code = f"def test_new():\n    assert total({words}) == {{'k': [{words}], 'j': ((1), 2)}}\n"
    code += f"    assert total() == {('x' * 50 + chr(10)) * 2!r}\n"
    [placed] = place("t.py::test_c", CLASSES, code)
    assert max(map(len, placed.code.split("\n"))) <= 88
    assert ast.dump(ast.parse(placed.code)) == ast.dump(ast.parse(code))

    [placed] = place("t.ts::cart > adds", GROUPS, CALL.replace("toBe(1)", f"toEqual([{words}])"))
    assert ".toEqual([\n\t\t'word number 0',\n" in placed.code


@pytest.mark.parametrize(
    ("beside", "after", "group", "margin"),
    [
        ("cart > adds", "toBe(1)\n\t})\n", "cart", "\t"),
        ("cart > holds 2", "\t\t})\n\t}\n", "cart", "\t"),
        ("cart > total > is deep", "total()\n\t\t})\n", "cart > total", "\t\t"),
    ],
)
def test_a_javascript_test_goes_into_its_neighbours_group(beside, after, group, margin):
    added = f"\n{margin}it('is new', () => {{\n{margin}\texpect(total(1)).toBe(1)\n{margin}}})\n"
    assert with_tests(f"t.ts::{beside}", GROUPS, CALL) == GROUPS.replace(after, after + added)
    assert place(f"t.ts::{beside}", GROUPS, CALL)[0].id == f"t.ts::{group} > is new"


def test_the_second_test_to_need_an_import_has_it_in_its_body():
    code = 'import { rate } from "./shop";\nit("adds", () => {\n  rate();\n});'
    text = with_tests("t.ts::cart > adds", GROUPS, code, code)
    assert "import { rate, total } from './shop'\n" in text and "it('adds 2', () =>" in text
    assert "it('adds 3', async () => {\n\t\tconst { rate } = await import('./shop')\n" in text

    common = "const { total } = require('./shop');\n\ntest('a', () => {\n  total();\n});\n"
    text = with_tests("t.js::a", common, code, code)
    assert text.count("const { rate") == 2 and "import" not in text


@pytest.mark.parametrize(
    ("encoding", "newline", "start"),
    [("utf-8-sig", "\r\n", ""), ("latin-1", "\n", "# coding: latin-1\n")],
)
def test_the_files_encoding_and_line_ends_stay(tmp_path, encoding, newline, start):
    def saved(text):
        return (start + text).replace("\n", newline).encode(encoding)

    old, new = (
        "import sys\n\n\ndef test_a():\n    assert sys",
        "def test_b():\n    assert os, 'é'\n",
    )
    [placed] = place("t.py::test_a", saved(old), f"import os\n{new}")
    assert applied(tmp_path, saved(old), [placed]) == saved(f"import os\n{old}\n\n\n{new}")


@pytest.mark.parametrize(
    ("beside", "text", "code", "reason"),
    [
        ("t.py::TestGone::test_a", CLASSES, METHOD, "does not define"),
        ("t.py::test_c", CLASSES, "x = 1\n" + METHOD, "one test function"),
        ("t.py::test_c", CLASSES, "from a import *\n" + METHOD, "name what it imports"),
        ("t.py::test_c", CLASSES, "def test(:", "not valid Python"),
        ("t.py::test_c", CLASSES, "", "one test function"),
        ("t.py::A::test_a", "class A(B): pass\n", METHOD, "no line of its own"),
        ("t.ts::cart > adds", GROUPS, CALL * 2, "one `it`"),
        ("t.ts::cart > adds", GROUPS, "it(name, () => {})", "plain string"),
        ("t.ts::cart > adds", GROUPS, "it(", "syntax error"),
    ],
    ids=lambda text: text[:20],
)
def test_what_does_not_fit_says_why(beside, text, code, reason):
    with pytest.raises(Misfit, match=reason):
        place(beside, text, code)


def applied(folder, data, placed):
    (folder / placed[0].path).write_bytes(data)
    for one in placed:
        patch = one.patch(data).encode()
        subprocess.run(["git", "apply", "--whitespace=nowarn"], cwd=folder, input=patch, check=True)
    return (folder / placed[0].path).read_bytes()


@pytest.mark.parametrize("seed", range(12))
def test_git_applies_any_of_the_patches_in_any_order(tmp_path, seed):
    rng, placed = random.Random(seed), []
    text = rng.choice([CLASSES, GROUPS, ("import os\n\n\ndef test_c():\n    pass")])
    for number in range(8):
        name, module = rng.choice("pqr"), rng.choice(["shop", "other"])
        if text is GROUPS:
            beside = "t.ts::cart > " + rng.choice(["adds", "holds 1", "total > is deep"])
            code = f"import {{ {name} }} from './{module}'\n" + CALL.replace("total", name)
        else:
            owners = ["TestCart::test_a", "TestCart::test_b", "TestBare::test_x"] * (
                text is CLASSES
            )
            beside = "t.py::" + rng.choice(["test_c", *owners])
            code = f"from {module} import {name}\ndef test_new(self):\n    {name}({number})"
        placed += place(beside, text, code, others=placed)
    for size in (8, 3):
        some = rng.sample(placed, size)
        result, [expected] = applied(tmp_path, text.encode(), some), files_with(some).values()
        assert sorted(result.splitlines()) == sorted(expected.splitlines())
        if text is GROUPS:
            assert not parse("t.ts", result).has_error
        else:
            assert functions_by_class(result) == functions_by_class(expected)


def functions_by_class(data):
    owners = [
        one for one in ast.walk(ast.parse(data)) if isinstance(one, ast.Module | ast.ClassDef)
    ]
    return [
        {ast.dump(one) for one in owner.body if isinstance(one, ast.FunctionDef)}
        for owner in owners
    ]
