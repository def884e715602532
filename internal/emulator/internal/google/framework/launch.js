// Runs the Functions Framework, whose main script is the first argument.
// The block keeps these names out of the function's global scope.
{
  const Module = require("node:module");
  const { Server } = require("node:net");
  const { pathToFileURL } = require("node:url");
  const main = process.argv[1];

  // The framework has no option for the address, and would listen on all of them.
  const listen = Server.prototype.listen;
  Server.prototype.listen = function (port, ...rest) {
    const host = port === process.env.PORT ? ["127.0.0.1"] : [];
    return listen.call(this, port, ...host, ...rest);
  };

  // A function registers itself by importing the framework, so it must get this
  // very copy, whether with require or with import.
  const name = "@google-cloud/functions-framework";
  const copy = Module.createRequire(main).resolve("./index.js");
  const resolve = Module._resolveFilename;
  Module._resolveFilename = function (request, ...rest) {
    return request === name ? copy : resolve.call(this, request, ...rest);
  };
  const hook = `export const resolve = (request, context, next) =>
    next(request === "${name}" ? ${JSON.stringify(pathToFileURL(copy))} : request, context);`;
  Module.register?.("data:text/javascript," + encodeURIComponent(hook));

  require(main);
}
