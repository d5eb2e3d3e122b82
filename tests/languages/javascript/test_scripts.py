"""Scripts as each real runner runs them: with hooks, rows, mutants, throws and hangs."""

import json
import subprocess
from importlib import resources

import pytest

from fencewalk.languages.variants import IT, Batch, Script
from tests.support.javascript import open_lab, project_files

SOURCE = """const RATE = 2;
let made = 0;
class Cart {
  constructor() { this.items = []; this.id = ++made; this._secret = 1; }
  add(price) {
    if (price < 0) throw Object.assign(new RangeError("negative"), { code: 7, why: "it is low" });
    const cost = price * RATE
    this.items.push(cost)
    return this
  }
  async later() { return this.items.length }
}
function count(to) {
  let n = 0;
  while (n !== to) n += 1;
  return n;
}
module.exports = { Cart, count };
"""
TEST = """const { Cart, count } = require("./cart");
describe("cart", () => {
  let cart;
  beforeEach(() => { cart = new Cart().add(1); });
  test("adds", () => { expect(cart.add(3).items).toBeDefined(); });
  test("not run", () => { throw new Error("ran"); });
});
for (const [what, to] of [[count, 2], [count, 3]]) {
  test(`counts to ${to}`, () => { expect(what(to)).toBe(to); });
}
"""
MISSED = ("`*` changed to `/`", "`2` changed to `3`", "`<` changed to `<=`", "`+=` changed to `-=`")
ADDS = "cart.test.js::cart > adds"


@pytest.mark.parametrize("runner", ["vitest", "jest", "mocha", "node"])
def test_a_batch(tmp_path, runner):
    files = project_files(runner) | {"cart.js": SOURCE, "cart.test.js": TEST}
    with open_lab(tmp_path, files) as lab:
        varier = lab.project.varier
        (file,) = [one for one in lab.project.change.files if one.path == "cart.js"]
        mutations = [one for one in lab.mutations("cart.js") if one.description in MISSED]
        (row,) = varier.scripts("cart.test.js::counts to 3")
        (own,) = varier.scripts(ADDS)
        codes = ("cart.add(-1);\ncart", "count(-1)", "cart.later()", "cart.no()", "cart.add(0)")
        refused, endless, promised, misused, zero = (Script(ADDS, code) for code in codes)
        scripts = [own, refused, endless, promised, misused, zero, row]
        batch = Batch(scripts, 30, functions=varier.functions(file), mutations=mutations)
        (result,) = lab.run([varier.job(batch)])
        print(result.output.decode())
        results = varier.read(result, batch)

    def changes(script, look):
        return {
            mutation.description: other.thrown.name if other.thrown else other.seen[look].spelled
            for (one, mutation), other in results.mutated.items()
            if one == script
        }

    assert b"not run" not in result.report and 0 < results.start_up < results.seconds
    seen = results.plain[own].seen
    assert (seen[IT].spelled, seen[IT + ".length"].spelled) == ("[2, 6]", "2")
    assert "cart.id" not in seen and "cart._secret" not in seen
    # The hook ran with the mutant too.
    assert changes(own, IT)["`*` changed to `/`"] == "[0.5, 1.5]"
    assert changes(own, IT)["`2` changed to `3`"] == "[3, 9]"
    assert "`<` changed to `<=`" not in changes(own, IT)
    assert changes(zero, IT + ".items")["`<` changed to `<=`"] == "RangeError"
    assert ("cart.js", 6, 3, 0) in results.plain[own].compared_at
    assert ("cart.js", 8) in results.plain[own].lines
    # The boundary is reached by both, and has another value only at 0.
    woken = [{one.description for one in results.plain[it].infected} for it in (own, zero)]
    assert woken[1] - woken[0] == {"`<` changed to `<=`"}

    thrown = results.plain[refused].thrown
    assert (thrown.is_deliberate, thrown.place, thrown.code) == (
        True,
        ("cart.js", 6),
        "cart.add(-1)",
    )
    assert [look for look in results.plain[refused].seen if look.endswith(("code", "why"))] == [
        IT + ".code"
    ]
    assert results.plain[misused].thrown.is_misuse and endless not in results.plain
    plainer = {old: new.code for old, new in results.respelled.items()}
    assert plainer == {row: "count(3)", promised: "await cart.later()"}
    assert results.plain[results.respelled[promised]].seen[IT].spelled == "1"


def test_with_no_hook_many_runs_share_one_test_of_the_runner(tmp_path):
    files = project_files("node") | {"cart.js": SOURCE, "cart.test.js": TEST}
    with open_lab(tmp_path, files) as lab:
        varier = lab.project.varier
        (file,) = [one for one in lab.project.change.files if one.path == "cart.js"]
        scripts = [Script("cart.test.js::counts to 3", f"count({to})") for to in range(50)]
        batch = Batch(scripts, 1, functions=varier.functions(file))
        (result,) = lab.run([varier.job(batch)])
        results = varier.read(result, batch)

    assert [results.plain[one].seen[IT].spelled for one in scripts] == list(map(str, range(50)))
    assert 0 < result.report.count(b'"event":"start"') < len(scripts)


ROWS = """const { Cart, count } = require("./cart");
const data = require("./data.json");
test("loops", () => { for (const { to } of data.rows) expect(count(to)).toBe(to); });
test("reads", () => { expect(count(data.rows[0].to, [1, 2].join())).toBe(1); });
for (const name of ["first"]) test(name, () => expect(count(name.length)).toBe(5));
for (const [name, cart] of [["second", new Cart().add(1)]]) {
  test(name, () => expect(cart.add(2).items).toHaveLength(2));
}
"""
# Stands in for ts-jest on a project whose files can't be compiled one by one.
WHOLE_ONLY = """exports.process = (code, file, { config }) => {
  if (config.globals["ts-jest"]?.isolatedModules) throw new Error("TS5069");
  return { code };
};"""


def test_inputs_that_only_a_run_can_tell(tmp_path):
    files = project_files("jest") | {
        "cart.js": SOURCE,
        "cart.test.js": ROWS,
        "data.json": '{ "rows": [{ "to": 1 }, { "to": 4 }] }',
        "ts-jest/index.js": WHOLE_ONLY,
        "jest.config.json": json.dumps({"transform": {"js$": "./ts-jest/index.js"}}),
    }
    with open_lab(tmp_path, files) as lab:
        varier = lab.project.varier
        (file,) = [one for one in lab.project.change.files if one.path == "cart.js"]
        names = ("reads", "loops", "second")
        scripts = [one for name in names for one in varier.scripts(f"cart.test.js::{name}")]
        batch = Batch(scripts, 30, functions=varier.functions(file))
        (result,) = lab.run([varier.job(batch)])
        results = varier.read(result, batch)
        assert [one.value for one in varier.knobs(scripts[0])][:3] == [1, 0, "1,2"]
    plainer = [one.code for one in results.respelled.values()]
    assert plainer == ["count(1)", "count(4)", "new Cart().add(1).add(2).items"]


@pytest.mark.parametrize(
    ("first", "other", "looks"),
    [
        ("0.1 + 0.2", "0.3", []),
        ("1 / 3", "1 / 3.001", ["x"]),
        ("new (class {})()", "null", ["x === null"]),
        ("({ a: 1, b: 2 })", "({ b: 2, a: 1 })", []),
        ("({ _own: 1, message: 'a' })", "({ _own: 2, message: 'b' })", []),
        ("new (class { toHex() { return 1 } })()", "new (class { toHex() {} })()", ["x.toHex()"]),
    ],
)
def test_what_counts_as_a_difference(first, other, looks):
    module = resources.files("fencewalk.languages.javascript.variants") / "guest" / "looks.cjs"
    program = f"""const {{ differences, survey }} = require(process.argv[1]);
    const look = (get) => survey([["x", 0, get]], {{ hidden: {{}}, isUnsteady: () => false }});
    const found = differences(look(() => {first}), look(() => {other}));
    console.log(JSON.stringify([...found.keys()]));"""
    printed = subprocess.run(["node", "-e", program, str(module)], capture_output=True, check=True)
    assert json.loads(printed.stdout) == looks
