// Starts `node --test` as the project's script does. node-hook.cjs reports from each test file.
"use strict";
const path = require("node:path");

const settings = require("./settings.json");
const { runWithHook } = require("./spawned.cjs");

// Whatever writes files, waits for input, judges coverage, or puts all files into one process.
const DROPPED = /^--(watch|experimental-test-coverage|test-update-snapshots)$/;
const DROPPED_WITH_VALUE =
  /^--(watch-path|test-reporter[\w-]*|test-coverage-\w+|(experimental-)?test-isolation)(=|$)/;
// What Node looks for when it is given no file.
const TEST_FILE = /(^|\/)test\/|(^|[/._-])test\.\w+$|(^|\/)test-[^/]*$/;

function keptFlags(flags) {
  const takesNext = (flag = "") => DROPPED_WITH_VALUE.test(flag) && !flag.includes("=");
  return flags.filter(
    (flag, at) => !DROPPED.test(flag) && !DROPPED_WITH_VALUE.test(flag) && !takesNext(flags[at - 1]),
  );
}

// Another command of the same script may own the file.
function isNamedBy(args, file) {
  if (args.length === 0) return TEST_FILE.test(path.relative(".", file));
  return args
    .map((one) => path.resolve(one))
    .some((one) => `${file}/`.startsWith(`${one}/`) || path.matchesGlob?.(file, one));
}

// Node 21 and later read each name as a glob.
const literal = (file) =>
  parseInt(process.versions.node) > 20 ? file.replace(/[[*?(]/g, "[$&]") : file;

function open({ program, flags, args }) {
  function run(files) {
    const own = files?.filter((file) => settings.added.includes(file) || isNamedBy(args, file));
    if (own?.length === 0) return { stopped: false };
    const named = own?.map((file) => literal(path.relative(".", file))) ?? args;
    // The sandbox runs jobs side by side already.
    const argv = [program, "--test-concurrency=1", ...keptFlags(flags), ...named];
    return runWithHook(argv, "./node-hook.cjs");
  }
  return { run };
}

module.exports = { open };
