// Lambda's Node.js runtime. It follows shim.cjs, and is given the folder of the layers, or "".
const http = load("node:http");
const { Writable } = load("node:stream");
const { finished } = load("node:stream/promises");
const { pathToFileURL } = load("node:url");
const { format } = load("node:util");

// Code often loads a layer's module by its place in Lambda, as in require("/opt/nodejs/db").
const [layers] = process.argv.splice(1);
if (layers) {
  // The function's own folders may really be under /opt.
  const place = (request, to, own) =>
    request.startsWith("/opt/") && !own.some((dir) => request.startsWith(dir)) ? to + request.slice("/opt".length) : request;
  const own = [task, layers];
  const resolve = Module._resolveFilename;
  Module._resolveFilename = function (request, ...rest) {
    return resolve.call(this, place(request, layers, own), ...rest);
  };
  const hook = `export const resolve = (request, context, next) =>
    next((${place})(request, ...${JSON.stringify([pathToFileURL(layers), own])}), context);`;
  Module.register?.("data:text/javascript," + encodeURIComponent(hook));
}

const isModule = (file) => {
  if (!file.endsWith(".js")) return file.endsWith(".mjs");
  for (let dir = path.dirname(file); dir.startsWith(task); dir = path.dirname(dir)) {
    const manifest = path.join(dir, "package.json");
    if (fs.existsSync(manifest)) return requireFromTask(manifest).type === "module";
  }
  return false;
};

// A cause lends its stack, which has the file and the line.
const runtimeError = (type, message, cause) =>
  Object.assign(new Error(message), { name: "Runtime." + type, stack: cause?.stack ?? `Runtime.${type}: ${message}` });

const loadHandler = async (spec) => {
  const [, name, members] = /^((?:.*\/)?[^./]+)\.([^/]+)$/.exec(spec) ?? [];
  if (!name) throw runtimeError("MalformedHandlerName", `Bad handler ${spec}`);
  const file = [".js", ".mjs", ".cjs"].map((ext) => path.join(task, name + ext)).find((f) => fs.existsSync(f));
  let exported;
  try {
    exported = file && isModule(file) ? await import(pathToFileURL(file).href) : requireFromTask(file ?? name);
  } catch (error) {
    if (error instanceof SyntaxError) throw runtimeError("UserCodeSyntaxError", String(error), error);
    if (/MODULE_NOT_FOUND$/.test(error?.code)) throw runtimeError("ImportModuleError", String(error), error);
    throw error;
  }
  const handler = members.split(".").reduce((value, member) => value?.[member], exported);
  if (typeof handler !== "function") throw runtimeError("HandlerNotFound", `${spec} is undefined or not exported`);
  return handler;
};

// These are taken before the function can patch them.
const { request } = http;
const { connect } = load("node:net");
const base = "/2018-06-01/runtime/";

// Makes one request to the runtime API at a time, and gives the head and the text of its reply.
// Node's own client, and even its streams, would take longer than most handlers do. Our server
// always states a reply's length.
let socket, replied;
let [chunks, missing, head] = [[], 0];
const read = (length, buffer) => {
  chunks.push(Buffer.from(buffer.subarray(0, length)));
  missing -= length;
  if (head === undefined) {
    const start = chunks.length > 1 ? Buffer.concat(chunks) : chunks[0];
    const end = start.indexOf("\r\n\r\n") + 4;
    if (end < 4) return;
    head = start.toString("utf8", 0, end);
    chunks = [start.subarray(end)];
    missing = headerOf(head, "Content-Length") - chunks[0].length;
  }
  if (missing > 0) return;
  socket.unref(); // A callback waits for an empty event loop.
  replied({ head, text: (chunks.length > 1 ? Buffer.concat(chunks) : chunks[0]).toString() });
  [chunks, head] = [[]];
};
const callAPI = (route, body) =>
  new Promise((resolve) => {
    socket ??= connect({ ...api, noDelay: true, onread: { buffer: Buffer.alloc(65536), callback: read } }).on("error", () => process.exit(1));
    replied = resolve;
    const start = `${body === undefined ? "GET" : "POST"} ${base}${route} HTTP/1.1\r\nHost: ${api.host}\r\n`;
    socket.ref().write(`${start}Content-Length: ${Buffer.byteLength(body ?? "")}\r\n\r\n${body ?? ""}`);
  });

const headerOf = (head, name) => {
  const at = head.indexOf(`\n${name}: `);
  return at < 0 ? undefined : head.slice(at + name.length + 3, head.indexOf("\r", at));
};

// Starts a streamed answer. The caller writes and ends its body.
const openStream = (headers) => {
  const body = request({ ...api, agent: false, method: "POST", headers, path: `${base}invocation/${requestId}/response` });
  return { body, reply: new Promise((resolve, reject) => body.on("error", reject).on("response", (reply) => resolve(reply.resume()))) };
};

let api, requestId, answered;
const levels = { log: "INFO", info: "INFO", debug: "DEBUG", warn: "WARN", error: "ERROR", trace: "TRACE" };
for (const [method, level] of Object.entries(levels)) {
  console[method] = (...args) =>
    void process.stdout.write(`${new Date().toISOString()}\t${requestId}\t${level}\t${format(...args)}\n`);
}

const report = (title, error) => {
  const text = JSON.stringify(
    error instanceof Error
      ? { errorType: error.name, errorMessage: error.message, trace: error.stack?.split("\n") }
      : { errorType: typeof error, errorMessage: String(error), trace: [] },
  );
  console.error(title, "\t" + text);
  return text;
};

const answer = (outcome, text) => {
  answered = true;
  return callAPI(requestId ? `invocation/${requestId}/${outcome}` : "init/error", text);
};

const contextOf = (head) => ({
  awsRequestId: requestId,
  invokedFunctionArn: headerOf(head, "Lambda-Runtime-Invoked-Function-Arn"),
  clientContext: JSON.parse(headerOf(head, "Lambda-Runtime-Client-Context") ?? "null") ?? undefined,
  functionName: process.env.AWS_LAMBDA_FUNCTION_NAME,
  functionVersion: process.env.AWS_LAMBDA_FUNCTION_VERSION,
  memoryLimitInMB: process.env.AWS_LAMBDA_FUNCTION_MEMORY_SIZE,
  logGroupName: process.env.AWS_LAMBDA_LOG_GROUP_NAME,
  logStreamName: process.env.AWS_LAMBDA_LOG_STREAM_NAME,
  callbackWaitsForEmptyEventLoop: true,
  getRemainingTimeInMillis: () => headerOf(head, "Lambda-Runtime-Deadline-Ms") - Date.now(),
});

let onEmptyLoop;
process.on("beforeExit", () => onEmptyLoop?.());

// As in AWS's runtime client, whichever comes first counts: the callback, a method of the context,
// or the returned promise. Only the callback waits for the event loop to empty.
const run = (handler, event, context) =>
  new Promise((resolve, reject) => {
    let decided = false;
    const decide = (waits) => (error, value) => {
      if (decided) return;
      decided = true;
      if (error !== undefined && error !== null) reject(error);
      else if (waits()) onEmptyLoop = () => resolve(value);
      else resolve(value);
    };
    const [done, callback] = [decide(() => false), decide(() => context.callbackWaitsForEmptyEventLoop)];
    const [succeed, fail] = [(value) => done(null, value), (error) => done(error ?? "handled")];
    onEmptyLoop = () => resolve(null);
    try {
      const returned = handler(event, Object.assign(context, { done, succeed, fail }), callback);
      if (typeof returned?.then === "function") returned.then(succeed, fail);
    } catch (error) {
      fail(error);
    }
  });

const respond = async (handler, event, context) => {
  const text = JSON.stringify(await run(handler, event, context)) ?? "null";
  await answer("response", text);
};

const streams = Symbol.for("aws.lambda.runtime.handler.streaming");
globalThis.awslambda = {
  streamifyResponse: (handler) => Object.assign(handler, { [streams]: "response" }),
  HttpResponseStream: {
    from(stream, head) {
      stream.setContentType("application/vnd.awslambda.http-integration-response");
      return Object.assign(stream, { prelude: JSON.stringify(head) + "\0".repeat(8) });
    },
  },
};

// The answer starts with the first write. An error before it is an ordinary one, and an error
// after it can only follow the body, as a trailer.
const respondInStream = async (handler, event, context) => {
  const trailer = "Lambda-Runtime-Function-Error-Body";
  const headers = { "Content-Type": "application/octet-stream", "Lambda-Runtime-Function-Response-Mode": "streaming", Trailer: trailer, "Transfer-Encoding": "chunked" };
  let sending;
  const begin = () => {
    answered = true;
    return (sending ??= openStream(headers)).body;
  };
  const stream = new Writable({
    write(chunk, _, done) {
      if (!sending && stream.prelude) begin().write(stream.prelude);
      begin().write(chunk, done);
    },
  });
  stream.setContentType = (type) => (headers["Content-Type"] = type);
  try {
    await new Promise((resolve, reject) => {
      onEmptyLoop = resolve;
      Promise.all([handler(event, stream, context), finished(stream)]).then(resolve, reject);
    });
  } catch (error) {
    if (!sending) throw error;
    sending.body.addTrailers({ [trailer]: Buffer.from(report("Invoke Error", error)).toString("base64") });
  }
  begin().end();
  await sending.reply;
};

const main = async () => {
  awaitBriefing();
  const [host, port] = process.env.AWS_LAMBDA_RUNTIME_API.split(":");
  api = { host, port };
  const handler = await loadHandler(process.env._HANDLER);
  for (;;) {
    answered = true;
    const { head, text } = await callAPI("invocation/next");
    [requestId, answered] = [headerOf(head, "Lambda-Runtime-Aws-Request-Id"), false];
    try {
      await (handler[streams] ? respondInStream : respond)(handler, JSON.parse(text), contextOf(head));
    } catch (error) {
      await answer("error", report("Invoke Error", error));
    }
  }
};

const crash = async (error) => {
  const text = report("Uncaught Exception", error);
  if (!answered) await answer("error", text).catch(() => {});
  process.exit(1);
};
process.on("uncaughtException", crash);
process.on("unhandledRejection", (reason) => crash(runtimeError("UnhandledPromiseRejection", String(reason), reason)));
main().catch(crash);
