"""What becomes of each changed statement: mutants, undone hunks, and what is left out."""

import ast
import colorsys
import inspect
import sched
from difflib import SequenceMatcher
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fencewalk.change.change import ChangedFile
from fencewalk.languages import survey as words
from fencewalk.languages.javascript.outline import JavaScriptOutline
from fencewalk.languages.moves import added_elsewhere
from fencewalk.languages.python.outline import PythonOutline
from fencewalk.languages.survey import survey


def changed_lines(old, new):
    steps = SequenceMatcher(None, old.split("\n"), new.split("\n"), False).get_opcodes()
    return {n + 1 for kind, _, _, a, b in steps if kind != "equal" for n in range(a, b)}


def python(text):
    return PythonOutline("a.py", text.encode(), (3, 11, 7))


def script(text):
    return JavaScriptOutline("a.ts", text.encode())


def surveyed(read, old, new):
    return survey(read(old) if old else None, read(new), changed_lines(old, new))


def undone(read, old, new):
    made = surveyed(read, old, new).mutations
    return [one.apply(new.encode()).decode() for one in made if one.family == "undo"]


def f(*lines):
    return "def f(a, b):\n" + "".join(f"    {line}\n" for line in lines)


def js(*lines):
    return "function f(a, b) {\n" + "".join(f"  {line}\n" for line in lines) + "}\n"


@pytest.mark.parametrize(
    ("read", "old", "new"),
    [
        (python, f("return a or dict()"), f("return a or set()")),
        (python, f("a.check()", "return b"), f("return b")),
        (python, f("a.go()", "b.go()"), f("a.go()")),
        (python, f("a.go()", "b.go()"), f("b.go()", "a.go()")),
        (python, f("raise Refused(403)"), f("raise Refused(404)")),
        (python, f("if a:", "    a.go()"), f("if a:", "    a.go()", "elif b:", "    b.go()")),
        (python, "class A(dict):\n    x = 1\n", "class A(list):\n    x = 1\n"),
        (python, "class A(BaseModel):\n    x: int\n", "class A(BaseModel):\n    x: float\n"),
        (python, f("return a"), "@checked\n" + f("return a")),
        (script, js("return a.first();"), js("return a.last();")),
        (script, js("a.check();", "return b;"), js("return b;")),
        (script, "class A extends B {\n  x = 1;\n}\n", "class A extends C {\n  x = 1;\n}\n"),
    ],
)
def test_undoing_the_only_hunk_gives_the_base(read, old, new):
    assert undone(read, old, new) == [old]


@pytest.mark.parametrize(("size", "is_undone"), [(1, False), (2, True)])
def test_a_method_that_only_moved_to_a_base_class_is_not_put_back(size, is_undone):
    method, use = "    def size(self):\n        return {}\n", "    x = 1\nB().size()\n"
    old = f"class A:\n    y = 1\nclass B(A):\n{method.format(1)}{use}"
    new = f"class A:\n    y = 1\n{method.format(size)}class B(A):\n{use}"

    assert any(one.count("def size") == 2 for one in undone(python, old, new)) == is_undone


def test_a_method_that_moved_to_another_file_is_not_put_back():
    method, rest = "    def size(self):\n        return 1\n", "class B(A):\n    x = size\n"
    for there, mutants in [(method, 0), (method.replace("1", "2"), 1)]:
        other = ChangedFile("b.py", "added", after=there.encode(), lines=frozenset({1, 2}))
        added = added_elsewhere(SimpleNamespace(files=[other]), ChangedFile("a.py", "modified"))
        found = survey(python(rest + method), python(rest), (), lambda added=added: added)
        assert len(found.mutations) == mutants


@pytest.mark.parametrize(
    ("helper", "is_undone"),
    [
        ("text.strip().split('-')[0]", False),
        ("text.strip().casefold().rsplit('-', 1)[0]", True),
        ("other(text)", True),
    ],
)
@pytest.mark.parametrize(
    ("read", "wrap", "opening"),
    [
        (python, f, "def g(text):\n    return {}\n"),
        (script, js, "function g(text) {{ return {} }}\n"),
    ],
)
def test_code_that_moved_to_a_new_function_is_not_put_back(read, wrap, opening, helper, is_undone):
    old = wrap("return a.strip().split('-')[0]")
    new = opening.format(helper) + wrap("return g(a)")
    assert bool(undone(read, old, new)) == is_undone
    assert (words.MOVED in surveyed(read, old, new).harmless) != is_undone


@pytest.mark.parametrize(("limit", "is_undone"), [(9, False), (8, True)])
def test_a_deleted_check_that_a_new_function_makes_is_not_put_back(limit, is_undone):
    check = ["if a.size > {}:", "    raise Full()"]
    old = f(*check, "return b").format(9)
    new = f("return b") + f(*check).format(limit).replace("f(a", "g(a")
    assert bool(undone(python, old, new)) == is_undone


def test_a_call_to_a_function_that_was_there_before_is_undone():
    helper = "def g(text):\n    return text.strip().split('-')[0]\n"
    assert undone(python, helper + f("return a.strip().split('-')[0]"), helper + f("return g(a)"))


def test_the_old_code_gets_its_imports_back():
    old, new = "import re\n" + f("return re.escape(a)"), f("return a")
    assert undone(python, old, new) == [f("import re", "return re.escape(a)")]
    old, new = "import { tidy, x } from 'y';\n" + js("return tidy(a);"), js("return a;")
    assert undone(script, old, new) == [js("return tidy(a);") + "\nimport { tidy } from 'y';\n"]


def test_a_name_from_another_module_is_undone():
    assert undone(python, "from a import x\n", "from b import x\n") == [
        "from b import x; from a import x\n"
    ]


@pytest.mark.parametrize(
    ("read", "old", "new"),
    [
        (python, f("return a or 0  # type: ignore"), f("return a or 0")),
        (python, f("x = a + 1", "return x"), f("total: int = a + 1", "return total")),
        (python, f("return '%s of %r' % (a, b)"), f("return f'{a} of {b!r}'")),
        (python, f("return '{} of {x}'.format(a, x=b)"), f("return f'{a} of {b}'")),
        (python, f("return t.cast(int, a + 1)"), f("return (", "    a + 1", ")")),
        (python, f("return range(0, a)"), f("return range(a)")),
        (python, f("return set(x for x in a)"), f("return {x for x in a}")),
        (python, "import a\nimport b\n", "import b\nimport a\n"),
        (python, "X = 1\n" + f("return 2"), f("return 2") + "X = 1\n"),
        (
            script,
            js("const x = a + 1; // why", "return x;"),
            js("const y: N = (a + 1)", "return y"),
        ),
    ],
)
def test_the_same_code_has_no_mutant(read, old, new):
    found = surveyed(read, old, new)
    assert (found.mutations, found.unmeasured) == ([], {})
    assert found.harmless


@pytest.mark.parametrize(
    ("read", "old", "new"),
    [
        (python, "X = 1\n", "X = 1\n" + f("return a")),
        (python, "X = 1\n" + f("return a"), "X = 1\n"),
        (python, f("raise Bad('no')"), f("raise Bad('never')")),
        (python, f("return a"), f("log.info('here')", "return a")),
        (python, f("g(a)", "return None"), f("g(a)")),
        (python, f("a.close()"), f("a.close()", "return")),
        (python, "from .a import b\n", "from .a import b as b\n"),
        (python, "X = 1\n", "if TYPE_CHECKING:\n    from a import B\nX = 1\n"),
        (python, f("return a"), "@lru_cache\n" + f("return a")),
        (python, "try:\n    import a\nexcept ImportError:\n    b = None\nX = 1\n", "X = 1\n"),
        (python, f("if PY2:", "    g(a)", "else:", "    g(b)"), f("g(b)")),
        (python, f("if PY2:", "    g(a)", "g(b)"), f("g(b)")),
        (python, "for k in A:\n    g(k)\n", "for k in A:\n    g(k)\ndel k\n"),
        (python, "'Had f.'\nX = 1  # f\n" + f("return a"), "'Had f.'\nX = 1  # f\n"),
        (script, js("return a;"), js("console.log(a);", "return a;")),
        (python, "from six.moves.urllib.parse import quote\n", "from urllib.parse import quote\n"),
        (python, "X = a.f()\n" + f("return a"), "X = a.f()\n"),
        (python, "def f(a, b, c=1, **more):\n    return a\n", f("return a")),
        (python, "from a.f import b\n" + f("return a"), "from a.f import b\n"),
    ],
)
def test_what_is_not_worth_undoing(read, old, new):
    assert undone(read, old, new) == []


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (f("return range(1, a)"), f("return range(a)")),
        (f("if a:", "    return None", "g(a)"), f("g(a)")),
        ("@lru_cache\n" + f("return a"), f("return a")),
        ("def f(a, b=1):\n    return a\n", "@lru_cache\n" + f("return a")),
        ("def f(a, b, c):\n    return a\n", f("return a")),
        ("def f(a, b, c=1):\n    return c\n", f("return c")),
        ("def f(a, b=1, c=1):\n    return a\n", f("return a")),
        ("def f(a, b=1, **more):\n    return more\n", "def f(a, **more):\n    return more\n"),
        ("if A:\n    register()\nX = 1\n", "X = 1\n"),
        ("X = 1\nif A:\n    X = 2\n", "X = 1\n"),
        (f("if PY2:", "    g(a)", "else:", "    g(b)"), f("g(b + 1)")),
        ("for id in A:\n    g(id)\nh(id)\n", "for id in A:\n    g(id)\ndel id\nh(id)\n"),
        ("for k in A:\n    g(k)\n", "for k in A:\n    g(k)\ndel A[k]\n"),
        ("for k in A:\n    g(k)\ndel k\n", "for k in A:\n    g(k)\n"),
        ("X = ['f']\n" + f("return a"), "X = ['f']\n"),
        (f("if PY2:", "    g(a)", "g(b)"), f("if PY2:", "    g(a + 1)")),
    ],
)
def test_what_looks_like_tidying_and_is_not_is_undone(old, new):
    assert undone(python, old, new)


@pytest.mark.parametrize(
    ("read", "wrap", "declare"), [(python, f, "x = 2"), (script, js, "let x = 2")]
)
def test_no_undo_leaves_a_name_undefined(read, wrap, declare):
    old, new = wrap("a.go()", "return b"), wrap(declare, "a.go()", "return x")
    assert undone(read, old, new) == [new.replace("return x", "return b")]


MEMO = f("if a._area is None:", "    a._area = measure(a)", "return a._area")
FAST = "def f(a: list):\n    if not a:\n        return []\n    return [g(x) for x in a]\n"
DEFAULT = "def _f(a, b=2):\n    return a\ndef g():\n    return _f(1, 3)\n"
SWITCH = f("if sys.version_info < (3, 9):", "    return a + 1", "return a")
JS_MEMO = js("if (cache.has(a)) return cache.get(a);", "cache.set(a, b);", "return b;")
JS_FAST = js("if (a.length === 0) return [];", "return a.map(b);")
JS_DEFAULT = "function f(a = 2) {\n  return a;\n}\nf(3);\n"
JS_SWITCH = js("if (process.platform === 'win32') {", "  a.go();", "}")


@pytest.mark.parametrize(
    ("read", "reason", "harmless", "old", "real"),
    [
        (python, words.MEMO, MEMO, "measure(a)", "[]"),
        (python, words.MEMO, MEMO, "measure(a)", "Lock()"),
        (python, words.MEMO, MEMO, "return a._area", "return b"),
        (python, words.FAST_PATH, FAST, "return []", "return None"),
        (python, words.FAST_PATH, FAST, "a: list", "a: list | None"),
        (python, words.UNUSED_DEFAULT, DEFAULT, "(1, 3)", "(1)"),
        (python, words.UNUSED_DEFAULT, DEFAULT, "_f(1, 3)", "_f(1, 3), _f"),
        (python, words.UNUSED_DEFAULT, DEFAULT, "_f", "f"),
        (script, words.MEMO, JS_MEMO, "cache", "users"),
        (script, words.FAST_PATH, JS_FAST, "a.map", "a.reduce"),
        (script, words.UNUSED_DEFAULT, JS_DEFAULT, "f(3)", "f(x)"),
        (script, words.UNUSED_DEFAULT, JS_DEFAULT, "function", "export function"),
    ],
)
def test_a_rule_needs_its_evidence(read, reason, harmless, old, real):
    assert reason in surveyed(read, "", harmless).harmless
    assert reason not in surveyed(read, "", harmless.replace(old, real)).harmless


@pytest.mark.parametrize(
    ("read", "code", "old", "new"),
    [(python, SWITCH, "<", ">="), (script, JS_SWITCH, "===", "!==")],
)
def test_only_the_branch_that_cannot_run_here_is_left_out(read, code, old, new):
    assert 3 in surveyed(read, "", code).harmless[words.SWITCH]
    assert 3 not in surveyed(read, "", code.replace(old, new)).harmless[words.SWITCH]


TRIED = "try:\n    import bz2\n    HAS_BZ2 = True\nexcept ImportError:\n    HAS_BZ2 = False\n"


@pytest.mark.parametrize(
    ("code", "edited"),
    [
        (TRIED + f("if a and HAS_BZ2:", "    pass", "    g()"), {"a", "a and HAS_BZ2"}),
        (TRIED + "HAS_BZ2 = ask()\n" + f("return HAS_BZ2"), {"ask()", "HAS_BZ2"}),
        ("try:\n    X = load()\nexcept ImportError:\n    X = False\n", {"load()", "False"}),
        (f("e = 'no %s' % (a or b)", "raise Bad(e)"), {"raise Bad(e)"}),
        (f("if a:", "    e = 'no'", "else:", "    e = 'never'", "raise Bad(e)"), {"raise Bad(e)"}),
        (f("e = 'no'", "b(e)", "raise Bad(e)"), {"'no'", "e", "b(e)", "raise Bad(e)"}),
        (f("a.add(help=b.__doc__)"), {"a.add(help=b.__doc__)"}),
    ],
)
def test_optional_packages_and_messages_are_not_mutated(code, edited):
    assert {code[one.start : one.end] for one in surveyed(python, "", code).mutations} == edited


NAMED = "THIRD = sys.version_info[0] == 3\nNEW = THIRD and sys.version_info[1] >= 4\n"


@pytest.mark.parametrize(
    ("code", "lines"),
    [
        (f("if NEW:", "    g(a)", "elif b:", "    g(b)"), {5}),
        (f("if not NEW:", "    g(a)", "elif b:", "    g(b)"), {6, 7}),
        (f("if NEW:", "    return a", "return b"), {5}),
        (f("if NEW and b:", "    return a", "return b"), {4, 5, 6}),
        (f("if not NEW and b:", "    return a", "return b"), {6}),
        (f("x = (", "    a + 1", "    if NEW else", "    b + 1", ")"), {5}),
        (f("NEW = b", "if NEW:", "    return a", "return b"), {4, 5, 6, 7}),
        (f("return sys.platform in a"), {4}),
    ],
)
def test_a_switch_may_have_a_name(code, lines):
    found = surveyed(python, "", NAMED + code)
    assert {(NAMED + code).count("\n", 0, one.start) + 1 for one in found.mutations} == lines
    assert {1, 2} <= found.harmless[words.SWITCH]
    assert not found.unmeasured


@pytest.mark.parametrize(
    ("code", "wanted"),
    [
        (f("print(f'{a / b:.2f}')"), "print(f'{a * b:.2f}')"),
        (f("return f'{a}!'"), "return f'{a}!' \"_x\""),
        ("ROWS = [\n    a,\n    b,\n    c,\n]\n", "ROWS = [\n    a,\n    c,\n]"),
    ],
)
def test_printing_formatting_and_rows_are_mutated(code, wanted):
    made = surveyed(python, "", code).mutations
    assert any(wanted in one.apply(code.encode()).decode() for one in made)


@pytest.mark.parametrize(("read", "start"), [(python, "ROWS"), (script, "const ROWS")])
def test_a_long_table_is_sampled_and_says_so(read, start):
    code = f"{start} = [\n" + "".join(f"  {n},\n" for n in range(3000)) + "]\n"
    found = surveyed(read, "", code)
    lines = {code.count("\n", 0, one.start) + 1 for one in found.mutations}
    assert 30 < len(found.mutations) < 50 and max(lines) > 2900
    assert lines | found.unmeasured[words.TOO_MANY] >= set(range(2, 3002))


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.sampled_from([colorsys, sched]), st.booleans(), st.data())
def test_every_changed_statement_is_accounted_for(module, swap, data):
    """One version is real code, and the other lacks some of its statements."""
    tree = ast.parse(inspect.getsource(module))
    whole = ast.unparse(tree)
    bodies = [n.body for n in ast.walk(tree) if isinstance(getattr(n, "body", 0), list)]
    for place in data.draw(st.sets(st.integers(0, len(bodies) - 1), min_size=1, max_size=5)):
        if len(body := bodies[place]) > 1:
            del body[data.draw(st.integers(0, len(body) - 1))]
    old, new = (whole, ast.unparse(tree)) if swap else (ast.unparse(tree), whole)
    found = surveyed(python, old, new)
    listed = set().union(*found.harmless.values(), *found.unmeasured.values())
    for one in found.mutations:
        compile(one.apply(new.encode()), "a.py", "exec")
        first, last = (new.encode().count(b"\n", 0, at) + 1 for at in (one.start, one.end))
        listed.update(range(first, last + 1))
    statements = [node for node in ast.walk(ast.parse(new)) if isinstance(node, ast.stmt)]
    # Switching off an `if` stands for deleting the one statement in it.
    listed |= {
        n.body[-1].lineno for n in statements if isinstance(n, ast.If) and n.lineno in listed
    }
    assert {node.lineno for node in statements} & changed_lines(old, new) <= listed
