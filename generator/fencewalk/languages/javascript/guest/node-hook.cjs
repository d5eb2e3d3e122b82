// Loaded first in the process that Node's runner starts for each test file, and reports its tests.
// A reporter would hear of a test too late for the trace, and get only a copy of what was thrown.
"use strict";
const { createHook } = require("node:async_hooks");
const path = require("node:path");
const { isMainThread } = require("node:worker_threads");

const agent = require("./agent.cjs");
const children = require("./children.cjs");
const { describeError } = require("./errors.cjs");
const settings = require("./settings.json");
const { noteLoadedScripts } = require("./spawned.cjs");

// Tests replace these.
const kill = process.kill.bind(process);
const clock = process.hrtime.bigint;
const absolute = path.resolve(process.argv[1] ?? "");
const file = agent.relative(absolute);
const lineOf = (test) => (test.parent ? [...lineOf(test.parent), test] : []);
const nameOf = agent.createNamer((test) => lineOf(test).map((one) => one.name));
// The root and the hooks have no parent.
const isTest = (test) => test.parent && test.reportedType !== "suite";
// Node wraps what was thrown, and has errors of its own for a timeout and the like.
const thrownBy = (error) => (error.code === "ERR_TEST_FAILURE" && error.cause) || error;
const starts = new Map();
const failures = new Map();
let usesRunner = false;
let hasTests = false;
let hasFailed = false;
let uncaught;

function report(name, state, thrown, duration) {
  const error = thrown === undefined ? undefined : describeError(thrown);
  hasFailed ||= Boolean(error);
  agent.emit({ event: "test", file, name, state, error, duration });
  if (error && agent.stopsRun(absolute, name)) {
    agent.emit({ event: "end", stopped: true });
    for (const pid of [process.ppid, process.pid]) kill(pid, "SIGKILL");
  }
}

function reportOutside(event, thrown) {
  hasFailed = true;
  agent.emit({ event, file, error: describeError(thrown) });
}

function failureOf(test) {
  const { error } = test;
  if (!error) return test.subtests.map((inner) => failures.get(inner)).find(Boolean);
  if (error.failureType === "cancelledByParent") {
    const outer = lineOf(test).find((one) => one.error);
    return { state: "hook", thrown: thrownBy(outer.error) };
  }
  return { state: error.failureType === "hookFailed" ? "hook" : "fail", thrown: thrownBy(error) };
}

function finish(test) {
  if (!isTest(test)) {
    // If it kept a test from running, that test carries the error.
    const isAlone = test.error && test.subtests.every((inner) => inner.passed);
    if (isAlone) reportOutside("stray", thrownBy(test.error));
    return;
  }
  hasTests = true;
  const isSkipped = test.isTodo || test.expectFailure || (test.skipped && !test.error);
  const failure = isSkipped ? undefined : failureOf(test);
  failures.set(test, failure);
  const duration = Number(clock() - (starts.get(test) ?? clock())) / 1e6;
  report(nameOf(test), failure?.state ?? (isSkipped ? "skip" : "pass"), failure?.thrown, duration);
  const outer = lineOf(test.parent).findLast(isTest);
  agent.resumeTest(outer ? nameOf(outer) : null);
}

function hook(prototype) {
  const { run, postRun } = prototype;
  prototype.run = function (...rest) {
    if (isTest(this) && !this.filtered) {
      hasTests = true;
      starts.set(this, clock());
      if (agent.isSpare(this.name)) this.skip();
      else agent.enterTest(nameOf(this));
    }
    return run.apply(this, rest);
  };
  // Before Node's own, which goes straight on to the next test.
  prototype.postRun = function (...rest) {
    if (!this.filtered && !failures.has(this)) finish(this);
    return postRun.apply(this, rest);
  };
}

// To Node, a file with no tests is one test, which fails if the process does.
function reportExit(code) {
  if (!settings.stop) noteLoadedScripts();
  const thrown = uncaught ?? `It ended with status ${code}.`;
  if (hasFailed) return;
  if (!hasTests) report(path.basename(file), code ? "fail" : "pass", code ? thrown : undefined);
  else if (code) reportOutside("stray", thrown);
}

function reportUncaught(error) {
  uncaught ??= error;
  const isFatal = usesRunner || process.listenerCount("uncaughtException") === 0;
  if (isFatal && !hasTests && !describeError(error).check) reportOutside("unloadable", error);
}

function follow() {
  // borp chooses the files itself.
  if (settings.files && !settings.files.includes(absolute)) process.exit(0);
  const ours = process.execArgv.indexOf("--test-concurrency=1");
  if (ours >= 0) process.execArgv.splice(ours, 1);
  agent.enterFile(absolute);
  Math.random = agent.random;
  process.on("uncaughtExceptionMonitor", reportUncaught);
  process.on("exit", reportExit);
  // The class of tests is not exported, but its first instance announces itself here.
  const watcher = createHook({
    init(id, type, trigger, resource) {
      if (type !== "Test") return;
      watcher.disable();
      usesRunner = true;
      hook(Object.getPrototypeOf(resource));
    },
  }).enable();
}

if (!process.env.NODE_TEST_CONTEXT) {
  children.preload(__filename);
} else {
  children.stopPreloading(__filename);
  if (isMainThread) follow();
}
