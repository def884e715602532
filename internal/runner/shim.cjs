// What the Node.js shims of both clouds start with. They are run with -e.
const fs = require("node:fs");
const Module = require("node:module");
const path = require("node:path");

const task = process.cwd();
const requireFromTask = Module.createRequire(path.join(task, "index.js"));
const load = require;

// Undo -e, which would make CommonJS names work in ES modules and have forks run this script.
process.execArgv.splice(process.execArgv.indexOf("-e"));
for (const name of ["require", "module", "exports", "__filename", "__dirname"]) delete globalThis[name];

// A call's output must be out by the time that it answers.
for (const stream of [process.stdout, process.stderr]) stream._handle?.setBlocking?.(true);

// What the cloud provides is linked in the folder above the code. There require, import, worker
// threads and child processes all find it, with no hook.
const provide = (packages) => {
  for (const [name, folder] of Object.entries(packages)) {
    const link = path.join(task, "..", "node_modules", name);
    fs.mkdirSync(path.dirname(link), { recursive: true });
    try {
      if (fs.readlinkSync(link) === folder) continue;
      fs.unlinkSync(link);
    } catch {} // There is no link yet.
    try {
      fs.symlinkSync(folder, link, "junction");
    } catch (error) {
      if (error.code !== "EEXIST") throw error; // Another instance has just made it.
    }
  }
};

// Waits until the function's code is there.
const awaitBriefing = () => {
  // Importing node:process opens the input as a stream, after which a read would fail rather than wait.
  process.stdin._handle?.setBlocking?.(true);
  const briefing = JSON.parse(fs.readFileSync(0, "utf8"));
  Object.assign(process.env, briefing.env);
  provide(briefing.packages ?? {});
  if (briefing.sourceMaps) process.setSourceMapsEnabled?.(true);
  if (briefing.inspectPort) load("node:inspector").open(briefing.inspectPort, "127.0.0.1");
};
