// Runs one command of plan.json with the project's own runner, and reports what became of it.
//
// A driver exports `open({ program, flags, args }, plan)`, which gives `{ run(files), close() }`.
// `run` runs those files, or all; it emits the events of report.py, and gives `{ stopped }`.
// A driver that can stay warm also has `forget(file)`, and runs no test that the agent leaves out.
"use strict";
const fs = require("node:fs");
const path = require("node:path");

const plan = require("./plan.json");
const command = plan.commands[Number(process.argv[2])];
// The runner's arguments come by way of the shell, which expands their globs.
const args = process.argv.splice(3);
const root = path.resolve(command.toRoot);
const absolute = (files) => files?.map((file) => path.join(root, file));
const settings = {
  root,
  report: path.join(__dirname, "..", "report"),
  seed: process.env.FENCEWALK_SEED,
  stop: plan.stop,
  unreliable: plan.unreliable,
  names: plan.names,
  files: absolute(plan.files),
  added: absolute(plan.added),
};
fs.writeFileSync(path.join(__dirname, "settings.json"), JSON.stringify(settings));
delete process.env.FENCEWALK_SEED;
delete process.env.FENCEWALK_GUEST;

const agent = require("./agent.cjs");
const { describeError } = require("./errors.cjs");
const { setNpmVariables } = require("./npm.cjs");

// A test script may call its runner twice, as for two environments. Once is enough for the search.
function withScriptsToRun(files) {
  const report = fs.readFileSync(settings.report, "utf8");
  return files.filter((file) => !report.includes(`"start","file":${JSON.stringify(agent.relative(file))}`));
}

async function main() {
  const files = plan.scripts ? withScriptsToRun(settings.files) : settings.files;
  if (files?.length === 0) return false;
  agent.order({ picked: plan.picked });
  setNpmVariables(path.join(root, command.package), command.script);
  const runner = await require(`./${command.driver}`).open({ ...command, args }, plan);
  if (plan.mutants) {
    await require("./warm.cjs").screen(runner, plan, root);
    await runner.close();
    return false;
  }
  const { stopped } = await runner.run(files);
  await runner.close?.();
  if (plan.scripts) require("./lab.cjs").reportTime();
  agent.emit({ event: "end", stopped });
  return stopped;
}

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
