// Names vitest's tests alike in its workers, which see only those that run, and in its main process.
"use strict";
const agent = require("./agent.cjs");

const namers = new WeakMap();
const testsOf = (task) => (task.tasks ? task.tasks.flatMap(testsOf) : [task]);
// The outermost group stands for the file, and in vitest 1 it has no name.
const isGroup = (suite) => suite?.name && !suite.filepath;
const titlesOf = (task) => [...(isGroup(task.suite) ? titlesOf(task.suite) : []), task.name];

function nameOf(test) {
  if (!namers.has(test.file)) {
    namers.set(test.file, agent.createNamer(titlesOf));
    testsOf(test.file).forEach(namers.get(test.file));
  }
  return namers.get(test.file)(test);
}

module.exports = { nameOf, testsOf };
