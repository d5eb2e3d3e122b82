// Starts the project's mocha as its script does. mocha-hook.cjs does the rest from inside.
"use strict";
const { runWithHook } = require("./spawned.cjs");

function open({ program, flags, args }) {
  const node = flags.length > 0 ? [process.execPath, ...flags] : [];
  return { run: () => runWithHook([...node, program, ...args], "./mocha-hook.cjs") };
}

module.exports = { open };
