// Drives the project's jest through its Node API, with the options of the project's own command.
"use strict";
const fs = require("node:fs");
const { createRequire } = require("node:module");
const os = require("node:os");
const path = require("node:path");

const agent = require("./agent.cjs");
const { describeError } = require("./errors.cjs");
const { adopt } = require("./npm.cjs");
const { state } = require("./jest-runner.cjs");

// Whatever writes files, waits for input, or makes the outcome depend on more than the tests.
const OVERRIDES = {
  ci: true,
  watch: false,
  watchAll: false,
  watchman: false,
  updateSnapshot: false,
  onlyChanged: false,
  lastCommit: false,
  changedSince: undefined,
  bail: 0,
  json: false,
  passWithNoTests: true,
  // The sandbox runs jobs side by side already.
  runInBand: true,
  maxWorkers: undefined,
  coverage: false,
  collectCoverage: false,
  testRunner: require.resolve("./jest-runner.cjs"),
  // Keyed by content, so later runs may inherit it.
  cacheDirectory: path.join(os.homedir(), ".cache", "jest"),
};

// pnpm lets a package see only its own dependencies, so follow the chain.
const requireFrom = (...chain) =>
  chain.reduce(
    (from, name) => createRequire(from.resolve(`${name}/package.json`)),
    createRequire(path.resolve("package.json")),
  );

function parse(args) {
  const cli = requireFrom("jest", "jest-cli");
  const options = cli("./").yargsOptions ?? cli("./build/cli/args").options;
  const parsed = cli("yargs/yargs")(args).help(false).version(false).options(options).parse();
  return Object.fromEntries(Object.entries(parsed).filter(([key]) => !key.includes("-")));
}

// ts-node takes seconds to check the types of a settings file. Without that, it objects to the
// `module` that jest forces on it. It reads these variables as it loads.
const UNCHECKED = {
  TS_NODE_TRANSPILE_ONLY: "true",
  TS_NODE_LOG_ERROR: "true",
  TS_NODE_IGNORE_DIAGNOSTICS: "5095,5109,5110",
};

function loadSettingsUnchecked(configuration, file = "jest.config.ts") {
  const names = Object.keys(UNCHECKED);
  if (!/ts$/.test(file) || !fs.existsSync(file) || names.some((name) => name in process.env)) return;
  Object.assign(process.env, UNCHECKED);
  try {
    configuration("ts-node");
  } catch {
    // jest has other ways to load the file.
  }
  for (const name of names) delete process.env[name];
}

async function open({ program, args }, plan) {
  process.argv = [process.execPath, adopt(program), ...args];
  process.env.NODE_ENV ??= "test";
  const { runCLI } = requireFrom("jest")("./");
  const configuration = requireFrom("jest", "jest-cli", "jest-config");
  try {
    state.runner = configuration.resolve("jest-circus/runner");
  } catch {
    Object.assign(state, { runner: configuration.resolve("jest-jasmine2"), isJasmine: true });
  }
  const reporters = [plan.mutants || plan.scripts ? require.resolve("./jest-silent.cjs") : "default"];
  const argv = { ...parse(args), ...OVERRIDES, reporters };
  loadSettingsUnchecked(configuration, argv.config);

  async function run(files) {
    if (files?.length === 0) return { stopped: false };
    state.stopped = false;
    state.reported.clear();
    const chosen = files && {
      _: files.map((file) => `^${file.replace(/[.*+?^${}()|[\]\\]/g, "\\$&")}$`),
      runTestsByPath: false,
      findRelatedTests: false,
      testPathPattern: undefined,
      testPathPatterns: undefined,
    };
    const { results } = await runCLI({ ...argv, ...chosen }, argv.projects ?? [process.cwd()]);
    for (const { testFilePath, testExecError } of results.testResults) {
      if (!testExecError) continue;
      agent.emit({
        event: state.reported.has(testFilePath) ? "stray" : "unloadable",
        file: agent.relative(testFilePath),
        error: describeError(fromText(testExecError)),
      });
    }
    return { stopped: state.stopped };
  }

  // The types of scripts are not checked, so ts-jest need not read the whole program first. Some
  // projects compile only as a whole, though.
  async function runScripts(files) {
    state.skipsTypes = true;
    await run(files);
    state.skipsTypes = false;
    const unloaded = files.filter((file) => !state.reported.has(file));
    const hasTsJest = Object.keys(require.cache).some((one) => one.includes("/ts-jest/"));
    return run(hasTsJest && agent.failures.some((one) => one.event === "unloadable") ? unloaded : []);
  }

  // jest notices a changed file by its time.
  return { run: plan.scripts ? runScripts : run, forget() {}, async close() {} };
}

// Of an error outside a test, jest keeps only text.
function fromText({ message, stack, type }) {
  return { name: /^\w*Error\b/.exec(stack ?? "")?.[0] ?? type, message: message || stack, stack };
}

module.exports = { open };
