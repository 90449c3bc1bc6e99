import assert from "node:assert/strict";
import * as z from "zod";
import { describeIssues, messageOf } from "../../shared/protocol/errors";
import { PLAIN_WORDING } from "../../shared/util/plain-wording";

const shapes = z.discriminatedUnion("kind", [z.object({ kind: z.literal("a") }), z.object({ kind: z.literal("b") })]);

const CASES: [z.ZodType, unknown, string][] = [
  [z.object({ turns: z.number() }), { turns: NaN }, "turns: it must be a number"],
  [z.object({ cwd: z.string() }), {}, "cwd: it is missing"],
  [z.int(), 1.5, "it must be a whole number"],
  [z.boolean(), "yes", "it must be true or false"],
  [z.string().min(1), "", "it is empty"],
  [z.number().min(1), 0, "it must be at least 1"],
  [z.number().positive(), 0, "it must be more than 0"],
  [z.string().max(1000), "x".repeat(1001), "it must have at most 1,000 characters"],
  [z.array(z.string()).max(2), ["a", "b", "c"], "it must have at most 2 items"],
  [z.enum(["low", "high"]), "loud", 'it must be one of "low", "high"'],
  [z.strictObject({}), { colour: 1 }, 'unknown field "colour"'],
  [z.url(), "localhost", "it must be a valid URL"],
  [shapes, { kind: "c" }, 'kind: it must be one of "a", "b"'],
  [z.union([z.string(), z.array(z.string())]), 1, "it has none of the allowed forms"],
  [z.string().regex(/^\w+$/, "use letters and digits"), "?", "use letters and digits"],
];

describe("a value that does not match its schema", () => {
  for (const [schema, value, expected] of CASES)
    it(`is reported as: ${expected}`, () => {
      assert.equal(describeIssues(schema.safeParse(value, PLAIN_WORDING).error), expected);
    });

  it("is reported in one line also where the parser's error was thrown", () => {
    const { error } = z.object({ output: z.string() }).safeParse({ output: 1 }, PLAIN_WORDING);
    assert.equal(messageOf(error), "Invalid data. output: it must be text");
  });
});
