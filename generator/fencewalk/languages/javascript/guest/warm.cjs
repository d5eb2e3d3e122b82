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
  const failing = new Set();
  let clock = Math.floor(Date.now() / 1000);
  // By file: the tests that the next control runs, or null for all.
  let suspects = {};
  let unchecked = 0;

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
    const { seconds, patience } = plan.testFiles[files[0]];
    return Math.min(plan.limit, 2 + 3 * (slowest.get(files[0]) + seconds) + patience);
  }

  // Gives the first failure.
  async function round(kind, mutant, picked) {
    const files = Object.keys(picked);
    watchdog.postMessage(limitFor(files));
    const patience = Math.max(...files.map((file) => plan.testFiles[file].patience));
    agent.order({ picked, patience, goesOn: kind === "control" });
    agent.emit({ event: "round", kind, mutant });
    const started = performance.now();
    const { stopped } = await runner.run(files.map((file) => path.join(root, file)));
    const duration = performance.now() - started;
    agent.emit({ event: "end", stopped, duration });
    slowest.set(files.join(), Math.max(duration / 1000, slowest.get(files.join()) ?? 0));
    leftovers.remove();
    return agent.failures.splice(0).find(({ file, name }) => !plan.unreliable.includes(`${file}::${name}`));
  }

  // It comes after the kills, so it also fails if a mutant left the runner in a bad state.
  async function control() {
    const picked = suspects;
    [suspects, unchecked] = [{}, 0];
    return Object.keys(picked).length > 0 && round("control", null, picked);
  }

  // In a slow file, the quick tests go first, and a test that fails is repeated by itself.
  async function failureWith({ id, files, onlyLoads }) {
    for (const file of files) {
      const { quick } = plan.testFiles[file];
      let failure;
      for (const names of onlyLoads ? [[]] : new Set([quick, null])) {
        failure ??= await round("mutant", id, { [file]: names });
      }
      if (!failure) continue;
      suspects[file] = quick && [failure.name].filter(Boolean);
      return { file, repeats: Boolean(await round("again", id, { [file]: suspects[file] })) };
    }
  }

  async function attempt(mutant) {
    const { id, start, end, replacement, appendix } = mutant;
    const file = path.join(root, mutant.path);
    const source = fs.readFileSync(file);
    const [edit, added] = [replacement, appendix].map((one) => Buffer.from(one, "base64"));
    put(file, Buffer.concat([source.subarray(0, start), edit, source.subarray(end), added]));
    const failure = await failureWith(mutant);
    put(file, source);
    if (!failure) return;
    failing.add(id);
    const own = plan.testFiles[failure.file];
    if (!own.quick) {
      if (++unchecked >= KILLS_PER_CONTROL) await control();
    } else if ((await control()) || !failure.repeats) {
      own.quick = null; // Its tests lean on each other.
      await attempt(mutant);
    }
  }

  for (const mutant of plan.mutants) if (!failing.has(mutant.id)) await attempt(mutant);
  await control();
}

module.exports = { screen };
