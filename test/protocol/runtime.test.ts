import assert from "node:assert/strict";
import { tool } from "tiller/core";
import { LocalWorkspaces, SqliteRuntimeSessionAdapter, SqliteStorageV2 } from "tiller/node";
import { buildProfile, inspectProfile, runProfile } from "tiller/profiles";
import { AnthropicProvider, ModelRegistry } from "tiller/providers";
import { AgentRuntime, budget, policy, RuntimeServices, workspaceBoundary } from "tiller/runtime";
import * as z from "zod";
import { callTools, never, say } from "../support/model/script";
import { API_KEY } from "../support/model/server";
import { write } from "../support/work";
import { createWorld } from "../support/world";

const chat = { id: "chat", name: "Chat", instructions: "Be brief." };
const echo = ({ messages }) => say(messages.flatMap(({ role, text }) => (role === "user" ? text : [])).join());

async function openRuntime(world, options = {}) {
  const storage = await SqliteStorageV2.open({ filename: world.path("../data/agent.sqlite") });
  const runtime = new AgentRuntime({
    models: new ModelRegistry([new AnthropicProvider({ apiKey: API_KEY, baseUrl: world.model.url })]),
    defaultModel: { provider: "anthropic", model: "claude-sonnet-5-5" },
    services: new RuntimeServices({
      sessions: { factory: () => new SqliteRuntimeSessionAdapter({ store: storage.sessions }) },
      workspace: { factory: () => new LocalWorkspaces({ shop: world.project }) },
    }),
    ...options,
  });
  return Object.assign(runtime, { [Symbol.asyncDispose]: () => runtime.close().then(() => storage.close()) });
}

describe("the modular runtime", () => {
  it("keeps tenants apart, one session's turns in order, and refuses a stale revision", async () => {
    await using world = await createWorld({ model: echo });
    await using runtime = await openRuntime(world);
    const [a, b] = ["a", "b"].map((tenantId) => ({ tenantId, sessionId: "same" }));
    const results = await Promise.all([
      runtime.run(chat, "1", a),
      runtime.run(chat, "2", a),
      runtime.run(chat, "3", b),
    ]);
    assert.deepEqual(
      results.map(({ output }) => output),
      ["1", "1,2", "3"],
    );
    await assert.rejects(runtime.run(chat, "late", { ...a, revision: results[0].revision }), { kind: "staleRevision" });
    assert.equal((await runtime.run(chat, "4", { ...a, revision: results[1].revision })).output, "1,2,4");
  });

  it("holds runs over its limit back, and cancels through the handle", async () => {
    await using world = await createWorld({ model: [say("Half", { until: never }), say("Next.")] });
    await using runtime = await openRuntime(world, { maxConcurrency: 1 });
    const [first, second] = [runtime.stream(chat, "1"), runtime.stream(chat, "2")];
    await world.model.requested(1);
    assert.deepEqual([first.snapshot().status, second.snapshot().status], ["running", "pending"]);
    first.cancel();
    assert.deepEqual([(await first.result).status, (await second.result).output], ["cancelled", "Next."]);
  });

  it("is interrupted at an approval, and resumed from the run state by a later runtime, for that tenant alone and once", async () => {
    const paid = [];
    const pay = tool({ name: "pay", description: "Pays.", inputSchema: z.object({ usd: z.number() }) }, ({ usd }) =>
      paid.push(usd),
    );
    const agent = { ...chat, tools: [pay] };
    const options = { middleware: [policy({ permissions: [{ toolName: "pay", behavior: "ask" }] })] };
    await using world = await createWorld({
      model: [callTools(["pay", { usd: 5 }], ["pay", { usd: 7 }]), say("Paid.")],
    });
    let saved;
    {
      await using runtime = await openRuntime(world, options);
      const { status, interruptions, state } = await runtime.run(agent, "pay", { tenantId: "a", sessionId: "bill" });
      assert.deepEqual([status, interruptions[0].input, paid], ["interrupted", { usd: 5 }, []]);
      saved = JSON.parse(JSON.stringify(state));
    }
    await using runtime = await openRuntime(world, options);
    const resume = (more) => runtime.resume(agent, saved, { behavior: "allow" }, more).result;
    await assert.rejects(resume({ tenantId: "b" }), { kind: "notFound" });
    assert.equal(
      (await resume({ approver: ({ input }) => ({ behavior: input.usd === 7 ? "deny" : "allow" }) })).output,
      "Paid.",
    );
    await assert.rejects(resume(), { kind: "alreadyResolved" });
    assert.deepEqual(paid, [5]);
  });

  it("says so when a session id has no service to keep it, or a provider is unknown", async () => {
    await using world = await createWorld({ model: [say("Hello.")] });
    await using runtime = await openRuntime(world, { services: undefined });
    await assert.rejects(runtime.run(chat, "hi", { sessionId: "s" }), /no "sessions" service/);
    await assert.rejects(
      runtime.run({ ...chat, model: { provider: "nope", model: "m" } }, "hi"),
      /registry has: anthropic/,
    );
    assert.equal((await runtime.run(chat, "/compact")).output, "Hello.");
    await using careless = await openRuntime(world, { tools: ["Nope"] });
    await assert.rejects(careless.run({ ...chat, tools: ["Nope"] }, "hi"), /needs the tool Nope/);
  });
});

describe("a profile", () => {
  it("names all that is missing before it sends anything", async () => {
    await using world = await createWorld();
    await using runtime = await openRuntime(world, { services: undefined, tools: ["Read"] });
    await assert.rejects(
      runProfile(runtime, buildProfile("coding"), "go"),
      /lacks the service workspace, the middleware workspace-boundary, the middleware policy, the tool Write, the tool Edit, the option workspaceId\./,
    );
    assert.throws(() => buildProfile("poet"), /chat, coding, research, workflow, supervisor, background/);
  });

  it("runs with exactly its tools once they are there, and coding stays in its workspace", async () => {
    const model = ({ tools, messages }) =>
      tools.includes("Write") && messages.at(-1).role === "user"
        ? callTools(write("in", "x"), write("../out", "x"))
        : say(`Tools: ${tools.toSorted()}`);
    await using world = await createWorld({ model });
    const delegate = tool({ name: "Agent", description: "Delegates.", inputSchema: z.object({}) }, () => "");
    await using runtime = await openRuntime(world, {
      tools: ["Read", "Write", "Edit", "WebFetch", delegate],
      middleware: [workspaceBoundary(), policy({ permissionMode: "bypassPermissions" }), budget({ tokens: 1e6 })],
    });
    for (const name of ["chat", "coding", "research", "workflow", "supervisor", "background"]) {
      const profile = buildProfile(name);
      const { output } = await runProfile(runtime, profile, "go", { sessionId: name, workspaceId: "shop" });
      assert.equal(output, `Tools: ${inspectProfile(profile).tools.toSorted()}`);
    }
    assert.deepEqual([world.exists("in"), world.exists("../out")], [true, false]);
  });
});
