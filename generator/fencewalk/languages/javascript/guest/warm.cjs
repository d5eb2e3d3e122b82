// Tries many mutants with one runner. It only reports; which failures count is decided outside.
"use strict";
const fs = require("node:fs");
const path = require("node:path");
const { Worker } = require("node:worker_threads");

const agent = require("./agent.cjs");
const { watchFiles } = require("./leftovers.cjs");

// A hang loses the kills since the last control, so controls come this often.
const KILLS_PER_CONTROL = 16;
// In a thread of its own, as a mutant's endless loop can block this one.
const WATCHDOG = `
  let timer;
  require("node:worker_threads").parentPort.on("message", (seconds) => {
    clearTimeout(timer);
    timer = setTimeout(() => process.kill(process.pid, "SIGKILL"), seconds * 1000);
  });`;

async function screen(runner, plan, root) {
  const watchdog = new Worker(WATCHDOG, { eval: true });
  const leftovers = watchFiles(root);
  const slowest = new Map();
  let clock = Math.floor(Date.now() / 1000);
  let suspects = [];

  function put(file, content) {
    fs.writeFileSync(file, content);
    clock += 2;
    fs.utimesSync(file, clock, clock);
    runner.forget(file);
  }

  // Tight, once the files have run: a round that is cut off loses only time. That first run may
  // have stopped at a failure, so the tests' own time is added.
  function limitFor(files) {
    if (files.length > 1 || !slowest.has(files[0])) return plan.limit;
    const tests = plan.testSeconds[path.relative(root, files[0])];
    return Math.min(plan.limit, 2 + 3 * (slowest.get(files[0]) + tests));
  }

  async function round(kind, mutant, files) {
    watchdog.postMessage(limitFor(files));
    agent.emit({ event: "round", kind, mutant });
    const started = performance.now();
    const { stopped, failed } = await runner.run(files);
    const duration = performance.now() - started;
    agent.emit({ event: "end", stopped, duration });
    slowest.set(files.join(), Math.max(duration / 1000, slowest.get(files.join()) ?? 0));
    leftovers.remove();
    return failed;
  }

  // It comes after the kills, so it also fails if a mutant left the runner in a bad state.
  async function control() {
    if (suspects.length) await round("control", null, [...new Set(suspects)]);
    suspects = [];
  }

  for (const { id, path: relative, start, end, replacement, appendix, files } of plan.mutants) {
    const file = path.join(root, relative);
    const source = fs.readFileSync(file);
    const edit = Buffer.from(replacement, "base64");
    const added = Buffer.from(appendix, "base64");
    put(file, Buffer.concat([source.subarray(0, start), edit, source.subarray(end), added]));
    for (const test of files.map((one) => path.join(root, one))) {
      if ((await round("mutant", id, [test])).length === 0) continue;
      await round("again", id, [test]);
      suspects.push(test);
      break;
    }
    put(file, source);
    if (suspects.length >= KILLS_PER_CONTROL) await control();
  }
  await control();
}

module.exports = { screen };
