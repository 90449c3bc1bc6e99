import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { broken, contractFacts, releasedFacts, schemaFacts } from "../released/contract";
import { baseOf, readAll } from "../released/home";
import { connect, say } from "../support/tiller";
import { lines } from "../support/work";
import { createWorld, ROOT } from "../support/world";

const RELEASED = join(ROOT, "test/released");

/** `now` without the fields that have been added since `then`. */
function likeThen(now, then) {
  if (!now || !then || typeof then !== "object") return now;
  if (Array.isArray(now)) return now.map((item, index) => likeThen(item, then[index]));
  return Object.fromEntries(Object.keys(then).map((key) => [key, likeThen(now[key], then[key])]));
}

/** A built-in agent is no part of a home, so only its name has to stay. */
function withoutBuiltInAgents(answers) {
  const agents = answers["agent/list "];
  const items = agents.items.map((agent) => (agent.source === "built in" ? { name: agent.name } : agent));
  return { ...answers, "agent/list ": { ...agents, items } };
}

describe("the check of the contract", () => {
  const factsOf = (way, properties, required = []) =>
    schemaFacts([["call", { type: "object", properties, required }, way]], {});
  const a = { type: "string", maxLength: 5 };
  it("lets a field, a value or room be added, and nothing be taken or demanded", () => {
    const breaks = (way, ...now) => broken(factsOf(way, { a }, ["a"]), factsOf(way, ...now)).length > 0;
    assert.deepEqual(
      [
        breaks("sends", { a, b: a }),
        breaks("sends", { a: { ...a, maxLength: 9 } }),
        breaks("reads", { a, b: a }, ["a", "b"]),
      ],
      [false, false, false],
    );
    assert.deepEqual(
      [
        breaks("sends", { a, b: a }, ["b"]),
        breaks("sends", { a: { ...a, maxLength: 4 } }),
        breaks("sends", {}),
        breaks("reads", { a }),
      ],
      [true, true, true, true],
    );
  });
});

let facts: Promise<string[]>;

for (const version of readdirSync(RELEASED).filter((name) => /^\d/.test(name))) {
  const read = (name) => readFileSync(join(RELEASED, version, name), "utf8");

  describe(`what ${version} promised`, function () {
    this.timeout(120_000);

    it("holds of the protocol, the settings, the SDK and the command line", async () => {
      assert.deepEqual(broken(releasedFacts(read("contract.txt")), await (facts ??= contractFacts())), []);
    });

    it("holds of a home that it used: all is there, and its work goes on", async () => {
      await using world = await createWorld({ base: baseOf(version), model: () => say("Done.") });
      execFileSync("tar", ["--no-same-owner", "-xzf", join(RELEASED, version, "home.tar.gz"), "-C", world.base]);
      const app = await connect(world);
      const answers = withoutBuiltInAgents(JSON.parse(read("answers.json")));
      assert.deepEqual(likeThen(withoutBuiltInAgents(await readAll({ ...world, ...app })), answers), answers);
      assert.equal((await app.request("session/list", { query: "麻雀" })).items.length, 2);

      const { state } = await app.request("session/subscribe", { sessionId: "goal" });
      await app.request("approval/resolve", { approvalId: state.approvals[0].approvalId, decision: "allow" });
      await app.nextEvent("turn.ended");
      assert.equal((await app.request("goal/get", { sessionId: "goal" })).status, "complete");
      await app.request("diff/apply", { sessionId: "worktree", confirm: true });
      const [{ checkpointId }] = answers["checkpoint/list in-place"].items;
      await app.request("checkpoint/restore", { checkpointId, scope: "files", confirm: true });
      assert.deepEqual(
        [world.readFile("b.txt"), world.readFile("a.txt"), world.exists("made.txt")],
        ["new\n", lines(), false],
      );
    });
  });
}
