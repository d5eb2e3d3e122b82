// For a runner that keeps its own command line and process. A hook inside it reports the tests.
"use strict";
const { spawnSync } = require("node:child_process");
const fs = require("node:fs");
const path = require("node:path");
const { fileURLToPath } = require("node:url");

const agent = require("./agent.cjs");
const children = require("./children.cjs");
const { describeError } = require("./errors.cjs");
const settings = require("./settings.json");

const LAST_WORDS = 1500;

function eventsAfter(offset) {
  const lines = fs.readFileSync(settings.report).subarray(offset).toString().split("\n");
  return lines.flatMap((line) => {
    try {
      return [JSON.parse(line)];
    } catch {
      return []; // A killed process leaves half a line.
    }
  });
}

function runWithHook([program, ...args], hook) {
  const offset = fs.statSync(settings.report).size;
  // A file, as a pipe would stay open for as long as any process that a test left behind.
  const errors = path.join(__dirname, "stderr");
  const stdio = ["ignore", "inherit", fs.openSync(errors, "w")];
  children.preload(require.resolve(hook));
  const { status, error } = spawnSync(program, args, { stdio });
  if (error) throw error;
  const said = fs.readFileSync(errors, "utf8");
  process.stderr.write(said);

  const events = eventsAfter(offset);
  if (events.some((one) => one.stopped)) return { stopped: true };
  if (status === 0) return { stopped: false };
  const idsOf = (kind) =>
    events.filter((one) => one.event === kind).map((one) => `${one.file}::${one.name}`);
  const ended = new Set(idsOf("test"));
  if (idsOf("start").some((test) => !ended.has(test))) process.exit(status ?? 1);
  if (!events.some((one) => one.error)) {
    const reason = said.trim().slice(0, LAST_WORDS) || `${program} failed, though no test did.`;
    if (ended.size === 0) throw reason;
    agent.emit({ event: "stray", error: describeError(reason) });
  }
  return { stopped: false };
}

// Node lists the CommonJS modules that it has loaded, but only its debugger knows of the others.
function noteLoadedScripts() {
  const session = new (require("node:inspector").Session)();
  session.connect();
  session.on("Debugger.scriptParsed", ({ params: { url } }) => {
    if (url.startsWith("file:///")) agent.noteLoaded(fileURLToPath(url));
  });
  session.post("Debugger.enable");
  session.disconnect();
}

module.exports = { noteLoadedScripts, runWithHook };
