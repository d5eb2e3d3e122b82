"""Cutting, varying and writing JavaScript tests, without running them."""

import json
import random
import subprocess

import pytest

from fencewalk.change.change import ChangedFile
from fencewalk.languages.javascript.cases import find_case
from fencewalk.languages.javascript.source import parse, parts, text
from fencewalk.languages.javascript.syntax import JavaScriptSyntax
from fencewalk.languages.javascript.trace import place_markers
from fencewalk.languages.javascript.variants.cutting import cut
from fencewalk.languages.javascript.variants.functions import edited_functions
from fencewalk.languages.javascript.variants.hosts import Host
from fencewalk.languages.javascript.variants.literals import requoted, spell, value_of
from fencewalk.languages.javascript.variants.schemata import Schema
from fencewalk.languages.variants import IT, Batch, Check, Script
from tests.support.javascript import open_project, project_files

CUTS = {
    "expect(f(1)).toBe(2); expect(f(2)).not.toBe(2)": ["f(1)", "f(2)"],
    "expect(() => f(1)).toThrow()": ["f(1)"],
    "expect(() => { const a = g(); a.b() }).to.throw()": ["const a = g();\na.b()"],
    "await expect(f(1)).rejects.toThrow()": ["await f(1)"],
    "return expect(f(1)).resolves.toBe(1)": ["await f(1)"],
    "await assert.rejects(async () => f(1))": ["await f(1)"],
    "assert.equal(3, f(1)); assert(f(2)); f(3).should.equal(1)": ["f(1)", "f(2)", "f(3)"],
    "expect.assertions(1); const want = [1]; expect(f()).toEqual(want)": ["f()"],
    "const r = f(); expect(r.a).toBe(1); expect(r.b).toBe(1)": ["const r = f();\nr"],
    "const q = new Q(); expect(q.pop()).toBe(1); expect(q.has(1)).toBe(1); expect(q.top()).toBe(1)": [  # noqa: E501
        "const q = new Q();\nq.pop()",
        "const q = new Q();\nq.pop();\nq.has(1)",
        "const q = new Q();\nq.pop();\nq.top()",
    ],
    "for (const [a, b] of [[1, 2], ['x', 3]]) expect(f(a)).toBe(b)": ["f(1)", "f('x')"],
    "ROWS.forEach((row) => { expect(f(row.a)).toBe(1) })": ["f(1)", "f(2)"],
    "for (const { a } of ROWS) { expect(f({ a })).toBe(1) }": ["f({ a: 1 })", "f({ a: 2 })"],
    "for (const [k, v] of Object.entries({ x: 1 })) expect(f(k)).toBe(v)": ['f("x")'],
    "check('a', 1)": ["f('a', true)"],
    "try { f(1); assert.fail() } catch (e) { expect(e.code).toBe(1) }": ["f(1)"],
    "return f(1).then((r) => expect(r).toBe(1))": ["await f(1)"],
    "on(() => { expect(1 + x.y).toBe(2) })": ["on(() => { (1 + x.y) })"],
    "on(() => {\n// Sum.\nexpect(1 + x).toBe(2)\n\ng()\n})": ["on(() => {\ng()\n})"],
    "for (const make of [() => 1]) expect(f(make())).toBe(1)": ["f((() => 1)())"],
    "f(1)": ["f(1)"],
    "ok(1); equal(f(1), 2)": ["ok(1);\nf(1)"],
    "const a = g(); a.add(1); expect(a.n()).toBe(1); const b = g(); expect(b.n()).toBe(0)": [
        "const a = g();\na.add(1);\na.n()",
        "const b = g();\nb.n()",
    ],
    "for (const k in { x: 1 }) expect(f(k)).toBe(1)": ['f("x")'],
    "for (const one of f().all) expect(g(one)).toBe(1)": ["for (const one of f().all) g(one)"],
    "expect(run('a')).toBe(1)": ["run('a')", "f('a', { deep: true })"],
    "expect(f(WIDE)).toBe(1)": ["f(WIDE)", "const WIDE = g('a'.repeat(3));\nf(WIDE)"],
    "vi.mock('./a'); expect(f()).toBe(1)": [],
}
PRELUDE = """import { f, Q } from './f';
import { equal } from "node:assert";
const ROWS = [{ a: 1 }, { a: 2 }];
const WIDE = g('a'.repeat(200_000));
const run = (text) => f(text, { deep: true });
function check(input, expected, flag = true) { expect(f(input, flag)).toBe(expected) }
"""


@pytest.mark.parametrize("body", CUTS)
def test_a_test_is_cut_into_scripts(body):
    host = Host("a.test.ts", f"{PRELUDE}it('t', async () => {{ {body} }})".encode())
    assert cut(host, host.case("a.test.ts::t")) == CUTS[body]


@pytest.mark.parametrize(
    ("loop", "hole"),
    [
        ("for (const [, a] of TABLE) expect(() => f(a)).toThrow()", "(TABLE, 0)[1]"),
        (
            "[...A, ...B].forEach(({ a }) => expect(f(a)).toBe(1))",
            "([...A, ...B], 0).a",
        ),
        ("for (const k in TABLE) expect(f(k)).toBe(1)", "(Object.keys(TABLE), 0)"),
        ("for (let i = 0; i < TABLE.length; i++) expect(f(i)).toBe(1)", "(TABLE.keys(), 0)"),
    ],
)
def test_a_table_that_only_a_run_can_tell_leaves_holes(loop, hole):
    host = Host("a.test.ts", f"{PRELUDE}it('t', () => {{ {loop} }})".encode())
    assert cut(host, host.case("a.test.ts::t"))[0] == f"f(__row__{hole})"


TITLES = b"""
describe('a', () => {
  it('b', () => 1);
  it('b', () => 2);
  it.each([[1]])('adds %d and $more', () => 3);
  for (const x of xs) it(`sees ${x}`, () => 4);
  describe.each(xs)('in %s', () => { test('it\\'s ' + y, () => 5) });
});
function run(name) { it(name + ' works', () => 6); }
"""


@pytest.mark.parametrize(
    ("name", "body", "anchor"),
    [
        ("a > b", "1", "it("),
        ("a > b (2)", "2", "it("),
        ("a > adds 1 and 2", "3", "it.each"),
        ("a > sees a > b", "4", "for ("),
        ("a > in x > it's so", "5", "describe.each"),
        ("any > group > this works", "6", "function run"),
    ],
)
def test_a_name_leads_to_its_test(name, body, anchor):
    case = find_case(parse("a.js", TITLES), name)
    assert text(case.callback) == f"() => {body}" and text(case.anchor).startswith(anchor)


def test_the_edited_functions_are_those_whose_code_or_constants_differ():
    before = """const LIMIT = 3;
export function same() { return 1 }
export function uses(a) { return a < LIMIT }
class A { m(a) { [1].map(() => 'x') } }"""
    after = before.replace("3;", "4;").replace("m(a) {", "m(a, b) {").replace("1 }", "1; /* c */ }")
    after += "\nconst fresh = () => /(?<n>a)/;"
    file = ChangedFile("a.ts", "modified", None, before.encode(), after.encode(), frozenset({1, 2}))
    found = [(f.name, f.constants, f.new_parameters, f.is_new) for f in edited_functions(file)]
    assert found == [
        ("uses", (4, 3), (), False),
        ("A.m", (1, "x"), ("b",), False),
        ("fresh", ("(?P<n>a)",), (), True),
    ]


def random_value(luck, depth=0):
    letters = "a'\"`\\$ {}\n\r\t\0\x7f\xa0é\u2028😀"
    word = "".join(luck.choices(letters, k=luck.randrange(5)))
    choices = [word, luck.randint(-99, 99), luck.uniform(-1, 1) * 10 ** luck.randint(-9, 9), True]
    if depth < 2:
        members = [random_value(luck, depth + 1) for _ in range(luck.randrange(3))]
        choices += [members, {word + str(at): one for at, one in enumerate(members)}]
    return luck.choice(choices)


def test_a_spelled_value_reads_back_here_and_in_node():
    luck = random.Random(1)
    values = [random_value(luck) for _ in range(400)]
    double = spell(values)
    single = requoted(parse("a.js", double.encode()), "'")
    for code in (double, single):
        assert value_of(parts(parts(parse("a.js", code.encode()))[0])[0]) == values
    program = f"console.log(JSON.stringify([{double}, {single}]))"
    printed = subprocess.run(["node", "-"], input=program.encode(), capture_output=True).stdout
    assert json.loads(printed) == [values, values]


SOURCE = """
export enum Mode { Fast, Safe }
interface Base { pad?: boolean }
export interface Options extends Base { side: 'left' | 'right'; width?: number }
export function fit(text: string, options?: Options, mode: Mode = Mode.Fast) { return text }
export class Cart {
  constructor(owner: string) {}
  total(rate: number): number { return this.sum() * rate }
  private sum() { return 1 }
}
export function find(): Cart | null { return null }
export class CartError extends Error {}
"""
TESTS = {
    "fit.test.ts": "import { fit } from './fit'\n\ndescribe('fit', () => {\n"
    "  it('t', () => {\n    expect(fit('a').size).toBe('a')\n  })\n})\n",
    "chai.test.js": 'import { fit } from "./fit";\ntest("t", function () {\n'
    '\tvi.useFakeTimers();\n\texpect(fit("a")).to.equal("a");\n\tvi.useRealTimers();\n});\n',
    "set-up.test.ts": "import { Cart, fit } from './fit'\nconst wide = fit('a')\nlet cart, db\n"
    "beforeEach(() => { const who = 'me'; db = open(1); cart = new Cart(who); cart.total(1) })\n"
    "afterEach(() => db.close())\ntest('t', () => {})\n",
    "node.test.js": "const { fit } = require('./fit');\ntest('t', (t) => {\n"
    "  t.assert.ok(fit('a'));\n});\n",
}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    files = project_files("vitest") | TESTS | {"fit.ts": SOURCE}
    with open_project(tmp_path_factory.mktemp("fit"), files) as opened:
        yield opened


def script(code, file="fit.test.ts"):
    return Script(f"{file}::{'fit > ' * (file == 'fit.test.ts')}t", code)


def test_knobs_come_from_literals_and_declared_types(project):
    code = "fit('é', { side: 'left' })"
    knobs = {one.name: one for one in project.varier.knobs(script(code))}
    assert list(knobs) == ["text", "options", "pad", "width", "side"]
    assert code[knobs["side"].start : knobs["side"].end] == "'left'"
    assert knobs["side"].likely == ("left", "right")
    assert (knobs["pad"].template, knobs["pad"].likely) == (", pad: {}", (True, False))


@pytest.mark.parametrize(
    ("code", "runs"),
    [
        ("fit('a', { side: 'right', pad: true })", True),
        ("fit('a', undefined)", True),
        ("fit(1 as any)", True),
        ("fit(undefined)", False),
        ("fit()", False),
        ("fit('a', { side: 'up' })", False),
        ("fit('a', { pad: true })", False),
        ("fit('a', { side: 'left', other: 1 })", False),
        ("const a = 1;\nconst a = 2;\nfit('a')", False),
    ],
)
def test_only_a_script_that_would_compile_runs(project, code, runs):
    assert ("fit.test.ts" in project.varier.job(Batch([script(code)], 1)).edits) == runs


def test_a_private_method_is_reached_through_a_public_one(project):
    (file,) = [one for one in project.change.files if one.path == "fit.ts"]
    function = next(one for one in project.varier.functions(file) if one.name == "Cart.sum")
    codes = [one.code for one in project.varier.rewrites(script("fit('a')"), function)]
    assert 'new Cart("a").total(2)' in codes
    name = ["total", "handles", "an", "empty", "cart"]
    written = project.varier.write(script(codes[0]), Check("equals", IT, "2"), name, "Why.")
    assert written == (
        "import { Cart } from './fit'\n\n"
        "it('total handles an empty cart', () => {\n  // Why.\n"
        "  expect(new Cart('a').total(2)).toBe(2)\n})\n"
    )


def test_a_script_is_shortened(project):
    code = "const x = 1;\nother();\nconst r = fit('a', { side: 'left' });\nr"
    shorter = project.varier.shortened(script(code))
    assert "const r = fit('a', { side: 'left' });\nr" not in shorter
    assert "const x = 1;\nother();\nfit('a', { side: 'left' })" in shorter
    assert "const x = 1;\nother();\nconst r = fit('a');\nr" in shorter
    assert all("fit(" in one for one in shorter)
    assert "other(2 * 60)" in project.varier.shortened(script("other(2 * 60 + 0)"))


TS, CHAI, SET_UP, NODE = TESTS


def test_a_fixture_is_varied_in_a_copy_of_its_set_up(project):
    code = "use(wide, cart, db)"
    knobs = project.varier.knobs(script(code, SET_UP))
    edits = {code[: one.start] + one.template.replace("{}", "X") + code[one.end :] for one in knobs}
    assert f"const wide = fit(X);\n{code}" in edits
    assert f"const wide = fit('a', {{ pad: X }});\n{code}" in edits
    assert f"const who = X;\nconst cart = new Cart(who);\ncart.total(1);\n{code}" in edits
    assert not any("open(" in one for one in edits)


@pytest.mark.parametrize(
    ("file", "code", "check", "line"),
    [
        (TS, "fit('a')", Check("equals", IT, '["b"]'), "expect(fit('a')).toEqual(['b'])"),
        (TS, "fit('a')", Check("equals", IT, "undefined"), "expect(fit('a')).toBeUndefined()"),
        (TS, "fit('a')", Check("equals", IT + ".size", "1"), "expect(fit('a').size).toBe(1)"),
        (TS, "fit('a')", Check("equals", IT + ".a[0]", "1"), ").toHaveProperty(['a', 0], 1)"),
        (TS, "fit('a')", Check("equals", IT + ".length", "1"), "(fit('a')).toHaveLength(1)"),
        (TS, "find()", Check("equals", IT + ".size", "1"), "(find()).toHaveProperty('size', 1)"),
        (TS, "find()", Check("equals", IT + " === null", "false"), "(find()).not.toBeNull()"),
        (TS, "fit('a')", Check("lacks", IT, '"x"'), "expect(fit('a')).not.toContain('x')"),
        (TS, "await fit('a')", Check("equals", IT + ".size", "1"), "const result = await fit"),
        (TS, "fit(spy)", Check("equals", "spy.mock.calls.length", "2"), "CalledTimes(2)"),
        (TS, "fit('')", Check("throws", thrown="CartError"), "=> fit('')).toThrow(CartError)"),
        (TS, "await fit('')", Check("throws", thrown="Error"), "(fit('')).rejects.toThrow()"),
        (TS, "fit('')", Check("throws", IT + ".code", "1", "Error"), "Containing({ code: 1 })"),
        (TS, "fit('')", Check("says", "", '"too short"', "Error"), "toThrow(/too short/)"),
        (TS, "fit('')", Check("runs"), "expect(() => fit('')).not.toThrow()"),
        (CHAI, "fit('a')", Check("equals", IT, "[]"), '\texpect(fit("a")).to.deep.equal([]);'),
        (CHAI, "fit('a')", Check("runs"), "to.not.throw();\n\tvi.useRealTimers();"),
        (
            NODE,
            "fit('a')",
            Check("equals", IT, "1"),
            "(t) => {\n  t.assert.strictEqual(fit('a'), 1",
        ),
        (NODE, "await fit()", Check("throws", thrown="TypeError"), "rejects(fit(), TypeError);"),
    ],
)
def test_a_check_is_written_in_the_idiom_of_its_file(project, file, code, check, line):
    assert line in project.varier.write(script(code, file), check, ["name"], "")


SWITCHED = """
const TABLE = [1, 2];
const DERIVED = [3];
const COPY = DERIVED.map(String);
function run(a, b = 2, { c = 3 } = {}) {
  let total = a && b && c ? -a : a * b + c
  outer: for (const i of [0, 1, 2]) {
    for (const one of TABLE) if (one > a) continue outer; else total += helper(one)
    switch (i) { case 1: total++; break; default: total--; }
  }
  const box = { total, list: [...TABLE], get: () => ({ total }) }
  ;[a, b] = [b, a]
  if (a === 3) return`${a}@${box.get().total}`
  return [box.list?.length, total, a ?? 1, COPY, "x".trim()];
  function helper(n) { return n <= 1 ? n : n * 2 }
}
"""


def test_a_switched_mutant_does_what_the_mutated_file_does():
    source = SWITCHED.encode()
    base = SWITCHED.replace("  const box", "  total *= 2\n  const box").replace(
        "let total", "let more = 0, total"
    )
    file = ChangedFile("a.js", "modified", None, base.encode(), source, frozenset(range(1, 18)))
    schema = Schema("a.js", source)
    syntax = JavaScriptSyntax(None)
    undone = [one for one in syntax.survey(file).mutations if one.family == "undo"]
    every = [*syntax.mutate("a.js", source, file.lines), *undone]
    mutations = [one for one in every if schema.can_switch(one)]
    assert [one.description for one in every if one not in mutations] == ["`3` changed to `4`"]
    assert sum(one.family == "undo" for one in mutations) == 2
    switched = schema.instrument([range(1, 18)], dict(enumerate(mutations)), []).source
    program = """
    const [switched, mutated] = JSON.parse(require("fs").readFileSync(0, "utf8"));
    const results = (source, number) => [[0], [1, 3], [2, 0, { c: 0 }]].map((input) => {
      const on = (n) => n === number, same = (value) => value;
      const either = (n, make, original) => (on(n) ? make() : original);
      const lab = { on, either, at() {}, left: same, right: (_, value) => value, got() {} };
      const process = { __fencewalk: { require: () => lab } };
      try {
        return new Function("globalThis", `${source};return run`)({ process })(...input);
      } catch (error) { return error.name }
    });
    console.log(JSON.stringify(mutated.map((one, n) => [results(one), results(switched, n)])));"""
    sources = [*(one.apply(source).decode() for one in mutations), SWITCHED]
    given = json.dumps([switched.decode(), sources]).encode()
    printed = subprocess.run(["node", "-e", program], input=given, capture_output=True, check=True)
    pairs = json.loads(printed.stdout)
    assert len(pairs) > 50 and [one for one, _ in pairs] == [other for _, other in pairs]


def test_a_marker_has_its_number_whatever_else_is_traced():
    source = SWITCHED.encode()
    *others, last = JavaScriptSyntax(None).mutate("a.js", source, range(1, 18))
    numbers = [place_markers(lambda _: source, some).numbers for some in ([*others, last], [last])]
    assert numbers[0][last] == numbers[1][last] != numbers[0][others[0]]
