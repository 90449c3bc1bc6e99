import assert from "node:assert/strict";
import { text } from "node:stream/consumers";
import { MAX_FRAME_BYTES } from "../../shared/protocol/spec";
import { startTiller } from "../support/tiller";
import { createWorld } from "../support/world";

const frame = (body) => `Content-Length: ${Buffer.byteLength(body)}\r\n\r\n${body}`;
const request = (id, method, params) => frame(JSON.stringify({ jsonrpc: "2.0", id, method, params }));

/** Pipes `input` and then a good request into a server. Returns the answer to `input`, once the good one is answered too. */
async function answerTo(input) {
  await using world = await createWorld();
  const server = world.spawn("serve", "--stdio");
  server.stdin.end(input + request("good", "session/list", {}));
  const answers = (await text(server.stdout))
    .split(/Content-Length: \d+\r\n\r\n/)
    .slice(1)
    .map((body) => JSON.parse(body));
  assert.deepEqual(answers.find(({ id }) => id === "good").result.items, []);
  assert.equal(answers.length, 2);
  return answers.find(({ id }) => id !== "good");
}

describe("bad RPC input", () => {
  const cases = {
    "broken JSON": [frame('{"id": 1, "method"'), "parseError", /not valid JSON/],
    "no header": ['{"jsonrpc":"2.0","id":1,"method":"session/list"}\n', "parseError", /Content-Length/],
    "a batch": [frame("[]"), "invalidRequest", /not a batch/],
    null: [frame("null"), "invalidRequest", /JSON-RPC 2\.0/],
    "an unknown method": [request(1, "toString", {}), "unknownMethod", /toString/],
    "a missing parameter": [request(1, "turn/start", { text: "hi" }), "invalidParams", /sessionId/],
    "a misspelt parameter": [request(1, "session/create", { autoWorkTree: true }), "invalidParams", /autoWorkTree/],
    "an oversized frame": [request(1, "turn/start", { text: "x".repeat(MAX_FRAME_BYTES) }), "tooLarge", /8 MiB/],
  };
  for (const [name, [input, kind, message]] of Object.entries(cases)) {
    it(`${name} gets an error that names it, and the server reads on`, async () => {
      const { error } = await answerTo(input);
      assert.equal(error.data.kind, kind);
      assert.match(error.message, message);
    });
  }

  it("takes [] for no parameters, which is how Lua writes an empty table", async () => {
    assert.deepEqual((await answerTo(request(1, "session/list", []))).result.items, []);
  });

  it("refuses an empty message, and a folder that is not absolute", async () => {
    await using app = await startTiller();
    const { sessionId } = await app.openSession();
    assert.match((await app.refusal("turn/start", { sessionId, text: " \n" })).message, /empty/);
    assert.match((await app.refusal("session/create", { cwd: "src" })).message, /absolute/);
  });
});
