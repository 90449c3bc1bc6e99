import assert from "node:assert/strict";
import { once } from "node:events";
import { WebSocket } from "ws";
import { MAX_FRAME_BYTES } from "../../shared/protocol/spec";
import { makeCertificate } from "../support/certificate";
import { callTool, say, startTiller } from "../support/tiller";
import { listen, serverOf } from "../support/web-socket";
import { createWorld } from "../support/world";

const request = (method, params = {}, id = 1) => JSON.stringify({ jsonrpc: "2.0", id, method, params });

async function open(url, ...options) {
  const socket = new WebSocket(url, ...options);
  await once(socket, "open");
  return socket;
}

async function answerTo(socket, frame) {
  socket.send(frame);
  return JSON.parse((await once(socket, "message"))[0]);
}

describe("tiller serve --ws", () => {
  it("listens on loopback, and lets in only the token and the origins that are named", async () => {
    await using world = await createWorld();
    const { url, token, headers } = await listen(world, "--origin", "https://App.example/");
    assert.match(url, /^ws:\/\/127\.0\.0\.1:/);
    await assert.rejects(open(url), /401/);
    await assert.rejects(open(url, { headers: { authorization: `Bearer ${token}x` } }), /401/);
    for (const origin of ["https://other.example", "https://app.example.org", "null"])
      await assert.rejects(open(url, { headers, origin }), /403/);

    const page = await open(url, ["tiller", `token.${token}`], { origin: "https://app.example" });
    assert.deepEqual([page.protocol, (await answerTo(page, request("session/list"))).result.items], ["tiller", []]);
    assert.equal((await answerTo(page, "{")).error.data.kind, "parseError");
  });

  it("needs TLS beyond loopback, and a token that is long enough", async () => {
    await using world = await createWorld();
    assert.match((await world.cli("serve", "--ws", "--host", "0.0.0.0")).stderr, /needs --tls-cert/);
    assert.match((await world.cli("serve", "--ws", "--port", "http")).stderr, /is not a valid port/);
    world.env.TILLER_TOKEN = "short";
    assert.match((await world.cli("serve", "--ws")).stderr, /at least 16/);
  });

  it("speaks TLS, and keeps the user's token from the agent's commands", async () => {
    const TILLER_TOKEN = "a-token-of-the-user's-own";
    const model = [callTool("Bash", { command: "echo token=$TILLER_TOKEN." }), say("Done.")];
    await using world = await createWorld({ env: { TILLER_TOKEN }, model });
    const { cert } = makeCertificate(world.project);
    const { url, headers } = await listen(world, "--tls-cert", "cert", "--tls-key", "key");
    assert.match(url, /^wss:/);
    const socket = await open(url, { headers, ca: cert });
    await answerTo(
      socket,
      request("session/create", { cwd: world.project, sessionId: "s", permissionMode: "bypassPermissions" }),
    );
    await answerTo(socket, request("turn/start", { sessionId: "s", text: "go" }));
    await world.model.requested(2);
    assert.equal(world.model.lastToolResult(), "token=.");
  });

  it("drops a client with a huge frame, one that stops reading and one that dies, while another works on", async () => {
    await using app = await startTiller({ door: "WebSocket", model: () => say("Fine.") });
    const { url, headers, child } = await serverOf(app);
    const { sessionId, run } = await app.openSession();
    await run("word ".repeat(50_000));

    const huge = await open(url, { headers });
    huge.on("error", () => undefined).send("x".repeat(2 * MAX_FRAME_BYTES + 1));
    assert.equal(await new Promise((resolve) => huge.on("close", resolve)), 1009);

    const deaf = await open(url, { headers });
    deaf.on("error", () => undefined).pause();
    for (let id = 0; id < 300; id++) deaf.send(request("session/events", { sessionId }, id));
    assert.match(String(await once(child.stderr, "data")), /stopped reading/);

    const dying = await open(url, { headers });
    dying.send(request("session/subscribe", { sessionId, afterSeq: 0 }), () => dying.terminate());
    assert.equal((await run("still there?")).status, "completed");
  });
});
