"""A hunk that only rewrites code is not undone, and one that changes what it does always is."""

import ast
import random
import re
from types import SimpleNamespace

import pytest

from fencewalk.languages.python.normal import normal_body
from fencewalk.languages.python.normal.names import File, Names
from fencewalk.languages.python.outline import PythonOutline
from fencewalk.languages.survey import REWRITTEN, survey

SUPPRESS = "from contextlib import suppress"
PATTERN = "import re\n_A = re.compile('a')"
NEW = "NEW = sys.version_info[:2] >= (3, 6)"
LOOP, DELEGATION = "for x in g(a):\n yield x", "yield from g(a)"
CATCH = "try:\n g()\nexcept A as e:\n "


def f(body, top=""):
    lines = "".join(f"    {line}\n" for line in body.split("\n"))
    return f"{top}\n{'async ' * ('await' in body)}def f(a, b):\n{lines}"


def method(body, mark=""):
    return f"{mark}class A(B):\n def f(a, b):\n  {body}\n"


def surveyed(old, new):
    base, head = (PythonOutline("p/a.py", text.encode(), (3, 11, 7)) for text in (old, new))
    found = survey(base, head, range(1, 30))
    return found, [one for one in found.mutations if one.family == "undo"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (f("if a:\n if b:\n  g()"), f("if a and b:\n g()")),
        (f("if a:\n g()\n h()"), f("if not a:\n return\ng()\nh()")),
        (f("if not a:\n a = 5\ng(a, a)"), f("a = a or 5\ng(a, a)")),
        (f("x = g(a)\nreturn h(x)"), f("return h(g(a))")),
        (f("r = []\nfor x in a:\n r.append(g(x))\nreturn r"), f("return [g(y) for y in a]")),
        (f("for x in a:\n if x:\n  return True\nreturn False"), f("return any(x for x in a)")),
        (f("g(isinstance(a, A) or isinstance(a, B))"), f("g(isinstance(a, (A, B)))")),
        (f("try:\n g()\nexcept IOError:\n pass"), f("with suppress(OSError):\n g()", SUPPRESS)),
        (f("return re.sub('a', b, a, 1)", "import re"), f("return _A.sub(b, a, 1)", PATTERN)),
        (f("return json.loads(a)", "import json"), f("from json import loads\nreturn loads(a)")),
        (f("g(a, 2)", "def g(x, y=1): pass"), f("g(y=2, x=a)", "def g(x, y=1): pass")),
        (f("g(text(a))", "if PY2:\n text = unicode\nelse:\n text = str"), f("g(str(a))")),
        (f("if sys.version_info < (3,):\n exec(b)\nelse:\n g(a)"), f("g(a)")),
        ("from typing import Generic\nclass A(Generic[T]):\n x = 1", "class A:\n x = 1"),
        (f("if NEW:\n g(a)\nelse:\n g(b)", NEW), f("g(a)")),
        (method("return super(A, a).f(b)"), method("return super().f(b)")),
        (f(LOOP), f(DELEGATION)),
        (f(CATCH + "h(e)\n raise e"), f(CATCH + "h(e)\n raise")),
        (f(CATCH + "raise e\nfinally:\n h()"), f("try:\n g()\nfinally:\n h()")),
        (f(CATCH + "raise\nelse:\n h()"), f("g()\nh()")),
    ],
)  # fmt: skip
def test_a_rewrite_is_not_undone(old, new):
    found, undone = surveyed(old, new)
    assert not undone
    assert REWRITTEN in found.harmless


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (f("x = g()\nh()\nreturn x"), f("h()\nx = g()\nreturn x")),
        (f("x = a.n\nh()\nreturn x"), f("h()\nx = a.n\nreturn x")),
        (f("x = []\ng(x, x)"), f("g([], [])")),
        (f("g(Temporary().name)"), f("x = Temporary()\ng(x.name)")),
        (f("x = (a for _ in b)\nreturn g(x)"), f("x = (a for _ in b)\na = 2\nreturn g(x)")),
        (f("return not a < b"), f("return a >= b")),
        (f("return a in [1, 2]"), f("return a in {1, 2}")),
        (f("return any([g(x) for x in a])"), f("return any(g(x) for x in a)")),
        (f("return sum([await x for x in a])"), f("return sum(await x for x in a)")),
        (f("return '%d' % a"), f("return f'{a}'")),
        (f("return '{0}{0}'.format(g())"), f("return f'{g()}{g()}'")),
        (f("return '{1}{0}'.format(g(), h())"), f("return f'{h()}{g()}'")),
        (f("return []"), f("return _NONE", "_NONE = []")),
        (f("return dict()", "dict = Ordered"), f("return {}", "dict = Ordered")),
        (f("stdout.write(a)", "from sys import stdout"), f("sys.stdout.write(a)", "import sys")),
        (f("g(h(), k())", "def g(x, y): pass"), f("g(y=k(), x=h())", "def g(x, y): pass")),
        (f("if PY2:\n g(a)\nelse:\n g(b)"), f("g(a)")),
        (f("if a:\n g()"), f("if a or os.name == 'nt' and b:\n g()", "import os")),
        (f("if NEW:\n g(a)", NEW + "\nNEW = h()"), f("g(a)", NEW + "\nNEW = h()")),
        (f("if WIN:\n g(a)\ng(b)", "WIN = os.name == 'nt'"), f("g(b)")),
        (f("if NEW:\n g(a)", NEW), f("if not NEW:\n g(a)", NEW)),
        (method("return super(B, a).f(b)"), method("return super().f(b)")),
        (method("return super(A, b).f(b)"), method("return super().f(b)")),
        (method("super(A, a).f(b)", "@slotted\n"), method("super().f(b)", "@slotted\n")),
        (method("g(super(A, a).f(x) for x in b)"), method("g(super().f(x) for x in b)")),
        (f(LOOP, "@contextmanager"), f(DELEGATION, "@contextmanager")),
        (f(LOOP, "def h(c): c.send(1)"), f(DELEGATION, "def h(c): c.send(1)")),
        (f(LOOP, "def g(c): h((yield))"), f(DELEGATION, "def g(c): h((yield))")),
        (f("for x in a:\n yield x"), f("yield from a")),
        (f(LOOP + "\nh(x)", "x = 1"), f(DELEGATION + "\nh(x)", "x = 1")),
        (f(CATCH + "e = h(e)\n raise e"), f(CATCH + "e = h(e)\n raise")),
        (f(CATCH + "raise\nexcept B:\n h()"), f("try:\n g()\nexcept B:\n h()")),
    ],
)
def test_what_only_looks_like_a_rewrite_is_undone(old, new):
    assert surveyed(old, new)[1]


# In these, E is an expression, V a variable, and B and L are blocks: L in a loop.
VALUES = ["V", "V", "o.n", "0", "1", "True", "False", "g(V)", "g(E)"]
EXPRESSIONS = [
    *VALUES, "(not E)", "(E and E)", "(E or E)", "(E if E else E)", "(E == E)", "(E != E)",
    "(E < E)", "(E + E)", "(E in (0, 2))", "(E not in [1])", "bool(E)", "g(E, E)", "(V := E)",
    "isinstance(E, (bool, str))", "all(E for i in (a, b) if E)", "sum([V + i for i in (E, 1)])",
]  # fmt: skip
STATEMENTS = [
    "V = E", "V = E", "V += E", "g(E)", "o.n = E", "return E", "return", "raise KeyError()",
    "T = E\ng(T)", "T = E\nV = E\nV = T + E", "T = E\nif E:\n g(T)\nV = T", "T = E\nreturn E + T",
    "if E:\n B", "if E:\n B", "if E:\n B\nelse:\n B", "if E:\n V = E\nelse:\n V = E",
    "if E:\n return E\nreturn E", "for V in (E, 2):\n L", "for i in [a, b]:\n L\nelse:\n B",
    "while g(V) == 1:\n L", "try:\n B\nexcept KeyError:\n B", "try:\n B\nfinally:\n B",
    "try:\n B\nexcept KeyError:\n raise\nelse:\n B",
    "T = []\nfor T_ in (a, 2):\n if E:\n  T.append(E + T_)\ng(*T)",
    "T = {}\nT[E] = E\nT[1] = E\ng(*T.items())", "T = (V for _ in (1, 2))\nB\ng(*T)",
    "T = lambda: V\nB\ng(T())", "for T in (a, b):\n if E + T:\n  return False\nreturn True",
]  # fmt: skip


def random_expression(rng, depth):
    shape = rng.choice(EXPRESSIONS if depth > 0 else VALUES)
    parts = {"E": lambda: random_expression(rng, depth - 1), "V": lambda: rng.choice("abxy")}
    return "".join(parts[letter]() if letter in parts else letter for letter in shape)


def random_block(rng, depth, jumps=()):
    for _ in range(rng.randint(1, 3)):
        shapes = STATEMENTS if depth else STATEMENTS[:12]
        shape = rng.choice([*shapes, *jumps])
        for line in re.sub(r"\bT(?!r)", f"t{rng.randrange(1000)}", shape).split("\n"):
            if (word := line.strip()) in ("B", "L"):
                inner = random_block(
                    rng, depth - 1, ("break", "continue") if word == "L" else jumps
                )
                yield from (line[:-1] + one for one in inner)
            else:
                line = re.sub("V", lambda _: rng.choice("abxy"), line)
                yield re.sub(r"\bE\b", lambda _: random_expression(rng, rng.randrange(2)), line)


def outcomes(code):
    """For each input, the calls that were made and how it ended. A call changes `o`, or raises."""
    for a, b in (0, 0), (0, 1), (1, 0), (2, 1):
        calls, o = [], SimpleNamespace(n=a)

        def g(*given, calls=calls, o=o):
            calls.append(given)
            o.n = (o.n + 1) % 3
            if len(calls) % 5 == 0:
                raise KeyError
            return len(calls) % 3

        exec(code, space := {"g": g, "o": o})
        try:
            result = space["f"](a, b)
        except KeyError:
            result = "raised"
        yield repr((result, calls, o))


def runnable(function):
    for node in ast.walk(function):
        if isinstance(node, ast.Name):
            node.id = node.id.removesuffix("#").replace("#", "v")
        if isinstance(node, ast.Try):
            node.finalbody.append(ast.Pass())
        if getattr(node, "body", None) == []:
            node.body.append(ast.Pass())
    return ast.unparse(ast.fix_missing_locations(function))


def compiles(code):
    """Not every part of a comprehension can hold a `:=`."""
    try:
        compile(code, "a.py", "exec")
    except SyntaxError:
        return False
    return True


def test_the_normal_form_of_random_code_does_what_the_code_does():
    rewritten = 0
    for seed in range(200):
        code = f("x = y = 1\n" + "\n".join(random_block(random.Random(seed), 2)))
        tree = ast.parse(code)
        file, [function], before = File("a.py", tree, ()), tree.body, ast.unparse(tree)
        function.body = normal_body(function, Names(file, file))
        normal = runnable(function)
        if ":=" in code and not (compiles(code) and compiles(normal)):
            continue
        assert list(outcomes(normal)) == list(outcomes(code)), f"{code}\n{normal}"
        rewritten += normal.count("\n") != before.count("\n")
    assert rewritten > 80
