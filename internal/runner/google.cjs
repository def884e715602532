// Runs Google's Functions Framework, whose folder is the first argument. It follows shim.cjs.
const scripts = path.join(process.argv[1], "build", "src");

// The framework has no option for the address, and would listen on all of them.
const { Server, connect } = load("node:net");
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

// The framework's first request takes twenty times as long as its second, so a stand-in takes that.
const rehearse = async () => {
  const options = { ...load(path.join(scripts, "options.js")).parseOptions([], {}), signatureType: "http" };
  const server = load(path.join(scripts, "server.js")).getServer((_, response) => response.json({}), options);
  await new Promise((resolve, reject) => {
    server.on("error", reject).listen(0, "127.0.0.1", () => {
      const request = "POST /?a=1 HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\nContent-Type: application/json\r\nContent-Length: 2\r\n\r\n{}";
      connect(server.address().port, "127.0.0.1").on("error", reject).on("close", resolve).resume().write(request);
    });
  }).finally(() => server.close());
};

// Other versions of the framework may do without either.
Promise.allSettled([importAhead("read-package-up"), rehearse()]).then(() => {
  awaitBriefing();
  load(path.join(scripts, "main.js"));
});
