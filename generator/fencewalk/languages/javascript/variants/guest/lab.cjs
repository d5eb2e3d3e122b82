// Runs the scripts of a batch, each as a test of its own, and reports what they leave behind.
//
// A test file has spare tests, called slots, beside each real test that scripts were cut from. A
// slot does one run: of a script as it is, then with each mutation that it reached, then as it is
// once more, to show what is unsteady. Where the runner does nothing between two tests, a slot
// does many runs. The markers and switches in the sources call in here.
//
// A job puts this folder's files beside those of the other `guest/`.
"use strict";
const os = require("node:os");
const { clearTimeout, setTimeout } = require("node:timers");
const { types } = require("node:util");
const vm = require("node:vm");

const agent = require("./agent.cjs");
const { describeError, framesOf } = require("./errors.cjs");
const { differences, sightsOf, spell, survey } = require("./looks.cjs");
const plan = require("./lab.json");
const settings = require("./settings.json");

const { getPrototypeOf } = Object;
const IT = "__it__";
const SLOT = /(?:^|> )fencewalk slot (\d+)\.\d+$/;
const LONGEST_MILLISECONDS = 1500;
const MOST_STEPS = 200_000;
const MOST_COMPARED = 80;
// Of one comparison in one run, so many pairs of values are kept.
const MOST_READINGS = 3;
// A slot that does many runs ends after this much waiting, long before a runner would end it.
const SLOT_MILLISECONDS = 1000;
const MOST_RECEIVED = 60;
const MOST_SIGHTS = 50;
// A mutation that hangs this often is not tried again.
const MOST_HANGS = 2;
// A mutation is tried on this many scripts that were made for other functions.
const MOST_ASIDES = 60;
const HANG = new Error("It does not end.");
const STARTED = Date.now();
// Tests replace these.
const cpuUsage = process.cpuUsage.bind(process);
const clock = process.hrtime.bigint;
// Only code that `vm` starts can be stopped in the middle of a loop.
const stoppable = vm.createContext({});
const starter = new vm.Script("start()");

const seeds = new Map();
const rows = new Map();
// The code that made each value of a row.
const makers = new Map();
const hangs = new Map();
const asides = new Map();
let testName = null;
let seed = null;
let run = null;
let unspent = 0;
let left;

function processorTime() {
  const { user, system } = cpuUsage();
  return (user + system) / 1e6;
}

// The time of this run, and the folders of this machine.
const HERE = [settings.root, os.homedir(), os.tmpdir()].filter((folder) => folder.length > 4);
const TODAY = new Date(STARTED).toISOString().slice(0, 10);
function isUnsteady(value) {
  if (typeof value === "string") return [TODAY, ...HERE].some((one) => value.includes(one));
  return typeof value === "number" && [1, 1000].some((by) => Math.abs(value * by - STARTED) < 1e9);
}
const LOOKING = { strict: plan.strict, hidden: plan.hidden, isUnsteady };
const AS_ARGUMENT = { exact: true, widest: 2000, isUnsteady };

// Gives the runs that a seed wants, and is told what came of each.
function* runsOf({ scripts }) {
  for (const [index, id] of scripts.entries()) {
    const plain = yield { index, luck: id };
    if (!plain) continue;
    const mutated = new Map();
    for (const mutation of [...plain.infected].sort((a, b) => a - b)) {
      const isAside = plan.aims[id]?.includes(mutation) === false;
      if (isAside) asides.set(mutation, (asides.get(mutation) ?? 0) + 1);
      const isWorn = isAside && asides.get(mutation) > MOST_ASIDES;
      if (isWorn || hangs.get(mutation) >= MOST_HANGS || isLate()) continue;
      const other = yield { index, luck: id, mutation, plain };
      if (other) mutated.set(mutation, other);
    }
    const control = yield { index, luck: `${id} again` };
    if (control && control.thrown?.name === plain.thrown?.name) report(id, plain, control, mutated);
    if (isLate()) return;
  }
}

const isLate = () => processorTime() > seed.deadline;

const endingOf = (thrown) => `${thrown?.name} ${thrown?.step} ${thrown?.message}`;

function report(id, plain, control, mutated) {
  const unsteady = differences(plain.found, control.found);
  const all = [...sightsOf(plain.found)].filter(([look]) => !unsteady.has(look));
  const wanted = new Set(all.sort((a, b) => a[1][1] - b[1][1]).slice(0, MOST_SIGHTS).map(([look]) => look));
  const changes = [];
  for (const [mutation, { found, thrown }] of mutated) {
    const isAlike = endingOf(thrown) === endingOf(plain.thrown);
    const seen = [...(isAlike ? differences(plain.found, found) : sightsOf(found))]
      .filter(([look]) => !unsteady.has(look))
      .sort((a, b) => a[1][1] - b[1][1])
      .slice(0, 8);
    if (isAlike) seen.forEach(([look]) => wanted.add(look));
    if (!isAlike || seen.length > 0) changes.push({ mutation, thrown, is_alike: isAlike, seen });
  }
  agent.emit({
    event: "script",
    id,
    seen: all.filter(([look]) => wanted.has(look)),
    thrown: plain.thrown,
    seconds: Math.min(plain.seconds, control.seconds),
    markers: [...plain.markers],
    branches: [...plain.branches],
    kinds: [...plain.kinds],
    compared: [...plain.compared.values()],
    received: [...plain.received],
    infected: [...plain.infected],
    holes: plain.holes,
    given: plain.given,
    is_promise: plain.isPromise,
    owners: plain.owners,
    changes,
  });
}

function advance(outcome) {
  seed.next = seed.runs.next(outcome).value;
  if (seed.next) return;
  unspent = Math.max(0, seed.deadline - processorTime());
  reportTime();
}

function reportTime() {
  agent.emit({ event: "spent", process: process.pid, seconds: processorTime() });
}

// Before the runner calls any hook, so that the set-up runs with the mutation too.
function enter(name) {
  testName = name;
  if (run) {
    run = null;
    advance(); // A hook failed, and the slot never played.
  }
  const number = SLOT.exec(name ?? "")?.[1];
  if (number === undefined) return;
  if (!seeds.has(number)) {
    const own = plan.seeds[number];
    seed = { ...own, runs: runsOf(own), deadline: processorTime() + own.seconds + unspent };
    seeds.set(number, seed);
    agent.emit({ event: "ready", process: process.pid, seconds: processorTime() });
    advance();
  }
  seed = seeds.get(number);
  begin();
}

function begin() {
  if (!seed.next) return;
  agent.reseed(`${plan.number} ${seed.next.luck}`);
  run = {
    ...seed.next,
    started: processorTime(),
    room: seed.next.plain ? 10_000 + 20 * seed.next.plain.steps : MOST_STEPS,
    steps: 0,
    marker: 0,
    markers: new Set(),
    branches: new Set(),
    kinds: new Set(),
    compared: new Map(),
    readings: new Map(),
    received: new Set(),
    infected: new Set(),
    constants: new Map(),
    holes: {},
    given: {},
  };
}

function tick() {
  if (++run.steps > run.room) throw HANG;
}

// `differs` tells whether the mutant has another value here. With none, it may have.
function on(mutation, differs) {
  if (!run) return false;
  tick();
  const isOpen = !run.plain && !run.infected.has(mutation);
  if (isOpen && attempt(differs) !== false) run.infected.add(mutation);
  return run.mutation === mutation;
}

const isSimple = (one) => Number.isFinite(one) || (typeof one === "string" && one.length < 80);

// It reads no getter, as that could change what the script does.
function receive(value, depth) {
  if (run.received.size >= MOST_RECEIVED) return;
  const piece = typeof value === "string" ? value.slice(0, 60).replace(/[\ud800-\udbff]$/, "") : value;
  if (isSimple(piece)) run.received.add(piece);
  if (typeof value !== "object" || !value || depth > 2 || types.isProxy(value)) return;
  if (value.length > MOST_RECEIVED || types.isTypedArray(value)) return;
  for (const key of Object.keys(value).slice(0, 10)) {
    receive(Object.getOwnPropertyDescriptor(value, key).value, depth + 1);
  }
}

function kindOf(value) {
  if (value === null || typeof value === "boolean") return String(value);
  const type = Array.isArray(value) && !types.isProxy(value) ? "array" : typeof value;
  return ["array", "string"].includes(type) && value.length === 0 ? `empty ${type}` : type;
}

function hole(own, code) {
  const { values, names } = rows.get(seed.test);
  const value = values[code]();
  const named = (name) => attempt(names[name]) === value;
  const spelled = spell(value, { ...AS_ARGUMENT, makers });
  own.holes[code] ??= spelled ?? Object.keys(names).find(named) ?? null;
  return value;
}

const isLike = (one, other) => Object(one) === one && getPrototypeOf(one) === getPrototypeOf(other);

function attempt(action) {
  try {
    return action?.();
  } catch {
    return undefined;
  }
}

function describeThrown(error, step) {
  const isObject = typeof error === "object" && error !== null;
  const { message, check } = describeError(error);
  const name = isObject ? `${error.constructor?.name}` : typeof error;
  return { name, message: message.slice(0, 200), is_check: check, place: framesOf(error)[0], step };
}

async function finished(start, milliseconds) {
  let timer;
  const late = new Promise((_, reject) => (timer = setTimeout(reject, milliseconds, HANG)));
  try {
    stoppable.start = start;
    await Promise.race([starter.runInContext(stoppable, { timeout: milliseconds }), late]);
  } finally {
    clearTimeout(timer);
  }
}

// Undefined if it hangs or tries to end the process.
async function observe(own, script, ownProcess) {
  const began = clock();
  const limit = own.plain ? Math.ceil(150 + 4 * own.plain.milliseconds) : LONGEST_MILLISECONDS;
  const { exit } = ownProcess;
  const stop = () => {
    own.room = -1;
    throw HANG;
  };
  let roots = [];
  let tidy;
  const stage = {
    step: 0,
    hole: (code) => hole(own, code),
    given(code, isData, value) {
      if (!own.plain && (isData || typeof value === "string")) own.given[code] ??= spell(value, AS_ARGUMENT);
      return value;
    },
    afterwards: (action) => (tidy = action),
    async see(variables, ...subject) {
      own.isPromise = types.isPromise(subject[0]);
      const value = own.isPromise ? await subject[0] : subject[0];
      roots = Object.entries(variables).map(([name, get]) => [name, 1, get]);
      if (subject.length === 0) return;
      // Whether it is a copy of what the script holds, or the very thing.
      const alike = roots.filter(([, , get]) => Object(value) === value && isLike(attempt(get), value));
      roots.push(...alike.map(([name, , get]) => [`${IT} === ${name}`, 2, () => get() === value]));
      roots.unshift([IT, 0, () => value]);
    },
  };
  if (!exit.mock) ownProcess.exit = stop;
  try {
    await finished(() => script(stage), limit);
  } catch (error) {
    if (error === HANG || error?.code === "ERR_SCRIPT_EXECUTION_TIMEOUT") {
      hangs.set(own.mutation, (hangs.get(own.mutation) ?? 0) + (own.steps > own.room ? 0.1 : 1));
      own.room = -1;
    } else {
      own.thrown = describeThrown(error, stage.step);
      roots = [[IT, 0, () => error]];
    }
  }
  own.milliseconds = Number(clock() - began) / 1e6;
  const ends = own.steps <= own.room;
  if (ends) {
    own.room += MOST_STEPS;
    own.found = survey(roots, LOOKING);
    // Under any name, an error's sentence is free to change.
    for (const [look, { text }] of own.thrown ? own.found : []) {
      if (look === IT || text?.split(" ").length > 2) own.found.delete(look);
    }
    if (!own.plain) own.owners = ownersIn(roots);
  }
  run = null;
  ownProcess.exit = exit;
  if (tidy) await finished(tidy, LONGEST_MILLISECONDS).catch(() => {});
  own.seconds = processorTime() - own.started;
  return ends ? own : undefined;
}

// Which of the batch's functions a test could call on each of the script's values.
function ownersIn(roots) {
  const has = (value, name) => !types.isProxy(value) && typeof value[name] === "function";
  const pairs = plan.methods.flatMap((name) => roots.map(([look, , get]) => [look, name, get]));
  return pairs.filter(([, name, get]) => attempt(() => has(get(), name))).map((one) => one.slice(0, 2));
}

function isSpare(name) {
  const own = seeds.get(SLOT.exec(name)?.[1]);
  return own !== undefined && !own.next;
}

agent.follow({ enter, isSpare });

module.exports = {
  reportTime,
  // For the sources.
  on,
  either(mutation, make, original) {
    if (!on(mutation)) return original;
    if (!run.constants.has(mutation)) run.constants.set(mutation, make());
    return run.constants.get(mutation);
  },
  at(marker) {
    if (!run) return;
    tick();
    if (run.plain) return;
    run.markers.add(marker);
    run.branches.add(plan.places[run.marker] * 1_000_003 + plan.places[marker]);
    run.marker = marker;
  },
  got(values) {
    if (!run || run.plain || run.steps >= 500) return;
    attempt(() => receive(values, 0));
    attempt(() => run.kinds.add(values.map(kindOf).join()));
  },
  left: (value) => (left = value),
  right(marker, value) {
    const isRead = run && !run.plain && run.compared.size < MOST_COMPARED;
    if (!isRead || !isSimple(left) || !isSimple(value)) return value;
    const [key, readings] = [`${marker} ${left} ${value}`, run.readings.get(marker) ?? 0];
    if (readings < MOST_READINGS && !run.compared.has(key)) {
      run.readings.set(marker, readings + 1);
      run.compared.set(key, [marker, left, value]);
      receive([left, value], 0);
    }
    return value;
  },
  // For the test files.
  slots: (number) => Array.from({ length: plan.seeds[number].slots }, (_, at) => `fencewalk slot ${number}.${at}`),
  capture: (values, names) => void rows.set(testName, { values, names }),
  note(code, value) {
    const isMember = typeof value === "string" && /^[A-Z]\w*\.\w+$/.test(code);
    if (isMember || Object(value) === value) makers.set(value, code);
    return value;
  },
  row(table, number, most) {
    const all = Array.from(table);
    if (number >= all.length) throw new RangeError("The table has no such row.");
    return all[Math.floor(number * Math.max(1, all.length / most))];
  },
  async play(scripts, ownProcess) {
    if (!run) return;
    const [began, ends] = [clock(), processorTime() + seed.slot_seconds];
    while (run) {
      advance(await observe(run, scripts[run.index], ownProcess));
      if (processorTime() < ends && Number(clock() - began) / 1e6 < SLOT_MILLISECONDS) begin();
    }
  },
};
