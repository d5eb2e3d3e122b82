// Wraps the runner inside jest, to see each error as it was thrown and whether a hook threw it.
"use strict";
const fs = require("node:fs");

const agent = require("./agent.cjs");
const { describeError } = require("./errors.cjs");

const state = { runner: null, isJasmine: false, skipsTypes: false, stopped: false, reported: new Set() };
// A file that is compiled alone draws complaints about options such as `isolatedDeclarations`.
const UNCHECKED = { isolatedModules: true, diagnostics: false };
let running = false;

// jest has its own module registry, but it reads each module through this function.
const { readFileSync } = fs;
fs.readFileSync = function (file, ...rest) {
  const content = readFileSync.call(this, file, ...rest);
  if (running && typeof file === "string" && file.startsWith("/")) agent.noteLoaded(file);
  return content;
};

// The outermost group stands for the file.
const titlesOf = (node) => (node.parent ? [...titlesOf(node.parent), `${node.name}`] : []);
// circus pairs a thrown value with an error that marks where the test was declared.
const thrownBy = (entry) => (Array.isArray(entry) ? (entry[0] ?? entry[1]) : entry);

function listen(testPath, nameOf, results, global) {
  // Kept as thrown: by the end of a test, jest has turned some errors into text.
  const firstFailures = new Map();
  let previous;
  global.Math.random = agent.random;

  function resultOf(test) {
    const duration = test.duration ?? 0;
    if (test.errors.length === 0) return { state: test.failing ? "skip" : "pass", duration };
    const groups = (node) => (node ? [...groups(node.parent), node] : []);
    const event = groups(test).map((node) => firstFailures.get(node)).find(Boolean);
    const state = event?.name === "hook_failure" ? "hook" : "fail";
    return { state, error: describeError(event?.error ?? thrownBy(test.errors[0])), duration };
  }

  return (event) => {
    const { name, test } = event;
    if (name === "hook_failure" || name === "test_fn_failure") {
      const node = test ?? event.describeBlock;
      if (!firstFailures.has(node)) firstFailures.set(node, event);
    } else if (name === "test_start") {
      const testName = nameOf(test);
      firstFailures.delete(test);
      // With retries a failure is not final, so it stops nothing before the file ends.
      const failed = previous?.errors.length > 0 && !global[Symbol.for("RETRY_TIMES")];
      state.stopped ||= failed && agent.stopsRun(testPath, nameOf(previous));
      const isLeftOut = agent.isSpare(testName) || agent.isLeftOut(agent.relative(testPath), testName);
      if (state.stopped || isLeftOut) test.mode = "skip";
      else agent.enterTest(testName);
      previous = test;
    } else if (name === "test_done" || name === "test_skip" || name === "test_todo") {
      results.set(test, name === "test_done" ? resultOf(test) : { state: "skip" });
      agent.enterTest(null);
    }
  };
}

function skippedFile(testFilePath) {
  const snapshot = { added: 0, matched: 0, unchecked: 0, unmatched: 0, updated: 0 };
  return {
    testFilePath,
    // jest fails a file that has no tests.
    testResults: [{ title: "not run", status: "pending", ancestorTitles: [], failureMessages: [] }],
    skipped: true,
    numPassingTests: 0,
    numFailingTests: 0,
    numPendingTests: 1,
    numTodoTests: 0,
    openHandles: [],
    perfStats: {},
    snapshot: { ...snapshot, uncheckedKeys: [] },
  };
}

async function runFile(globalConfig, config, environment, runtime, testPath, ...rest) {
  if (state.stopped) return skippedFile(testPath);
  // Every version of ts-jest reads this, before it compiles its first file.
  const { globals } = config;
  const { "ts-jest": ownOptions } = globals;
  if (state.skipsTypes) globals["ts-jest"] = { ...ownOptions, ...UNCHECKED };
  const results = new Map();
  const nameOf = agent.createNamer(titlesOf);
  const listener = listen(testPath, nameOf, results, environment.global);
  const own = environment.handleTestEvent?.bind(environment);
  environment.handleTestEvent = (event, circus) => {
    listener(event);
    return own?.(event, circus);
  };
  if (state.isJasmine) require("./jest-jasmine.cjs").follow(environment.global, listener);
  agent.enterFile(testPath);
  running = true;
  try {
    const runner = require(state.runner);
    const run = runner.default ?? runner;
    return await run(globalConfig, config, environment, runtime, testPath, ...rest);
  } finally {
    running = false;
    // The object may be jest's own default, which the next run gets too.
    if (ownOptions) globals["ts-jest"] = ownOptions;
    else delete globals["ts-jest"];
    agent.enterFile(null);
    for (const [test, result] of results) {
      const name = nameOf(test);
      const file = agent.relative(testPath);
      if (!agent.isLeftOut(file, name)) agent.emit({ event: "test", file, name, ...result });
      state.reported.add(testPath);
      state.stopped ||= Boolean(result.error) && agent.stopsRun(testPath, name);
    }
  }
}

module.exports = Object.assign(runFile, { state });
