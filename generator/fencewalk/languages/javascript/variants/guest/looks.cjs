// Looks at values as a test would, and spells them as a test would write them.
"use strict";
const { types } = require("node:util");

const WIDEST = 200;
const LONGEST_TEXT = 4000;
const MOST_PARTS = 250;
const MOST_ITEMS = 30;
const DEEPEST = 7;
const NAME = /^[A-Za-z_$][\w$]*$/;
// Methods that a test may call just to look.
const READER = /^((to|get|is|has)[A-Z]\w*|size|keys|values|entries)$/;
const BRITTLE = /^(message|stack|constructor|_.*|\$\$.*)$/;
const MADE_TO_BE_COPIED = ["Array Iterator", "Map Iterator", "Set Iterator", "Generator"];

const isObject = (value) => typeof value === "object" && value !== null;
const tagOf = (value) => Object.prototype.toString.call(value).slice(8, -1);
const classOf = (value) => `${Object.getPrototypeOf(value)?.constructor?.name ?? "Object"}`;
const step = (key) => (NAME.test(key) ? `.${key}` : `[${JSON.stringify(key)}]`);

// Runners give tests their own `Object`, so prototypes are told by their shape.
function isPlain(value) {
  const prototype = Object.getPrototypeOf(value);
  return tagOf(value) === "Object" && (!prototype || !Object.getPrototypeOf(prototype));
}

class Unspellable extends Error {}
const UNSPELLABLE = new Unspellable();

// With `strict`, as `deepStrictEqual` compares. With `exact`, as an argument: keys keep their order.
function spell(whole, { strict, exact, makers, isUnsteady = () => false, widest = WIDEST }) {
  let room = widest;
  const list = (values) => Array.from(values, one).join(", ");

  function object(value) {
    if (types.isProxy(value)) throw UNSPELLABLE;
    if (Array.isArray(value)) {
      if (value.length > room || Object.keys(value).length !== value.length) throw UNSPELLABLE;
      return `[${list(value)}]`;
    }
    if (types.isRegExp(value)) return String(value);
    if (types.isDate(value)) return `new Date(${one(value.toISOString())})`;
    const name = classOf(value);
    if (["Map", "Set", "Uint8Array"].includes(name)) return `new ${name}([${list(value)}])`;
    if (name === "Buffer") return `Buffer.from([${list(value)}])`;
    if (!isPlain(value) || (strict && !Object.getPrototypeOf(value))) throw UNSPELLABLE;
    if (Object.getOwnPropertySymbols(value).length > 0) throw UNSPELLABLE;
    let keys = Object.keys(value).filter((key) => strict || exact || value[key] !== undefined);
    if (!exact) keys = keys.sort();
    if (keys.some((key) => key === "__proto__" || (!exact && BRITTLE.test(key)))) throw UNSPELLABLE;
    room -= keys.join("  ").length;
    const pairs = keys.map((key) => `${NAME.test(key) ? key : JSON.stringify(key)}: ${one(value[key])}`);
    return pairs.length > 0 ? `{ ${pairs.join(", ")} }` : "{}";
  }

  function one(value) {
    if (makers?.has(value)) return makers.get(value);
    if ((room -= 2) < 0 || ["function", "symbol"].includes(typeof value)) throw UNSPELLABLE;
    if (isObject(value)) return object(value);
    if (isUnsteady(value)) throw UNSPELLABLE;
    if (typeof value === "string" && value.length > room) throw UNSPELLABLE;
    let code = typeof value === "string" ? JSON.stringify(value) : String(value);
    if (typeof value === "bigint") code += "n";
    room -= code.length;
    return Object.is(value, -0) ? "-0" : code;
  }

  try {
    return one(whole);
  } catch {
    return undefined;
  }
}

// The getters and methods of its own classes, and not those that every object has.
function* inherited(value) {
  let prototype = Object.getPrototypeOf(value);
  for (; prototype && Object.getPrototypeOf(prototype); prototype = Object.getPrototypeOf(prototype)) {
    if (types.isProxy(prototype) || ["Error", "EventEmitter"].includes(prototype.constructor?.name)) return;
    yield* Object.entries(Object.getOwnPropertyDescriptors(prototype));
  }
}

function hiddenIn(value, hidden) {
  const names = [];
  for (let one = Object.getPrototypeOf(value); one; one = Object.getPrototypeOf(one)) {
    if (Object.hasOwn(hidden, one.constructor?.name)) names.push(...hidden[one.constructor.name]);
  }
  return names;
}

// Each is a look, the cost of the step to it, and how to get its value.
function* partsOf(look, value, hidden) {
  if (typeof value === "function") {
    if (Array.isArray(value.mock?.calls)) yield [`${look}.mock.calls`, 0.5, () => value.mock.calls];
    return;
  }
  if (!isObject(value) || types.isProxy(value) || types.isPromise(value)) return;
  if (types.isDate(value) || types.isRegExp(value)) return;
  if (Array.isArray(value) || types.isTypedArray(value)) {
    yield [`${look}.length`, 0.9, () => value.length];
    for (let at = 0; at < Math.min(value.length, MOST_ITEMS); at++) {
      yield [`${look}[${at}]`, 1 + at / 50, () => value[at]];
    }
    return;
  }
  if (types.isMap(value) || types.isSet(value)) {
    yield [`${look}.size`, 0.9, () => value.size];
    yield [`[...${look}]`, 1.2, () => [...value]];
    return;
  }
  if (MADE_TO_BE_COPIED.includes(tagOf(value))) {
    yield [`[...${look}]`, 0.5, () => drained(value)];
    return;
  }
  const secret = hiddenIn(value, hidden);
  const isPublic = (key) => !BRITTLE.test(key) && !secret.includes(key);
  const members = [...Object.entries(Object.getOwnPropertyDescriptors(value)), ...inherited(value)];
  const readers = [];
  for (const [key, { get, value: member, enumerable }] of members.filter(([key]) => isPublic(key))) {
    if (typeof member !== "function" || member.mock) {
      if (get || enumerable || key === "cause") yield [look + step(key), 1, () => value[key]];
    } else if (READER.test(key) && member.length === 0 && !types.isAsyncFunction(member)) {
      readers.push([`${look}.${key}()`, 1.3, () => value[key]()]);
    }
  }
  const keys = () => Object.keys(value).filter(isOwnKey).sort();
  if (isPlain(value)) yield [`Object.keys(${look}).sort()`, 1.6, keys];
  else yield [`${look}.constructor.name`, 1.8, () => classOf(value)];
  yield* readers;
}

function isOwnKey(key) {
  if (BRITTLE.test(key)) throw UNSPELLABLE;
  return true;
}

function drained(iterator) {
  const items = [];
  for (const item of iterator) if (items.push(item) > MOST_PARTS) throw UNSPELLABLE;
  return items;
}

// Nearest first. `roots` holds a look, its cost and how to get its value.
function survey(roots, options) {
  const found = new Map();
  const visited = new Set();
  const queue = roots.map(([look, cost, get]) => ({ look, cost, get, depth: 0 }));
  for (let at = 0; at < queue.length; at++) {
    const { look, cost, get, depth, owner } = queue[at];
    try {
      const value = get();
      if (found.has(look) || options.isUnsteady(value)) continue;
      if (types.isPromise(value)) value.catch(() => {});
      const isText = typeof value === "string" && value.length <= LONGEST_TEXT;
      const spelled = isText ? JSON.stringify(value) : spell(value, options);
      const kind = isObject(value) && !types.isProxy(value) ? classOf(value) : typeof value;
      found.set(look, { spelled, cost, owner, kind, type: typeof value, text: isText ? value : null });
      if (depth >= DEEPEST || visited.has(value) || look.startsWith("Object.keys(")) continue;
      visited.add(value);
      found.get(look).isOpened = true;
      for (const [part, more, read] of partsOf(look, value, options.hidden)) {
        if (queue.length >= MOST_PARTS) found.isPartial = true;
        else queue.push({ look: part, cost: cost + more, get: read, depth: depth + 1, owner: look });
      }
    } catch {
      // A getter that throws shows nothing.
    }
  }
  return found;
}

// The last digits of a fraction change with the order of a sum, which is no behaviour.
const LONG_FRACTION = /\d+\.\d{10,}/g;
const rounded = (spelled) => spelled.replace(LONG_FRACTION, (digits) => +(+digits).toPrecision(9));
const bulkOf = (spelled) => Math.min(3, spelled.length / 60) + 2 * (rounded(spelled) !== spelled);

// What a test could assert, by look: its spelling, its cost and its text.
function sightsOf(found) {
  const sights = new Map();
  for (const [look, { spelled, cost, type, text }] of found) {
    if (spelled !== undefined) {
      sights.set(look, [spelled, cost + bulkOf(spelled), text]);
      continue;
    }
    sights.set(`typeof ${look}`, [`"${type}"`, cost + 1.5, null]);
    // `typeof` does not tell an object from null.
    if (type === "object") sights.set(`${look} === null`, ["false", cost + 1.6, null]);
  }
  return sights;
}

// Where another run shows something else than `first` did, in the looks of `first`.
function differences(first, other) {
  const sights = new Map();
  for (const [look, one] of first) {
    const now = other.get(look);
    const owner = other.get(one.owner);
    const isGone = owner?.isOpened && !other.isPartial && owner.kind === first.get(one.owner).kind;
    if (!now && !isGone) continue;
    if (one.spelled === undefined) {
      const type = now?.type ?? "undefined";
      if (type !== one.type) sights.set(`typeof ${look}`, [`"${type}"`, one.cost + 1.5, null]);
      else if (now?.spelled === "null") sights.set(`${look} === null`, ["true", one.cost + 1.6, null]);
    } else {
      const spelled = now ? (now.spelled ?? `[${now.kind}]`) : "undefined";
      const cost = one.cost + bulkOf(one.spelled);
      if (rounded(spelled) !== rounded(one.spelled)) sights.set(look, [spelled, cost, now?.text ?? null]);
    }
  }
  return sights;
}

module.exports = { differences, sightsOf, spell, survey };
