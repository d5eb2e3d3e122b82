// Between the rounds of a warm runner, puts the tree, home and temp folders back as they were.
"use strict";
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");

function* walk(folder, skip) {
  for (const entry of fs.readdirSync(folder, { withFileTypes: true })) {
    if (entry.name === "node_modules") continue;
    const file = path.join(folder, entry.name);
    yield file;
    if (entry.isDirectory() && !skip(file)) yield* walk(file, skip);
  }
}

function watchFiles(root) {
  // The runner keeps the old temp and home folders for its caches; tests get these.
  const own = fs.mkdtempSync(path.join(os.tmpdir(), "round-"));
  for (const name of ["TMPDIR", "HOME"]) fs.mkdirSync((process.env[name] = path.join(own, name)));
  const all = (skip) => [...walk(root, skip), ...walk(own, skip)];
  const known = new Set(all(() => false));
  const isNew = (file) => !known.has(file);
  return {
    // A file that a test edited or deleted stays so. If that matters, the control fails.
    remove() {
      for (const file of all(isNew).filter(isNew)) fs.rmSync(file, { recursive: true, force: true });
    },
  };
}

module.exports = { watchFiles };
