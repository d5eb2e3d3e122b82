// vitest runs this before each test file, in the file's own context.
import { beforeAll, beforeEach } from "vitest";

const agent = process.__fencewalk;
const { nameOf, testsOf } = agent.require("./vitest-names.cjs");
// `expect.getState().testPath` still names the previous file where files share a worker.
const file = globalThis.__vitest_worker__.filepath;
let previous;

function skipUnstarted(task) {
  if (task.tasks) task.tasks.forEach(skipUnstarted);
  if (!task.result) task.mode = "skip";
}

agent.readOrders();
agent.enterFile(file);
Math.random = agent.random;

// Which argument is the file's task depends on the version.
beforeAll(function () {
  for (const task of [...arguments].filter((one) => one?.tasks).flatMap(testsOf)) {
    if (agent.isLeftOut(agent.relative(file), nameOf(task))) task.mode = "skip";
  }
});

beforeEach(({ task }) => {
  // Only now is the previous test past its retries.
  if (previous?.result?.state === "fail" && agent.stopsRun(file, nameOf(previous))) {
    skipUnstarted(task.file);
  }
  previous = task;
  agent.enterTest(nameOf(task));
  return () => {
    agent.enterTest(null);
    if (!agent.isSpare(nameOf(task))) return;
    const { tasks } = task.suite ?? task.file;
    for (const one of tasks) if (!one.tasks && agent.isSpare(nameOf(one))) skipUnstarted(one);
  };
});
