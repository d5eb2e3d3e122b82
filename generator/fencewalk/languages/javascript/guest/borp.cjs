// Starts borp, which finds the test files and hands them to Node's own runner.
"use strict";
const { runWithHook } = require("./spawned.cjs");

const DROPPED = /^(-C|--coverage|--check-coverage|-w|--watch)$/;

function open({ program, args }) {
  const argv = [program, ...args.filter((one) => !DROPPED.test(one))];
  return { run: () => runWithHook(argv, "./node-hook.cjs") };
}

module.exports = { open };
