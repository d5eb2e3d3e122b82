// Has each Node process that this one starts load our scripts first. They travel in NODE_OPTIONS,
// which is set only at the moment of the start, so that no test sees them there.
"use strict";
const childProcess = require("node:child_process");
const { syncBuiltinESMExports } = require("node:module");

const PREFIX = "NODE_OPTIONS=";
const preloads = new Set();
const flagFor = (file) => `--require ${JSON.stringify(file)} `;
const nodeOptions = (own) => [...preloads].map(flagFor).join("") + (own ?? "");
const withPreloads = (env) => ({ ...env, NODE_OPTIONS: nodeOptions(env.NODE_OPTIONS) });

function stopPreloading(file) {
  preloads.delete(file);
  const rest = process.env.NODE_OPTIONS?.replaceAll(flagFor(file), "");
  if (rest) process.env.NODE_OPTIONS = rest;
  else delete process.env.NODE_OPTIONS;
}

function preload(file) {
  stopPreloading(file);
  preloads.add(file);
}

// Every way to start a child without waiting for it ends here.
const { spawn } = childProcess.ChildProcess.prototype;
childProcess.ChildProcess.prototype.spawn = function (options) {
  const pairs = options.envPairs ?? [];
  const own = pairs.find((pair) => pair.startsWith(PREFIX));
  const ours = PREFIX + nodeOptions(own?.slice(PREFIX.length));
  options.envPairs = [...pairs.filter((pair) => pair !== own), ours];
  return spawn.call(this, options);
};

for (const name of ["spawnSync", "execFileSync", "execSync"]) {
  const start = childProcess[name];
  childProcess[name] = (command, ...rest) => {
    const options = rest.find((one) => one && !Array.isArray(one));
    const env = withPreloads(options?.env ?? process.env);
    return start(command, ...rest.filter(Array.isArray), { ...options, env });
  };
}
syncBuiltinESMExports();

module.exports = { preload, stopPreloading, withPreloads };
