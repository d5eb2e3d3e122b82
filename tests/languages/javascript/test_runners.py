"""Each runner, really run: outcomes, selection, the trace and the warm runner."""

import json
import os
import re
import subprocess
from dataclasses import replace

import pytest

from fencewalk.languages.interface import Mutation, Reach, Selection, Work
from fencewalk.review.gate.status import is_kill
from tests.support.javascript import SCRIPTS, manifest, open_lab, project_files

runners = pytest.mark.parametrize("runner", SCRIPTS)
warm_runners = pytest.mark.parametrize("runner", ["vitest", "jest"])

OUTCOMES = """
const assert = require("node:assert");
const lib = require("../src/lib.js");
class Mismatch extends assert.AssertionError { name = "Mismatch" }
test("passes", () => expect(lib.half(4)).toBe(2));
test.skip("skipped", () => {});
(test.todo ?? test)("to do");
(test.fails ?? test.failing ?? test.skip)("expected failure", () => expect(1).toBe(2));
test("half a character \\ud83d", () => {});
test("twice", () => expect(1).toBe(2));
test("twice", () => {});
describe("checks", () => {
  test("expect", () => expect(lib.half(4)).toBe(3));
  test("subclass", () => { throw new Mismatch({ message: "no" }); });
  test("unmet throw", () => expect(() => lib.half(4)).toThrow());
  test("unmet rejection", () => expect(Promise.resolve(1)).rejects.toThrow());
  if (!test.fails && !test.failing) return;
  test("too few", () => expect.assertions(1));
  test("snapshot", () => expect(1).toMatchInlineSnapshot(`2`));
});
describe("throws", () => {
  test("in the project", () => lib.half(-1));
  test("in the test", () => null.x);
  test("a new name", () => lib.third(3));
  test("a string", () => { throw "no"; });
});
describe("beforeEach", () => {
  beforeEach(() => expect(1).toBe(2));
  test("t", () => {});
});
describe("afterEach", () => {
  afterEach(() => lib.half(-1));
  test("t", () => {});
});
describe("beforeAll", () => {
  beforeAll(() => lib.half(-1));
  test("t", () => {});
});
"""
LIB = (
    "exports.half = (n) => {\n  if (n < 0) throw new RangeError('negative');\n  return n / 2;\n};\n"
)


@runners
def test_outcomes_are_classified_in_the_test_process(tmp_path, runner):
    files = {
        "src/lib.js": LIB,
        "test/a.test.js": OUTCOMES,
        "test/b.test.js": "require('../src/absent.js');\ntest('t', () => {});",
        "test/c.test.js": "afterAll(() => { throw new Error('late'); });\ntest('t', () => {});",
    }
    if runner == "mocha":  # There, a hook outside every group belongs to no file.
        files["test/c.test.js"] = f"describe('', () => {{ {files['test/c.test.js']} }});"
    with open_lab(tmp_path, project_files(runner) | files) as lab:
        report = lab.report()

    tests = {name.removeprefix("test/a.test.js::"): one for name, one in report.tests.items()}
    checks = ["expect", "subclass", "unmet throw", "unmet rejection"]
    checks += ["too few", "snapshot"] if runner in ("vitest", "jest") else []
    throws = ["in the project", "in the test", "a new name", "a string"]
    assert {name: test.outcome for name, test in tests.items()} == {
        **dict.fromkeys(["passes", "twice (2)", "half a character \ufffd"], "passed"),
        **dict.fromkeys(["skipped", "to do", "expected failure"], "skipped"),
        **dict.fromkeys(["twice", *(f"checks > {name}" for name in checks)], "failed"),
        **dict.fromkeys([f"throws > {name}" for name in throws], "raised"),
        **dict.fromkeys(["beforeEach > t", "afterEach > t", "beforeAll > t"], "error"),
        "test/c.test.js::t": "error",
    }
    thrown = [tests[f"throws > {name}"] for name in throws[:3]]
    assert [(one.exception, one.raised_in, one.missing_name) for one in thrown] == [
        ("RangeError", "project", ""),
        ("TypeError", "test", ""),
        ("TypeError", "test", "third"),
    ]
    assert [(error.id, error.missing_name) for error in report.load_errors] == [
        ("test/b.test.js", "../src/absent.js")
    ]
    assert report.finished


@runners
def test_a_failure_stops_the_run_unless_it_is_barred(tmp_path, runner):
    tests = "test('red', () => expect(1).toBe(2));\n"
    tests += "test('one', () => {});\ntest('two', () => {});\ntest('three', () => {});\n"
    files = {"a.test.js": tests, "[b] (c).test.js": "test('t', () => {});"}
    with open_lab(tmp_path, project_files(runner) | files) as lab:
        stopped = lab.report(stop_at_first_failure=True)
        unreliable = lab.report(stop_at_first_failure=True, unreliable=("a.test.js::red",))
        chosen = lab.report("[b] (c).test.js::t", "a.test.js::two")
        picks = lab.project.runner.picks_tests

    assert stopped.result == "failed" and "a.test.js::three" not in stopped.passed
    assert stopped.finished and not stopped.load_errors
    assert len(unreliable.passed) == 4
    assert {"[b] (c).test.js::t", "a.test.js::two"} <= set(chosen.passed)
    assert len(chosen.tests) == (2 if picks else 5) and picks == (runner in ("vitest", "jest"))


@pytest.mark.parametrize(
    "call",
    [
        "vitest --globals --coverage --watch -u --exclude '**/slow*' unit",
        "node node_modules/jest/bin/jest.js unit --coverage --watch -u -w 2 "
        "--testPathIgnorePatterns slow",
    ],
)
def test_the_projects_own_script_is_honoured_but_not_run(tmp_path, call):
    scripts = {
        "test": "touch ran && npm run unit",
        "unit": f'cross-env ZONE=east NODE_OPTIONS="$NODE_OPTIONS --title=mine" {call}',
    }
    check = """test('t', () => {
      expect(process.env.ZONE).toBe('east');
      expect(process.env.NODE_OPTIONS).toContain('--title=mine');
      expect(require('node:fs').existsSync('ran')).toBe(false);
    });
    test('no snapshot is written', () => expect(1).toMatchSnapshot());"""
    files = project_files("jest") | {"package.json": manifest("", scripts=scripts)}
    files |= dict.fromkeys(["unit/a.test.js", "unit/slow.test.js", "other/b.test.js"], check)
    with open_lab(tmp_path, files) as lab:
        assert lab.report().passed == ["unit/a.test.js::t"]


SEES = """test("t", () => {
  const { argv, env } = process;
  // From version 24 on, Node hands on even its defaults, in no order.
  const execArgv = process.execArgv.filter((flag) => flag !== "--test-concurrency=0").sort();
  const child = require("node:child_process").execSync("node -p process.env.NODE_OPTIONS");
  console.log("SEEN" + JSON.stringify({ argv, execArgv, child: `${child}`, env: pick(env) }));
});
const NAMES = /^(NODE(_[EO].*)?|INIT_CWD|.*COLOR|ZONE|FENCEWALK.*|npm_(life|pack|node|comm).*)$/;
const pick = (env) => Object.entries(env).sort().filter(([name]) => NAMES.test(name));
"""


@runners
def test_a_test_sees_what_it_sees_under_npm_test(tmp_path, runner):
    scripts = {"test": "npm run unit", "unit": f"ZONE=east {SCRIPTS[runner]}"}
    package = manifest("", scripts=scripts, version="1.2.3", config={"port": 80})
    files = project_files(runner) | {"package.json": package, "a.test.js": SEES}
    with open_lab(tmp_path, files) as lab:
        [ours] = lab.run([lab.project.runner.job(Selection(), {})])
    bare = {
        "PATH": os.environ["PATH"],
        "HOME": str(tmp_path),
        "npm_config_update_notifier": "false",
    }
    own = subprocess.check_output(["npm", "test"], cwd=tmp_path / "repo", env=bare)

    def seen(output):
        line = output.decode().partition("SEEN")[2].replace("\\#", "#").replace("\\\\", "\\")
        # The sandbox has the linked packages in another place.
        return json.JSONDecoder().raw_decode(re.sub(r'/[^"]*/node_modules/', "", line))[0]

    assert seen(ours.output) == seen(own)
    assert ["npm_package_config_port", "80"] in seen(own)["env"]


NODE_FILES = {
    "test/nested.mjs": """
        import { test } from "node:test";
        import { half } from "../dist/lib.mjs";
        test("outer", async (t) => {
          await t.test("good", () => {});
          await t.test("bad", () => t.assert.equal(half(4), 3));
        });""",
    "test/late.js": "require('node:test')('t', () => { setTimeout(() => null.x, 50); });",
    "test/script.js": "require('node:assert').ok(false);",
    "test/helper.js": "",
    "dist/lib.mjs": "export const half = (n) => n / 2;",
    "src/lib.mjs": "export const half = (n) => n / 2;",
}


def test_what_only_nodes_runner_has(tmp_path):
    script = "c8 node --test --experimental-test-coverage --test-reporter ./absent.js"
    with open_lab(tmp_path, NODE_FILES | {"package.json": manifest(script)}) as lab:
        report = lab.report()

    assert {name.removeprefix("test/"): one.outcome for name, one in report.tests.items()} == {
        "nested.mjs::outer > good": "passed",
        "nested.mjs::outer > bad": "failed",
        "nested.mjs::outer": "failed",
        "late.js::t": "error",
        "script.js::script.js": "failed",
        "helper.js::helper.js": "passed",
    }
    assert report.finished and report.shadowed == {"src/lib.mjs"}


MOCHA_FILES = {
    ".mocharc.json": '{"node-option": ["expose-gc"], "parallel": true, "bail": true}',
    "test/a.js": "describe('left open', () => { throw new Error('no'); });",
    "test/b.mjs": """
        let tries = 0;
        it("red", () => null.x);
        it("retried", function () { this.retries(1); if (!tries++) throw new Error("once"); });
        it("set up", () => { gc(); globalThis.ready.ok; setInterval(() => {}, 100); });""",
    "test/hooks.js": "before(() => { globalThis.ready = {}; });",
}


def test_what_only_mocha_has(tmp_path):
    with open_lab(tmp_path, MOCHA_FILES | {"package.json": manifest("nyc mocha")}) as lab:
        report = lab.report("test/b.mjs", "new.js", edits={"new.js": b"it('new', () => {});"})
        unstarted = lab.report(edits={".mocharc.json": b'{"require": "./absent.js"}'})

    assert report.passed == ["test/b.mjs::retried", "test/b.mjs::set up", "new.js::new"]
    assert report.finished and [test.id for test in report.problems] == ["test/b.mjs::red"]
    assert "absent.js" in unstarted.load_errors[0].message


def test_vitest_files_that_share_a_thread_keep_their_own_tests(tmp_path):
    files = {"package.json": manifest("vitest --globals --no-isolate --pool threads")}
    files |= dict.fromkeys(["a.test.js", "b.test.js"], "test('t', () => {});")
    with open_lab(tmp_path, files) as lab:
        report = lab.report()

    assert (report.result, sorted(report.passed)) == ("passed", ["a.test.js::t", "b.test.js::t"])


@runners
def test_a_test_that_ends_its_process_is_named(tmp_path, runner):
    tests = "test('dies', () => { process.kill(process.pid, 'SIGKILL'); });"
    with open_lab(tmp_path, project_files(runner) | {"a.test.js": tests}) as lab:
        report = lab.report()

    assert (report.result, report.died_in) == ("unfinished", "a.test.js::dies")


PRICES = """
const FEE = 2;
function total(price) {
  if (price < 0) return refund(price);
  return price + FEE;
}
function refund(price) {
  return price * 3;
}
function label(price) {
  return price - 5;
}
function count(n) {
  let seen = 0;
  while (seen !== n) seen += 1;
  return seen;
}
module.exports = { total, label, count };
"""
PRICE_TESTS = {
    "prices.js": PRICES,
    "total.test.js": """
        const { count, total } = require("./prices.js");
        test("adds the fee", () => {
          const fs = require("node:fs");
          // What one round leaves behind must not fail the next.
          fs.writeFileSync("left.txt", "", { flag: "wx" });
          fs.writeFileSync(process.env.TMPDIR + "/left.txt", "", { flag: "wx" });
          expect(total(1)).toBe(3);
        });
        test("counts", () => expect(count(2)).toBe(2));""",
    "child.test.js": """
        const { execFileSync } = require("node:child_process");
        test("in a child", () => {
          execFileSync("node", ["-e", "require('./prices.js').label(1)"]);
        });""",
}


@pytest.mark.parametrize(("runner", "swayed"), [("mocha", ()), ("node", ("total.test.js",))])
def test_the_trace_of_a_runner_that_cannot_stay_warm(tmp_path, runner, swayed):
    with open_lab(tmp_path, project_files(runner) | PRICE_TESTS) as lab:
        baseline, reach = lab.trace(lab.mutations("prices.js"))
        assert not any(map(lab.project.runner.can_warm, reach.values()))

    named = {(one.symbol, one.description): where for one, where in reach.items()}
    assert (baseline.result, len(baseline.passed)) == ("passed", 3)
    assert named["total", "`+` changed to `-`"] == Reach(
        ("total.test.js::adds the fee",), swayed_files=swayed
    )
    assert named["label", "`-` changed to `+`"] == Reach(elsewhere=True)
    assert not named["refund", "`*` changed to `/`"].reached


@warm_runners
def test_the_trace_and_the_warm_runner(tmp_path, runner):
    files = project_files(runner) | PRICE_TESTS
    with open_lab(tmp_path, files) as lab:
        mutations = lab.mutations("prices.js")
        baseline, reach = lab.trace(mutations)
        named = {(one.symbol, one.description): one for one in mutations}
        fee, plus = named["", "`2` changed to `3`"], named["total", "`+` changed to `-`"]
        boundary, loop = (
            named["total", "`<` changed to `<=`"],
            named["count", "`seen += 1` deleted"],
        )
        order = [boundary, plus, loop, fee]
        warm = {}
        for _ in range(2):  # The endless loop ends the first worker.
            left = {one: reach[one] for one in order if one not in warm}
            work = Work(left, Selection(), baseline, scope_seconds=1)
            [result] = lab.run([lab.project.runner.warm_job(work)])
            warm |= lab.project.runner.read_worker(result, work)

    assert (baseline.result, len(baseline.passed)) == ("passed", 3)
    assert reach[plus].tests == ("total.test.js::adds the fee",)
    assert (reach[plus].elsewhere, reach[plus].swayed_files) == (False, ("total.test.js",))
    assert reach[fee].elsewhere and reach[fee].swayed_files == ()
    in_child = reach[named["label", "`-` changed to `+`"]]
    assert in_child.elsewhere and in_child.swayed_files == ()
    assert not reach[named["refund", "`*` changed to `/`"]].reached
    assert not reach[named["total", "returns `undefined`, not `refund(price)`"]].reached
    killers = {one: [test.id for test in run.report.failures] for one, run in warm.items()}
    assert {one: tests for one, tests in killers.items() if tests} == {
        one: ["total.test.js::adds the fee"] for one in (plus, fee)
    }


STEPS = """
const START = 0;
exports.count = (n) => {
  let seen = START;
  while (seen < n) { seen += 1; }
  return seen;
};
exports.twice = (n) => n * 2;
"""
STEP_TESTS = """
const { count, twice } = require("./steps.js");
let first;
test("counts", () => expect((first = count(2))).toBe(2));
test("doubles what was counted", () => expect(twice(first)).toBe(4));
test("slow", () => {});
"""


@warm_runners
def test_a_warm_runner_outlives_an_endless_loop_and_distrusts_a_test_that_needs_another(
    tmp_path, monkeypatch, runner
):
    def edit(old, new):
        start = STEPS.index(old)
        return Mutation("steps.js", start, start + len(old), new.encode(), "constant", new, "")

    monkeypatch.setattr("fencewalk.languages.javascript.warm.SLOWDOWN", 0)
    monkeypatch.setattr("fencewalk.languages.javascript.warm.SPIN_SECONDS", 0.1)
    endless, leaning = edit("+= 1", "+= 0"), edit("n * 2", "n * 3")
    unloadable, harmless = edit("= 0", "= absent"), edit("= 0", "= 1")
    mutations = [endless, unloadable, leaning, harmless]
    files = project_files(runner) | {"steps.js": STEPS, "a.test.js": STEP_TESTS}
    with open_lab(tmp_path, files) as lab:
        baseline, reach = lab.trace(mutations)
        slow = baseline.tests["a.test.js::slow"].model_copy(update={"duration": 9})
        baseline = replace(baseline, tests=baseline.tests | {slow.id: slow})
        work = Work(reach, Selection(), baseline, scope_seconds=9)
        [result] = lab.run([lab.project.runner.warm_job(work)])
        warm = lab.project.runner.read_worker(result, work)

    kills = {one: list(filter(is_kill, run.repeats)) for one, run in warm.items()}
    assert [(one.test, one.never_ends) for one in kills[endless]] == [("a.test.js::counts", True)]
    assert slow.id not in warm[endless].report.tests
    assert [one.test for one in kills[leaning]] == ["a.test.js::doubles what was counted"]
    assert [one for one in mutations if warm[one].fails_to_load] == [unloadable]
    assert warm[harmless].report.passed == baseline.passed
