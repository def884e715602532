// Runs Google's Functions Framework, whose folder is the first argument. It follows shim.cjs.
const scripts = path.join(process.argv[1], "build", "src");

// The framework has no option for the address, and would listen on all of them.
const { Server } = load("node:net");
const listen = Server.prototype.listen;
Server.prototype.listen = function (port, ...rest) {
  const host = String(port) === process.env.PORT ? ["127.0.0.1"] : [];
  return listen.call(this, port, ...host, ...rest);
};

// Loading the framework takes longer than loading most functions, so it is done while waiting.
for (const script of ["server.js", "loader.js", "options.js", "index.js"]) {
  if (fs.existsSync(path.join(scripts, script))) load(path.join(scripts, script));
}
// The framework imports this module once it runs, which also starts Node's loader of ES modules.
const importAhead = async (name) => import(load("node:url").pathToFileURL(load.resolve(name, { paths: [fs.realpathSync(scripts)] })).href);
importAhead("read-package-up")
  .catch(() => {}) // Other versions of the framework do without it.
  .then(() => {
    awaitBriefing();
    load(path.join(scripts, "main.js"));
  });
