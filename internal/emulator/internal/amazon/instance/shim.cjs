// A Node.js runtime for one invocation. It is run with -e, and given the folder of the layers.
// The block keeps its names out of the function's global scope.
{
  const fs = require("node:fs");
  const http = require("node:http");
  const Module = require("node:module");
  const path = require("node:path");
  const { pathToFileURL } = require("node:url");
  const { format } = require("node:util");

  const task = fs.realpathSync(process.env.LAMBDA_TASK_ROOT);
  const layers = fs.realpathSync(process.argv[1]);
  const requireFromTask = Module.createRequire(path.join(task, "index.js"));

  // Undo -e, which would make CommonJS names work in ES modules and have forks run this script.
  process.execArgv = [];
  for (const name of ["require", "module", "exports", "__filename", "__dirname"]) delete globalThis[name];

  // The zip is unpacked inside the project, whose node_modules must not hide a package that was
  // left out. The exception is the AWS SDK, which Lambda provides.
  const provided = /^(@aws-sdk\/|aws-sdk($|\/))/;
  const deployed = (file) => [task, layers, process.argv[1]].some((dir) => file.startsWith(dir + path.sep));
  const lookupPaths = Module._resolveLookupPaths;
  Module._resolveLookupPaths = (request, parent) => {
    const dirs = lookupPaths(request, parent);
    if (!dirs || request.startsWith(".") || !deployed(parent?.filename ?? "")) return dirs;
    return [...dirs.filter(deployed), ...(provided.test(request) ? dirs : [])];
  };

  // The same for imports, which on Lambda also search NODE_PATH. It runs on a thread of its own.
  const importHook = (roots, searched, provided) => async (specifier, context, next) => {
    const deployed = (url) => roots.some((root) => url?.startsWith(root));
    const { parentURL } = context;
    if (/^([./#]|\w+:)/.test(specifier) || !deployed(parentURL)) return next(specifier, context);
    let outside;
    for (const from of [parentURL, ...searched]) {
      try {
        const found = await next(specifier, { ...context, parentURL: from });
        if (deployed(found.url) || !found.url.startsWith("file:")) return found;
        outside ??= found;
      } catch (error) {
        if (error.code !== "ERR_MODULE_NOT_FOUND") throw error;
      }
    }
    if (outside && provided.test(specifier)) return outside;
    const message = `Cannot find package '${specifier}' imported from ${parentURL}`;
    throw Object.assign(new Error(message), { code: "ERR_MODULE_NOT_FOUND" });
  };

  const importModule = (file) => {
    const urls = (dirs) => JSON.stringify(dirs.map((dir) => pathToFileURL(dir + path.sep).href));
    const searched = process.env.NODE_PATH.split(path.delimiter).map((dir) => path.dirname(dir));
    const hook = `export const resolve = (${importHook})(${urls([task, layers])}, ${urls(searched)}, ${provided});`;
    Module.register?.("data:text/javascript," + encodeURIComponent(hook));
    return import(pathToFileURL(file).href);
  };

  const isModule = (file) => {
    if (!file.endsWith(".js")) return file.endsWith(".mjs");
    for (let dir = path.dirname(file); dir.startsWith(task); dir = path.dirname(dir)) {
      const manifest = path.join(dir, "package.json");
      if (fs.existsSync(manifest)) return requireFromTask(manifest).type === "module";
    }
    return false;
  };

  const runtimeError = (type, message) => Object.assign(new Error(message), { name: "Runtime." + type });

  const loadHandler = async (spec) => {
    const [, name, members] = /^((?:.*\/)?[^./]+)\.([^/]+)$/.exec(spec) ?? [];
    if (!name) throw runtimeError("MalformedHandlerName", `Bad handler ${spec}`);
    const file = [".js", ".mjs", ".cjs"].map((ext) => path.join(task, name + ext)).find((f) => fs.existsSync(f));
    let exported;
    try {
      exported = file && isModule(file) ? await importModule(file) : requireFromTask(file ?? name);
    } catch (error) {
      if (error instanceof SyntaxError) throw runtimeError("UserCodeSyntaxError", String(error));
      if (/MODULE_NOT_FOUND$/.test(error?.code)) throw runtimeError("ImportModuleError", String(error));
      throw error;
    }
    const handler = members.split(".").reduce((value, member) => value?.[member], exported);
    if (typeof handler !== "function") throw runtimeError("HandlerNotFound", `${spec} is undefined or not exported`);
    return handler;
  };

  const base = `http://${process.env.AWS_LAMBDA_RUNTIME_API}/2018-06-01/runtime/`;
  const request = http.request; // before the function can patch it
  const callAPI = (route, body) =>
    new Promise((resolve, reject) => {
      const options = { method: body === undefined ? "GET" : "POST", agent: false };
      const read = (reply) => {
        const chunks = [];
        reply.on("data", (chunk) => chunks.push(chunk));
        reply.on("end", () => resolve({ headers: reply.headers, body: Buffer.concat(chunks).toString() }));
      };
      request(base + route, options, read).on("error", reject).end(body);
    });

  let requestId;
  const levels = { log: "INFO", info: "INFO", debug: "DEBUG", warn: "WARN", error: "ERROR", trace: "TRACE" };
  for (const [method, level] of Object.entries(levels)) {
    console[method] = (...args) =>
      process.stdout.write(`${new Date().toISOString()}\t${requestId}\t${level}\t${format(...args)}\n`);
  }

  // The process is killed once it has answered, so its output must be out by then.
  const answer = async (route, body) => {
    for (const stream of [process.stdout, process.stderr]) await new Promise((done) => stream.write("", done));
    await callAPI(route, body);
  };

  const fail = (error) => {
    const report =
      error instanceof Error
        ? { errorType: error.name, errorMessage: error.message, trace: error.stack?.split("\n") }
        : { errorType: typeof error, errorMessage: String(error), trace: [] };
    console.error(requestId ? "Invoke Error" : "Uncaught Exception", "\t" + JSON.stringify(report));
    return answer(requestId ? `invocation/${requestId}/error` : "init/error", JSON.stringify(report));
  };

  const run = (handler, { headers, body }) =>
    new Promise((resolve, reject) => {
      let result = null;
      const context = {
        awsRequestId: requestId,
        invokedFunctionArn: headers["lambda-runtime-invoked-function-arn"],
        clientContext: JSON.parse(headers["lambda-runtime-client-context"] ?? "null") ?? undefined,
        functionName: process.env.AWS_LAMBDA_FUNCTION_NAME,
        functionVersion: process.env.AWS_LAMBDA_FUNCTION_VERSION,
        memoryLimitInMB: process.env.AWS_LAMBDA_FUNCTION_MEMORY_SIZE,
        logGroupName: process.env.AWS_LAMBDA_LOG_GROUP_NAME,
        logStreamName: process.env.AWS_LAMBDA_LOG_STREAM_NAME,
        callbackWaitsForEmptyEventLoop: true,
        getRemainingTimeInMillis: () => headers["lambda-runtime-deadline-ms"] - Date.now(),
        done: (error, value) => (error ? reject(error) : resolve(value)),
        succeed: resolve,
        fail: reject,
      };
      const callback = (error, value) => {
        result = value;
        if (error || !context.callbackWaitsForEmptyEventLoop) context.done(error, value);
      };
      process.once("beforeExit", () => resolve(result));
      const returned = handler(JSON.parse(body), context, callback);
      if (typeof returned?.then === "function") returned.then(resolve, reject);
    });

  const main = async () => {
    const handler = await loadHandler(process.env._HANDLER);
    const next = await callAPI("invocation/next");
    requestId = next.headers["lambda-runtime-aws-request-id"];
    const result = await run(handler, next);
    await answer(`invocation/${requestId}/response`, JSON.stringify(result) ?? "null");
  };

  const crash = (error) => fail(error).finally(() => process.exit(1));
  process.on("uncaughtException", crash);
  process.on("unhandledRejection", (reason) => crash(runtimeError("UnhandledPromiseRejection", String(reason))));
  main().catch(crash);
}
