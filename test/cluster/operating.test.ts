import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { freePort } from "../../scripts/postgres";
import { addDatabase, startWorker } from "../support/postgres";
import { callTool, connect, say, startTiller } from "../support/tiller";
import { openSocket } from "../support/web-socket";
import { createWorld, endProcess, ROOT } from "../support/world";

describe("operating a cluster", function () {
  this.timeout(120_000);

  it("begins with a copy of a laptop's store, in which a session is found, goes on and is rewound", async () => {
    await using laptop = await startTiller({
      files: { "a.txt": "before\n" },
      git: true,
      model: [
        callTool("Bash", { command: "echo after > a.txt" }),
        say("麻雀\0"),
        callTool("Bash", { command: "node -e 0" }),
        say("Done."),
      ],
    });
    const { sessionId, start } = await laptop.openSession();
    await start("the sparrow");
    await laptop.answer("allow");
    await start("more");
    const { approvalId } = await laptop.nextEvent("approval.requested");
    await laptop.kill();

    await addDatabase(laptop);
    const copy = async () => JSON.parse((await laptop.cli("store", "copy")).stdout);
    assert.deepEqual(await copy(), { copied: 1, alreadyThere: 0, different: [] });
    assert.deepEqual(await copy(), { copied: 0, alreadyThere: 1, different: [] });
    assert.match((await laptop.cli("store", "copy", "--to", "acme/laptop")).stderr, /not a paired machine/);

    const [app] = await Promise.all([connect(laptop), startWorker(laptop)]);
    assert.equal((await app.request("session/list", { query: "麻雀" })).items[0].title, "the sparrow");
    await app.request("session/subscribe", { sessionId });
    await app.request("approval/resolve", { approvalId, decision: "allow" });
    assert.equal((await app.nextEvent("turn.ended")).status, "completed");
    const [{ checkpointId }] = (await app.request("checkpoint/list", { sessionId })).items;
    await app.request("checkpoint/restore", { checkpointId, scope: "files", confirm: true });
    assert.equal(laptop.readFile("a.txt"), "before\n");
  });

  it("takes npm run cluster, which sends a turn as one trace, with metrics and without its text", async () => {
    const received = { "/v1/traces": [], "/v1/metrics": [] };
    const collector = createServer(async (request, response) => {
      received[request.url].push(await json(request));
      response.end("{}");
    }).unref();
    await once(collector.listen(0, "127.0.0.1"), "listening");
    await using world = await createWorld({
      model: [callTool("Bash", { command: "echo sparrow" }), say("A sparrow.")],
    });
    chmodSync(world.base, 0o755);
    const env = {
      ...world.env,
      PORT: String(await freePort()),
      OTEL_EXPORTER_OTLP_ENDPOINT: `http://127.0.0.1:${collector.address().port}`,
    };
    const cluster = spawn(process.execPath, ["--import=tsx", "scripts/cluster.ts", join(world.base, "cluster")], {
      cwd: ROOT,
      env,
    });
    try {
      const [, url, token] = /Address +(\S+)\s+Token +(\S+)/.exec((await once(cluster.stdout, "data"))[0]);
      assert.equal((await fetch(`${url.replace("ws", "http")}/readyz`)).status, 200);
      const app = await connect(world, () => openSocket(url, token));
      const { run } = await app.openSession({ cwd: undefined, permissionMode: "bypassPermissions" });
      assert.equal((await run("sparrow")).status, "completed");
    } finally {
      await endProcess(cluster, "SIGINT");
    }
    assert.equal(cluster.exitCode, 0);

    const spans = received["/v1/traces"].flatMap(({ resourceSpans }) => resourceSpans[0].scopeSpans[0].spans);
    const turn = spans.find(({ name }) => name === "turn");
    const inTurn = spans.filter(
      ({ traceId, parentSpanId }) => traceId === turn.traceId && parentSpanId === turn.spanId,
    );
    assert.deepEqual(
      inTurn.map(({ name }) => name),
      ["model", "tool", "model"],
    );
    assert.match(JSON.stringify(spans), /turn\/start/);
    assert.match(JSON.stringify(received["/v1/metrics"]), /tiller\.tokens.*"team"/);
    assert.doesNotMatch(JSON.stringify(received), /sparrow/);
  });
});
