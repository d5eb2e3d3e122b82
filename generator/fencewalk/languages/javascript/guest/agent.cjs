// Lives in every Node process of a run. It appends events to the report, one JSON object a line.
"use strict";
const { createHash } = require("node:crypto");
const { openSync, readFileSync, realpathSync, writeFileSync, writeSync } = require("node:fs");
const path = require("node:path");

const children = require("./children.cjs");
const settings = require("./settings.json");
// Enough to tell which test files lean on a marker most, and it keeps the report small.
const TESTS_PER_MARKER = 20;
// What holds for one run. It is a file, as vitest's workers are other processes.
const ORDERS = path.join(__dirname, "orders.json");
const TURNS_PER_LOOK = 4096;
const cpuUsage = process.cpuUsage.bind(process);

function createAgent() {
  const report = openSync(settings.report, "a");
  const unreliable = new Set(settings.unreliable);
  const loaded = new Set();
  const inTest = new Set();
  const inFile = new Map();
  let file = null;
  let name = null;
  let luck = 0;
  let lab = null;
  let orders = { picked: {} };
  let spin = { turns: 0 };
  // Tests of one name must not draw the same values, which they may use as unique keys.
  const turns = new Map();

  const failures = [];

  const emit = (event) => {
    if (event.error && event.event !== "stray") failures.push(event);
    writeSync(report, JSON.stringify(event) + "\n");
  };
  const relative = (absolute) => path.relative(settings.root, absolute);
  const reseed = (key) => (luck = createHash("sha256").update(key).digest().readInt32LE());
  const seed = () => {
    turns.set(name, (turns.get(name) ?? 0) + 1);
    reseed(`${settings.seed} ${file} ${name} ${turns.get(name)}`);
  };
  return {
    // Stands in for Math.random, so that a test gets the same values in every run (mulberry32).
    random() {
      luck = (luck + 0x6d2b79f5) | 0;
      let mixed = Math.imul(luck ^ (luck >>> 15), 1 | luck);
      mixed = (mixed + Math.imul(mixed ^ (mixed >>> 7), 61 | mixed)) ^ mixed;
      return ((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32;
    },
    reseed,
    emit,
    relative,
    // The tests that failed and the files that did not load, as this process reported them.
    failures,
    // `picked` names the only tests to run, by file. `patience` is how long a test may loop.
    // With `goesOn`, a failure stops nothing.
    order(next) {
      orders = next;
      writeFileSync(ORDERS, JSON.stringify(next));
    },
    readOrders: () => (orders = JSON.parse(readFileSync(ORDERS, "utf8"))),
    isLeftOut: (own, testName) => orders.picked[own]?.includes(testName) === false,
    // For code that a runner loads through a module system of its own.
    require,
    enterFile(absolute) {
      file = absolute && relative(absolute);
      name = null;
      spin = { turns: 0 };
      inTest.clear();
      inFile.clear();
      turns.clear();
      seed();
    },
    enterTest(testName) {
      name = testName;
      spin = { turns: 0 };
      inTest.clear();
      if (name === null) return;
      emit({ event: "start", file, name });
      seed();
      lab?.enter(name);
    },
    // While scripts run, lab.cjs hears of each test, and has the runner skip the slots left over.
    follow: (follower) => (lab = follower),
    isSpare: (testName) => lab?.isSpare(testName) ?? false,
    // A subtest has ended, and the test around it goes on.
    resumeTest(testName) {
      name = testName;
      inTest.clear();
    },
    // Names the tests of one file: `group > name`, with a number for each that repeats a name.
    createNamer(titlesOf) {
      const names = new Map();
      const taken = new Set();
      return (test) => {
        if (names.has(test)) return names.get(test);
        const plain = titlesOf(test).join(" > ");
        let unique = plain;
        for (let number = 2; taken.has(unique); number++) unique = `${plain} (${number})`;
        taken.add(unique);
        names.set(test, unique);
        return unique;
      };
    },
    stopsRun: (absolute, testName) =>
      settings.stop && !orders.goesOn && !unreliable.has(`${relative(absolute)}::${testName}`),
    // Called by the markers of a traced run.
    reach(marker) {
      if (inTest.has(marker)) return;
      inTest.add(marker);
      inFile.set(marker, (inFile.get(marker) ?? 0) + 1);
      if (inFile.get(marker) <= TESTS_PER_MARKER) emit({ event: "reach", marker, file, name });
    },
    // Called by each turn of a loop in a warm runner, which an endless one would otherwise end.
    turn() {
      if (spin.error) throw spin.error;
      if (++spin.turns % TURNS_PER_LOOK) return;
      const { user, system } = cpuUsage();
      const seconds = (user + system) / 1e6;
      spin.since ??= seconds;
      if (!(seconds - spin.since > orders.patience)) return;
      emit({ event: "spin", file, name });
      spin.error = new Error("It does not end.");
    },
    // Installed packages matter only where they are a copy of the project.
    noteLoaded(absolute) {
      if (loaded.has(absolute) || !/\.[cm]?[jt]sx?$/.test(absolute)) return;
      loaded.add(absolute);
      const installed = absolute.split("/node_modules/").slice(1).pop();
      if (!installed || settings.names.some((own) => installed.startsWith(`${own}/`))) {
        emit({ event: "loaded", file: relative(absolute) });
      }
    },
  };
}

if (!process.__fencewalk) {
  children.preload(__filename);
  // On `process`, as that is the one object that runners copy into their test contexts.
  process.__fencewalk = createAgent();
  try {
    process.__fencewalk.noteLoaded(realpathSync(process.argv[1]));
  } catch {
    // Node was started without a script.
  }
}
module.exports = process.__fencewalk;
