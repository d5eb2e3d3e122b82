// Loaded before mocha's own program. It chooses the test files, and reports what mocha's events say.
"use strict";
const { createRequire } = require("node:module");
const path = require("node:path");
const { setTimeout } = require("node:timers");
const { isMainThread } = require("node:worker_threads");

const agent = require("./agent.cjs");
const children = require("./children.cjs");
const { describeError } = require("./errors.cjs");
const settings = require("./settings.json");
const { noteLoadedScripts } = require("./spawned.cjs");

// After the last test, time for an error that is still on its way. A leaked server ends with it.
const GRACE_MILLISECONDS = 1000;
const exit = process.exit.bind(process);
const broken = new Set();
const isChosen = (file) => settings.files?.includes(file) ?? true;
const titlesOf = (test) => test.titlePath().filter(Boolean);
const testsOf = (suite) => [...suite.tests, ...suite.suites.flatMap(testsOf)];

// Every file loads, chosen or not, as any of them may hold hooks for all the tests.
function filesToLoad(mocha) {
  agent.emit({ event: "shared" });
  Math.random = agent.random;
  return [...new Set([...mocha.files.map((file) => path.resolve(file)), ...settings.added])];
}

function startLoading(mocha, file) {
  mocha.files = [file];
  agent.enterFile(file);
}

// mocha would give up here, and leave the other files' tests unknown.
function reportUnloadable(mocha, file, error) {
  broken.add(file);
  if (isChosen(file)) {
    agent.emit({ event: "unloadable", file: agent.relative(file), error: describeError(error) });
  }
  // Its `describe` may be left open, which would take in the next file's tests.
  mocha.ui(mocha.options.ui);
}

function keepChosenTests(suite) {
  suite.tests = suite.tests.filter((test) => isChosen(test.file) && !broken.has(test.file));
  suite.suites.forEach(keepChosenTests);
}

function listen(runner) {
  const namers = new Map();
  let current;
  let file;
  const fileOf = (test) => test.file ?? test.parent.file ?? file;

  function nameOf(test) {
    // A retry is a copy of its test.
    if (test.currentRetry() > 0) return nameOf(current);
    if (!namers.has(test.file)) namers.set(test.file, agent.createNamer(titlesOf));
    return namers.get(test.file)(test);
  }

  function report(test, state, thrown) {
    const name = nameOf(test);
    const error = thrown && describeError(thrown);
    const { duration } = test;
    agent.emit({ event: "test", file: agent.relative(fileOf(test)), name, state, error, duration });
    if (error && agent.stopsRun(fileOf(test), name)) {
      agent.emit({ event: "end", stopped: true });
      exit(1);
    }
  }

  function reportFailure(failed, error) {
    const title = failed.type === "hook" ? failed.title : "";
    if (failed.type === "test") {
      report(failed, "fail", error);
    } else if (title.startsWith('"before all"')) {
      for (const test of testsOf(failed.parent)) {
        if (!test.isPending()) report(test, "hook", error);
      }
    } else if (/^"(before|after) each"/.test(title)) {
      report(current, "hook", error);
    } else {
      const origin = failed.file && agent.relative(failed.file);
      agent.emit({ event: "stray", file: origin, error: describeError(error) });
    }
  }

  runner.on("start", () => {
    keepChosenTests(runner.suite);
    testsOf(runner.suite).forEach(nameOf);
  });
  runner.on("test", (test) => {
    if (test.currentRetry() === 0) current = test;
    if (fileOf(test) !== file) agent.enterFile((file = fileOf(test)));
    agent.enterTest(nameOf(test));
  });
  runner.on("test end", (test) => {
    agent.enterTest(null);
    if (test.pending || !agent.isSpare(test.title)) return;
    for (const one of test.parent.tests) one.pending ||= !one.state && agent.isSpare(one.title);
  });
  runner.on("pass", (test) => report(test, "pass"));
  runner.on("pending", (test) => test.type === "test" && report(test, "skip"));
  runner.on("fail", reportFailure);
}

function hook(Mocha) {
  const { bail, loadFiles, loadFilesAsync, parallelMode, run } = Mocha.prototype;
  const runTests = Mocha.Runner.prototype.run;
  let isLoaded = false;

  // From here on mocha is its own again, for a test that starts another.
  function takeFiles(mocha) {
    isLoaded = true;
    children.stopPreloading(__filename);
    Object.assign(Mocha.prototype, { bail, loadFiles, loadFilesAsync, parallelMode });
    return filesToLoad(mocha);
  }

  // A test that is red already must not hide the rest, and the sandbox runs jobs side by side.
  Mocha.prototype.bail = Mocha.prototype.parallelMode = function () {
    return this;
  };
  Mocha.prototype.loadFiles = function () {
    const files = takeFiles(this);
    for (const file of files) {
      try {
        startLoading(this, file);
        loadFiles.call(this);
      } catch (error) {
        reportUnloadable(this, file, error);
      }
    }
    this.files = files;
  };
  Mocha.prototype.loadFilesAsync = async function () {
    const files = takeFiles(this);
    for (const file of files) {
      startLoading(this, file);
      await loadFilesAsync.call(this).catch((error) => reportUnloadable(this, file, error));
    }
    this.files = files;
  };
  Mocha.prototype.run = function (done) {
    // With --parallel, the loading was left to the workers.
    if (!isLoaded && loadFilesAsync) return this.loadFilesAsync().then(() => this.run(done));
    Mocha.prototype.run = run;
    return run.call(this, (failures) => {
      if (!settings.stop) noteLoadedScripts();
      setTimeout(exit, GRACE_MILLISECONDS).unref();
      done?.(failures);
    });
  };
  Mocha.Runner.prototype.run = function (...rest) {
    Mocha.Runner.prototype.run = runTests;
    listen(this);
    return runTests.apply(this, rest);
  };
}

// mocha starts itself again when its settings hold flags for Node.
children.preload(__filename);
if (isMainThread) {
  const loaded = createRequire(path.resolve("package.json"))("mocha");
  hook(loaded.default ?? loaded);
}
