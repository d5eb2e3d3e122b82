"""The mutator: what it makes, what it leaves alone, and that Node takes all of it."""

import json
import subprocess

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from fencewalk.languages.javascript.mutate import mutate
from fencewalk.languages.javascript.source import count_errors, digest, parse
from fencewalk.languages.javascript.trace import place_markers

EVERY_LINE = range(1, 1000)


def mutants(code, path="a.ts", family=None):
    source = code.encode()
    found = mutate(path, source, EVERY_LINE)
    return [one.apply(source).decode() for one in found if family in (None, one.family)]


@pytest.mark.parametrize("path", ["a.js", "a.ts", "a.tsx"])
@pytest.mark.parametrize(
    ("family", "code", "expected"),
    [
        ("boundary", "let x = a >= b", ["let x = a > b"]),
        ("boundary", "let x = a > b ? a : b", []),
        ("boundary", "if (a > max) { a = max; }", []),
        ("operator", "let x = a+-b", ["let x = a- -b", "let x = a+b"]),
        ("operator", "let x = Math.min(a, b)", ["let x = Math.max(a, b)"]),
        ("operator", "function f() { return-a }", ["function f() { return a }"]),
        ("condition", "let x = a ? b : c", ["let x = true ? b : c", "let x = false ? b : c"]),
        ("guard", "if (a) throw b", ["if (false) throw b"]),
        ("constant", "let x = {'k': 1_000}", ["let x = {'k': 1001}"]),
        ("constant", "f('', 2n)", ["f('x', 2n)", "f('', 3n)"]),
        ("argument", "f(a)", ["f(undefined)"]),
        ("argument", "let x = {...a, b}", ["let x = {...{}, b}"]),
        ("statement", "if (a) f(); else g()", ["if (a) ; else g()", "if (a) f(); else ;"]),
        ("return", "let f = () => a", ["let f = () => undefined"]),
        ("copy", "let x = [...a]", ["let x = a"]),
        ("copy", "let x = a.slice()", ["let x = a"]),
        ("optional", "let x = a?.b", ["let x = a.b"]),
        ("optional", "let x = a?.[b]", ["let x = a[b]"]),
        ("optional", "let x = a?.(b)", ["let x = a(b)"]),
        ("nullish", "let x = a ?? 5", ["let x = a", "let x = a || 5"]),
        ("nullish", "let x = a ?? []", ["let x = a"]),
        ("await", "f()\nawait g()", ["f()\ng()"]),
        ("await", "async () => { return await a }", []),
    ],
)
def test_families(path, family, code, expected):
    assert mutants(code, path, family) == expected


@pytest.mark.parametrize(
    "code",
    [
        "type A = 1 | 'two' | true; interface B { c?: -1 }",
        "let x: 5; declare const y = 6; enum E { A = 1 }",
        "export default [y as 'a' | 2, w satisfies 3];",
        "import a from 'a'; export * from 'b'; const c = require('c');",
        "'use strict'; // a + 1",
        "console.log(a + 1); this.logger.warn('a');",
        "if (verbose > 1) { console.error('a'); }",
        "export default [new TypeError(`bad ${a + 1}`), { message: 'No ' + a }];",
        "export const VERSION = '1.2.3'; exports.version = '1.2.3';",
        "if (import.meta.vitest) { expect(a + 1).toBe(2); }",
        "if (require.main === module) { main(1); }",
        "if (cli && !module.parent) main(1); if (import.meta.main) main(2);",
        "if (process.argv[1] === fileURLToPath(import.meta.url)) main(1);",
        "export default <p className={a ? 'b' : 'c'} title='d'>e</p>;",
    ],
)
def test_what_is_left_alone(code):
    assert mutants(code, "a.tsx") == []


@pytest.mark.parametrize(
    "code", ["if (require.main === module) f(1); else g()", "if (require.main !== module) g()"]
)
def test_what_runs_on_import_beside_a_main_guard_is_mutated(code):
    assert mutants(code) == [code.replace("g()", ";")]


@pytest.mark.parametrize("path", ["a.js", "a.ts"])
@pytest.mark.parametrize(
    ("code", "deleted"),
    [
        ("switch (k) { case 1: { a(); break; } default: { b(); break; } }", 1),
        ("switch (k) { case 1: a(); break; default: break; }", 0),
        ("switch (k) { default: if (a) { break; } b(); }", 1),
        ("for (x of y) { if (x) { a(); continue; } }", 0),
        ("while (x) try { a(); } catch { continue; }", 0),
        ("while (x) try { a(); } finally { continue; }", 1),
        ("while (x) { if (x) continue; a(); }", 1),
        ("while (x) { a(); break; }", 1),
        ("while (x) switch (k) { case 1: continue; default: a(); continue; }", 1),
        ("out: while (x) { while (y) continue out; a(); }", 1),
        ("switch (k) { default: while (x) break; }", 1),
    ],
)
def test_a_jump_is_deleted_only_where_it_leads_elsewhere(path, code, deleted):
    found = [one.description for one in mutate(path, code.encode(), EVERY_LINE)]
    assert sum(one.startswith(("`break", "`continue")) for one in found) == deleted


@pytest.mark.parametrize(
    ("code", "boundaries"),
    [
        ("if (a>b) return a; return b", 0),
        ("if (a > b) { return a; } else { return (b); }", 0),
        ("if (v<0) v=0;", 0),
        ("if (a > b) x = a; else x = b;", 0),
        ("return v < 0 ? -v : v", 0),
        ("return v < lo ? lo : v > hi ? hi : v", 0),
        ("if (v < lo) return lo; if (v > hi) return hi; return v", 0),
        ("if (v < lo) v = lo; else if (v > hi) v = hi;", 0),
        ("if (a > b) return a; return c", 1),
        ("if (a > b) return a; if (c) return 7; return b", 1),
        ("if (a > b) return a; b++; return b", 1),
        ("if (a > b) x = a;", 1),
        ("if (a > b) { b = a; at = i; }", 1),
        ("if (a > b) x = a; else y = b;", 1),
        ("if (v < 0) v = 1;", 1),
    ],
)
def test_the_boundary_of_a_clamp_is_left_alone(code, boundaries):
    assert len(mutants(f"function f() {{ {code} }}", family="boundary")) == boundaries


def test_a_mutant_does_not_run_on_from_the_line_above():
    assert mutants("f()\nawait (g)", family="await") == ["f()\n;(g)"]


def test_a_compared_version_or_message_is_behaviour():
    assert mutants("let x = version === '2'", family="constant") == ["let x = version === ''"]


def test_symbols_name_the_enclosing_functions():
    code = b"class A {\n  b = () => [1].map(() => 2);\n  c() { return 3; }\n}\nconst d = () => 4;"
    found = {one.description[1]: one.symbol for one in mutate("a.ts", code, EVERY_LINE)}
    assert [found[digit] for digit in "234"] == ["A.b", "A.c", "d"]


def test_syntax_that_the_grammar_lacks_spares_the_rest_of_the_file():
    assert "let x = 2;\nlet @@;" in mutants("let x = 1;\nlet @@;")


def test_the_digest_sees_code_and_not_layout():
    def of(code):
        return digest(parse("a.ts", code))

    assert of(b"f(a, 'b');") == of(b'// c\nf(\n  a,\n  "b",\n)')
    assert of(b"x = [1, 2]") == of(b"x = [1, 2, /* c */]") != of(b"x = [1, 2, /* c */,]")
    assert of(b"let [a, b] = x") != of(b"let [a, , b] = x")
    assert len({of(code) for code in (b"f('a b')", b"f('ab')", b"f([a])", b"f([, a])")}) == 4


ATOMS = st.sampled_from(["a", "b.c", "a?.b", "a?.(1)", "0", "1.5", "'é'", "true", "`t${a}`", "/x/"])
BINARY = ["+", "-", "*", "<", ">=", "===", "&&", "||", "??", "**", "%", "&"]
SHAPES = [
    "!({0})", "(-({0}))", "(await ({0}))", "({0} ? {1} : a)", "f({0}, {1})", "[...({0})]",
    "({{...a, k: {0}}})", "(async () => {0})", "({0}).slice()", "a?.[{0}]", "[{0}].trim()",
    "(a ?? {0} ?? 1)", "(a ?? b ?? 2)", "(a+-b)", "new F({0})", "Object.freeze({{k: {0}}})",
]  # fmt: skip
EXPRESSIONS = st.recursive(
    ATOMS,
    lambda inner: st.one_of(
        st.builds("(({}){}({}))".format, inner, st.sampled_from(BINARY), inner),
        st.builds(str.format, st.sampled_from(SHAPES), inner, inner),
    ),
    max_leaves=4,
)
FORMS = [
    "f({})", "await {}", "if ({}) return", "if ({}) a++; else a--", "while ({}) break", "a ??= {}",
    "return {}", "throw {}", "switch (a) {{ case 1: f({}); break; default: }}", "a = a ?? b ?? {}",
]  # fmt: skip
STATEMENTS = st.builds(str.format, st.sampled_from(FORMS), EXPRESSIONS)
PROGRAMS = st.builds(
    lambda start, lines, end: (start + end.join(["async function m() {", *lines, "}"])).encode(),
    st.sampled_from(["", "\ufeff", "// é\f\n"]),
    st.lists(STATEMENTS, min_size=1, max_size=3),
    st.sampled_from(["\n", "\r\n"]),
)
FIND_BROKEN = """
const pairs = JSON.parse(require("fs").readFileSync(0, "utf8"));
const compiles = (code) => { try { return new (require("vm").Script)(code); } catch {} };
const valid = pairs.filter(([code]) => compiles(code));
console.log(JSON.stringify([valid.length, valid.filter(([, mutant]) => !compiles(mutant))]));
"""


def test_mutants_are_distinct_stay_on_their_lines_and_compile_in_node():
    pairs = []

    @settings(
        derandomize=True,
        database=None,
        deadline=None,
        max_examples=120,
        suppress_health_check=list(HealthCheck),
    )
    @given(PROGRAMS, st.sets(st.integers(1, 5), min_size=2), st.sampled_from(["a.js", "a.ts"]))
    def check(source, lines, path):
        found = mutate(path, source, lines)
        assert found == mutate(path, source, lines)
        assert all(source[: one.start].count(b"\n") + 1 in lines for one in found)
        versions = [source, *(one.apply(source) for one in found)]
        assert len({digest(parse(path, one)) for one in versions}) == len(versions)
        traced = place_markers({path: source}.get, found).edits.get(path, source)
        assert count_errors(parse(path, traced)) <= count_errors(parse(path, source))
        pairs.extend((source.decode(), one.decode()) for one in [*versions, traced])

    check()
    checked = subprocess.run(
        ["node", "-e", FIND_BROKEN],
        input=json.dumps(pairs).encode(),
        capture_output=True,
        check=True,
    )
    valid, broken = json.loads(checked.stdout)
    assert valid > 500
    assert broken == []
