// Runs one command of plan.json with the project's own runner, and reports what became of it.
"use strict";
const fs = require("node:fs");
const path = require("node:path");

const plan = require("./plan.json");
const command = plan.commands[Number(process.argv[2])];
// The runner's arguments come by way of the shell, which expands their globs.
const args = process.argv.splice(3);
const root = path.resolve(command.toRoot);
const settings = { root, stop: plan.stop, unreliable: plan.unreliable, names: plan.names };
fs.writeFileSync(path.join(__dirname, "settings.json"), JSON.stringify(settings));

const agent = require("./agent.cjs");
const { describeError } = require("./errors.cjs");

async function main() {
  const runner = await require(`./${command.runner}.cjs`).open(args, plan);
  if (plan.mutants) {
    await require("./warm.cjs").screen(runner, plan, root);
    await runner.close();
    return false;
  }
  const { stopped } = await runner.run(plan.files?.map((file) => path.join(root, file)));
  await runner.close();
  agent.emit({ event: "end", stopped });
  return stopped;
}

// Workers and child processes load the agent too, before any of the project's code.
const preload = `--require ${JSON.stringify(require.resolve("./agent.cjs"))}`;
process.env.NODE_OPTIONS = `${preload} ${process.env.NODE_OPTIONS ?? ""}`.trim();
// Runners replace process.exit, and tests leave timers and servers behind.
const exit = process.exit.bind(process);
const leave = (stopped) =>
  process.stdout.write("", () => process.stderr.write("", () => exit(stopped ? 1 : 0)));

main().then(leave, (error) => {
  console.error(error);
  const file = agent.relative(path.resolve("package.json"));
  agent.emit({ event: "unloadable", file, error: describeError(error) });
  agent.emit({ event: "end", stopped: false });
  leave(false);
});
