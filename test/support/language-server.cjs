// A language server that only publishes, for the cases that no real one can be made to show. It takes the word BAD for an
// error. A file's first line can make it misbehave: `// hold FILE` waits until FILE exists, and there are `// crash`,
// `// flood` and `// garbage`.

const { existsSync, writeFileSync } = process.getBuiltinModule("node:fs");

function frameOf(message) {
  const body = JSON.stringify({ jsonrpc: "2.0", ...message });
  return `Content-Length: ${Buffer.byteLength(body)}\r\n\r\n${body}`;
}

function send(message) {
  process.stdout.write(frameOf(message));
}

function canWrite(path) {
  try {
    writeFileSync(path, "");
    return true;
  } catch {
    return false;
  }
}

function check({ uri, version }, text) {
  const [, order, argument] = /^\/\/ (\w+) ?(.*)/.exec(text) ?? [];
  if (order === "crash") process.exit(3);
  if (order === "garbage") return process.stdout.write("Hello\r\n\r\n");
  if (order === "flood") return setInterval(() => process.stdout.write(frameOf({ method: "noise" }).repeat(10_000)), 1);
  if (order === "hold" && !existsSync(argument)) return setTimeout(check, 20, { uri, version }, text);
  const message = order === "write" ? `writing ${canWrite(argument) ? "works" : "fails"}` : "BAD is not allowed";
  const diagnostics = text.split("\n").flatMap((content, line) => {
    const start = { line, character: 0 };
    return content.includes("BAD") ? { range: { start, end: start }, message } : [];
  });
  return send({ method: "textDocument/publishDiagnostics", params: { uri, version, diagnostics } });
}

function handle({ id, method, params }) {
  if (method === "initialize") send({ id, result: { capabilities: {} } });
  else if (id !== undefined) send({ id, error: { code: -32601, message: "Not implemented." } });
  else if (method === "textDocument/didChange") check(params.textDocument, params.contentChanges[0].text);
}

let received = Buffer.alloc(0);
process.stdin.on("end", () => process.exit());
process.stdin.on("data", (bytes) => {
  received = Buffer.concat([received, bytes]);
  for (;;) {
    const [header, length] = /^Content-Length: (\d+)\r\n\r\n/.exec(received.toString("latin1", 0, 40)) ?? [];
    const end = header?.length + Number(length);
    if (!header || received.length < end) return;
    handle(JSON.parse(received.subarray(header.length, end)));
    received = received.subarray(end);
  }
});
