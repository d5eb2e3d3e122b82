// Gives this process what `npm test` would have given the runner.
"use strict";
const fs = require("node:fs");
const Module = require("node:module");
const path = require("node:path");

function onPath(program) {
  const files = process.env.PATH.split(":").map((folder) => path.resolve(folder, program));
  return files.find(fs.existsSync);
}

function readManifest(file) {
  try {
    return JSON.parse(fs.readFileSync(file, "utf8").trim());
  } catch {
    return {}; // A command given by hand needs none.
  }
}

function flatten(name, value) {
  if (value === undefined) return [];
  if (value === null || value === false) return [[name, ""]];
  if (typeof value !== "object") return [[name, String(value)]];
  return Object.entries(value).flatMap(([key, inner]) => flatten(`${name}_${key}`, inner));
}

// The script's own variables are set already, and win.
function setNpmVariables(folder, script) {
  const json = path.join(folder, "package.json");
  const { name, version, config, engines, bin, scripts } = readManifest(json);
  const npm = onPath("npm") && fs.realpathSync(onPath("npm"));
  const npmVersion = npm && readManifest(path.join(npm, "../../package.json")).version;
  const { version: node, platform, arch } = process;
  const variables = flatten("npm", {
    command: script === "test" ? "test" : parseInt(npmVersion) < 11 ? "run-script" : "run",
    execpath: npm,
    node_execpath: process.execPath,
    lifecycle: { event: script, script: scripts?.[script] },
    package: { name, version, config, engines, bin, json },
    config: {
      local_prefix: folder,
      user_agent: `npm/${npmVersion} node/${node} ${platform} ${arch} workspaces/false`,
    },
  });
  variables.push(["INIT_CWD", folder], ["NODE", process.execPath], ["COLOR", "0"]);
  for (const [variable, value] of variables) process.env[variable] ??= value;
}

// For a runner that is loaded and not started: the file that its `process.argv` would name.
function adopt(program) {
  const file = (!program.includes("/") && onPath(program)) || path.resolve(program);
  // pnpm starts it from a shell script, which lets it find the packages that pnpm has put away.
  const shim = fs.existsSync(file) ? fs.readFileSync(file, "utf8") : "";
  const folders = /^\s*export NODE_PATH="([^"$]+)"$/m.exec(shim)?.[1];
  if (folders) {
    process.env.NODE_PATH = [folders, process.env.NODE_PATH].filter(Boolean).join(":");
    Module._initPaths();
  }
  const target = /^\s*exec node +"\$basedir\/([^"]+)"/m.exec(shim)?.[1];
  return target ? path.resolve(path.dirname(file), target) : file;
}

module.exports = { adopt, setNpmVariables };
