// Tells a failed check from any other throw, by the thrown value and not by printed output.
"use strict";
const { fileURLToPath } = require("node:url");
const { stripVTControlCharacters } = require("node:util");

const agent = require("./agent.cjs");

const MESSAGE_CHARACTERS = 2000;
const CHECK_TYPE = /Assertion|^JestExtendError$|^TestingLibraryElementError$/;
// The runners raise these few checks as plain errors.
const CHECK_MESSAGE = new RegExp(
  "^(expect\\.(hasA|a)ssertions\\(|expect\\(received\\)\\.(rejects|resolves)|promise re.* instead of" +
    "|expected (any )?number of assertion|Snapshot .* mismatched|Failing test passed" +
    "|Expect test to fail)",
);
// mocha cuts the working folder off its paths.
const FRAME =
  /^\s+at (?:.*? \(|async )?((?:file:\/\/)?\/.*?|[^:()\n]+\.[cm]?[jt]sx?)(?:\?.*)?:(\d+):\d+\)?$/gm;

function isCheck(error, message) {
  for (let type = error; type; type = Object.getPrototypeOf(type)) {
    if (CHECK_TYPE.test(`${type.name}`) || CHECK_TYPE.test(`${type.constructor?.name}`)) return true;
  }
  // vitest sends errors between processes as plain objects, which keep only these marks.
  const marked = "matcherResult" in error || "showDiff" in error || error.code === "ERR_ASSERTION";
  return marked || CHECK_MESSAGE.test(message);
}

// The repository's own, innermost first: a file and a line.
function framesOf(error) {
  const stack = stripVTControlCharacters(`${error?.stack ?? ""}`);
  const frames = [...stack.matchAll(FRAME)].map(([, file, line]) => [
    agent.relative(file.startsWith("file:") ? fileURLToPath(file) : file),
    Number(line),
  ]);
  return frames.filter(([file]) => !/^\.\.\/|(^|\/)node_modules\//.test(file));
}

function describeError(thrown) {
  const isObject = typeof thrown === "object" && thrown !== null;
  const error = isObject ? thrown : { message: String(thrown) };
  const message = stripVTControlCharacters(`${error.message ?? ""}`).trim();
  return {
    type: `${error.name ?? ""}`,
    message: message.slice(0, MESSAGE_CHARACTERS),
    check: isCheck(error, message),
    frames: [...new Set(framesOf(error).map(([file]) => file))],
  };
}

module.exports = { describeError, framesOf };
