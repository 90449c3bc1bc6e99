// Every method gets parameters that are wrong in shape, and others that fit and make no sense. SEED picks others.

import assert from "node:assert/strict";
import * as z from "zod";
import { methods } from "../../shared/protocol/methods";
import { countOfRuns } from "../support/runs";
import { say } from "../support/tiller";
import { bash, startWork } from "../support/work";

const ROUNDS = countOfRuns({ sample: 10, long: 40 });
const TEXTS = [
  "",
  " ",
  "x",
  "a.txt",
  "a\0b",
  "\ud800",
  "-rf",
  "__proto__",
  "constructor",
  "x@1",
  "'; --",
  '"*(',
  "发布",
  "0".repeat(40),
  "y".repeat(300),
  "z".repeat(5000),
];
const NUMBERS = [0, 1, -1, 2.5, 1e9, 2 ** 53 - 1, 1e300];
const JUNK = [null, true, [], [[]], {}, { length: -1 }, JSON.parse('{"__proto__": 1}'), ...TEXTS, ...NUMBERS];

describe("malformed parameters", () => {
  it("get only the typed errors that a method lists", async function () {
    this.timeout(120_000);
    let seed = Number(process.env.SEED ?? 1);
    const below = (limit) => (seed = (seed * 48271) % 2147483647) % limit;
    const pick = (choices) => choices[below(choices.length)];
    await using app = await startWork({ files: { "a.txt": "a\n" }, git: true, aside: () => say("Words.") });
    const sessions = [app, await app.open({ autoWorktree: true })];
    for (const session of sessions) await session.act(bash("echo b >> a.txt"));
    const real = {
      sessionId: sessions.map(({ sessionId }) => sessionId),
      checkpointId: [await app.idOf(0)],
      ...Object.fromEntries(
        ["cwd", "project", "path"].map((name) => [
          name,
          [app.project, ...TEXTS.map((text) => `${app.project}/${text}`)],
        ]),
      ),
    };

    function valueFor(schema, name = "") {
      if (!below(12)) return pick(JUNK);
      if (real[name] && below(4)) return pick(real[name]);
      if (schema.anyOf ?? schema.oneOf) return valueFor(pick(schema.anyOf ?? schema.oneOf), name);
      if (schema.enum) return pick(schema.enum);
      if (schema.type === "array") return Array.from({ length: below(3) }, () => valueFor(schema.items));
      if (schema.type !== "object")
        return pick({ string: TEXTS, boolean: [true, false], integer: NUMBERS, number: NUMBERS }[schema.type] ?? JUNK);
      const fields = Object.entries(schema.properties ?? {}).filter(
        ([key]) => schema.required?.includes(key) || !below(3),
      );
      return Object.fromEntries(fields.map(([key, inner]) => [key, valueFor(inner, key)]));
    }

    const faults = new Map();
    for (const [method, { params, errors }] of Object.entries(methods)) {
      const schema = z.toJSONSchema(params, { io: "input", metadata: z.registry() });
      for (let round = 0; round < ROUNDS; round++) {
        // Asked properly, this one would end the server.
        const sent = method === "server/drain" ? { [pick(TEXTS.slice(0, 4))]: pick(JUNK) } : valueFor(schema);
        const error = await app.client.request(method, sent).then(
          () => undefined,
          (thrown) => thrown,
        );
        if (error && ![...errors, "invalidParams"].includes(error.kind))
          faults.set(`${method} ${error.kind}`, `${error.message.slice(0, 200)} ${JSON.stringify(sent).slice(0, 200)}`);
      }
    }
    assert.deepEqual(Object.fromEntries(faults), {});
    await (await app.open({ model: "anthropic/claude-sonnet-5-5" })).act(bash("true"));
  });
});
