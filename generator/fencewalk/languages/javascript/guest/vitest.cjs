// Drives the project's vitest through its Node API, with the options of the project's own command.
"use strict";
const fs = require("node:fs");
const { createRequire } = require("node:module");
const path = require("node:path");
const { pathToFileURL } = require("node:url");

const agent = require("./agent.cjs");
const children = require("./children.cjs");
const { describeError } = require("./errors.cjs");
const { adopt } = require("./npm.cjs");
const { nameOf, testsOf } = require("./vitest-names.cjs");

// Whatever writes files, waits for input, or makes the outcome depend on more than the tests.
const OVERRIDES = {
  run: true,
  watch: false,
  ui: false,
  api: false,
  update: false,
  changed: false,
  bail: 0,
  allowOnly: true,
  passWithNoTests: true,
  // The sandbox runs jobs side by side already.
  fileParallelism: false,
  coverage: { enabled: false },
};

// For type tests, vitest has tsc keep a cache inside node_modules, which is read-only here.
const UNSAVED_TYPE_CACHE = /^error TS5033: .*\s*$/;

const serverOf = (project) => project.vite ?? project.server;
const hasFailed = (task) => task.result?.state === "fail";

// A hook that threw is left in the state "run".
const stuckIn = (task, ...hooks) => hooks.some((hook) => task.result?.hooks?.[hook] === "run");

function reportTask(task, file, setUpError) {
  const thrown = task.result?.errors?.[0];
  if (task.tasks) {
    const neverRan = testsOf(task).every((test) => !["pass", "fail"].includes(test.result?.state));
    const own = thrown && (neverRan || stuckIn(task, "beforeAll")) ? thrown : undefined;
    for (const child of task.tasks) reportTask(child, file, setUpError ?? own);
    if (thrown && !own) agent.emit({ event: "stray", file, error: describeError(thrown) });
    return;
  }
  if (agent.isLeftOut(file, nameOf(task))) return;
  const test = { event: "test", file, name: nameOf(task), duration: task.result?.duration ?? 0 };
  if (setUpError) {
    agent.emit({ ...test, state: "hook", error: describeError(setUpError) });
  } else if (hasFailed(task)) {
    const state = stuckIn(task, "beforeEach", "afterEach") ? "hook" : "fail";
    agent.emit({ ...test, state, error: describeError(thrown) });
  } else if (task.result?.state === "pass") {
    agent.emit({ ...test, state: task.fails ? "skip" : "pass" });
  } else if (["skip", "todo"].includes(task.result?.state ?? task.mode)) {
    agent.emit({ ...test, state: "skip" });
  }
}

function reportFile(task) {
  const file = agent.relative(task.filepath);
  if (hasFailed(task) && testsOf(task).length === 0) {
    agent.emit({ event: "unloadable", file, error: describeError(task.result.errors?.[0]) });
  } else {
    reportTask(task, file);
  }
}

function prepare(project) {
  const { config } = project;
  config.snapshotOptions.updateSnapshot = "none";
  config.bail = 0;
  if (config.browser?.enabled) return;
  // Inside the root, as vite serves no file from outside it to a DOM environment.
  const setup = path.join(config.root, ".fencewalk-setup.mjs");
  fs.copyFileSync(path.join(__dirname, "vitest-setup.mjs"), setup);
  config.setupFiles = [setup, ...config.setupFiles.filter((file) => file !== setup)];
  if (config.isolate === false || config.poolOptions?.[config.pool]?.isolate === false) {
    agent.emit({ event: "shared" });
  }
}

// Before 1.3, vitest does not offer its own parser.
function parseFilters([, , ...args]) {
  const filter = args.filter((one) => !/^--(no-)?(run|watch|coverage|typecheck$)\b/.test(one));
  const option = filter.find((one) => one.startsWith("-"));
  if (option) throw new Error(`To pass on ${option}, fencewalk needs vitest 1.3 or later.`);
  return { filter, options: args.includes("--typecheck") ? { typecheck: { enabled: true } } : {} };
}

async function open({ program, args }, plan) {
  process.argv = [process.execPath, adopt(program), "run", ...args];
  // Worker threads get the agent only from the environment.
  Object.assign(process.env, children.withPreloads({ NODE_OPTIONS: process.env.NODE_OPTIONS }));
  Object.assign(process.env, { TEST: "true", VITEST: "true" });
  process.env.NODE_ENV ??= "test";
  const api = createRequire(path.resolve("package.json")).resolve("vitest/node");
  const { createVitest, parseCLI = parseFilters } = await import(pathToFileURL(api));
  const { filter, options } = parseCLI(["vitest", "run", ...args]);
  const { exclude, reporter, outputFile, ...kept } = options;
  const reported = new Set();
  let stopped = false;

  function onTaskUpdate(packs) {
    for (const task of packs.map(([id]) => vitest.state.idMap.get(id)).filter(Boolean)) {
      if (!task.filepath || !["pass", "fail"].includes(task.result?.state)) continue;
      if (!reported.has(task)) reportFile(task);
      reported.add(task);
      const stops = (test) => hasFailed(test) && agent.stopsRun(task.filepath, nameOf(test));
      if (!stopped && testsOf(task).some(stops)) {
        stopped = true;
        vitest.cancelCurrentRun("test-failure");
      }
    }
  }

  const vitest = await createVitest("test", {
    ...kept,
    ...OVERRIDES,
    // Type tests run no code, so no trace ever selects them.
    ...((plan.mutants || plan.files) && { typecheck: { enabled: false } }),
    ...(filter.some((one) => one.includes(":")) && { includeTaskLocation: true }),
    ...(exclude && { cliExclude: [exclude].flat() }),
    reporters: plan.mutants || plan.scripts ? [{ onTaskUpdate }] : ["default", { onTaskUpdate }],
  });
  vitest.config.snapshotOptions.updateSnapshot = "none";
  vitest.projects.forEach(prepare);

  async function run(files) {
    stopped = false;
    vitest.state.filesMap.clear();
    if (files?.length !== 0) await vitest.start(files ?? filter);
    for (const task of vitest.state.getFiles()) if (!reported.has(task)) reportFile(task);
    reported.clear();
    if (!vitest.config.dangerouslyIgnoreUnhandledErrors) {
      for (const error of vitest.state.getUnhandledErrors()) {
        if (UNSAVED_TYPE_CACHE.test(error?.message)) continue;
        const origin = error?.VITEST_TEST_PATH;
        const file = origin && agent.relative(path.resolve(vitest.config.root, origin));
        const event = error?.name === "TypeCheckError" ? "unloadable" : "stray";
        agent.emit({ event, file, error: describeError(error) });
      }
    }
    for (const graph of graphs()) [...graph.fileToModulesMap.keys()].forEach(agent.noteLoaded);
    return { stopped };
  }

  function graphs() {
    return vitest.projects.map(serverOf).flatMap((server) => {
      const environments = Object.values(server.environments ?? {});
      return (environments.length ? environments : [server]).map((one) => one.moduleGraph);
    });
  }

  function forget(file) {
    vitest.invalidateFile?.(file);
    for (const graph of graphs()) graph.onFileChange(file);
    (vitest.watcher?.invalidates ?? vitest.invalidates).add(file);
  }

  return { run, forget, close: () => vitest.close() };
}

module.exports = { open };
