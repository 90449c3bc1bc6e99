import fc from "fast-check";
import assert from "node:assert/strict";
import { rulesOf } from "../../app-server/platform/models/profiles";
import { simpleSchema, validSchema } from "../../app-server/platform/models/schemas";
import { checkProviderRules } from "../support/model/providers";

const simple = (schema) => simpleSchema(validSchema(schema));
const objectOf = (properties, more = {}) => ({ type: "object", properties, ...more });

describe("a tool's schema", () => {
  it("is left alone if it is valid, even where a property has a keyword's name", () => {
    const schema = objectOf(
      { type: { type: "string", pattern: "^a" }, required: { type: "boolean" } },
      { required: ["type"] },
    );
    assert.deepEqual(validSchema(schema), schema);
  });

  it("gets one plain object at its top", () => {
    const $defs = { input: objectOf({ a: { type: "string" } }, { required: ["a"] }) };
    assert.deepEqual(validSchema({ $ref: "#/$defs/input", $defs }), { ...$defs.input, $defs });
    const variants = { oneOf: [objectOf({ a: { type: "string" } }), objectOf({ b: { type: "number" } })] };
    assert.deepEqual(validSchema(variants), objectOf({ a: { type: "string" }, b: { type: "number" } }));
  });

  it("keeps its meaning when it is made simple", () => {
    const properties = {
      owner: { anyOf: [{ $ref: "#/$defs/user" }, { type: "null" }], description: "Who." },
      level: { type: ["integer", "null"], enum: [1, 2], default: 1 },
      mode: { oneOf: [{ const: "a" }, { const: "b" }] },
    };
    const user = objectOf({ id: { type: "string" } }, { required: ["id"] });
    assert.deepEqual(simple(objectOf(properties, { $defs: { user }, required: ["owner", "gone"] })), {
      type: "object",
      properties: {
        owner: { ...user, description: "Who." },
        level: { type: "integer", description: "(default: 1, one of: [1,2])" },
        mode: { type: "string", enum: ["a", "b"] },
      },
      required: ["owner"],
    });
  });

  it("stays small if it refers to itself", () => {
    const children = Object.fromEntries([..."abcdefgh"].map((name) => [name, { $ref: "#" }]));
    assert.ok(JSON.stringify(simple(objectOf(children))).length < 100_000);
  });

  it("is accepted by the strictest provider, whatever it was", () => {
    const { schema } = fc.letrec((tie) => ({
      schema: fc.oneof(
        { maxDepth: 3 },
        fc.constantFrom({}, true, { $ref: "#" }, { $ref: "#/$defs/none" }, { const: 1 }),
        fc.record(
          {
            type: fc.constantFrom("object", "array", "string", "int", ["array", "null"], null),
            enum: fc.constantFrom([""], [1, "a"], [null], "a"),
            required: fc.constantFrom(true, null, ["a", "z"]),
            maxLength: fc.constant(5000),
            properties: fc.dictionary(fc.constantFrom("a", "items"), tie("schema"), { maxKeys: 2 }),
            items: fc.oneof(tie("schema"), fc.array(tie("schema"), { maxLength: 2 })),
            anyOf: fc.array(tie("schema"), { maxLength: 2 }),
          },
          { requiredKeys: [] },
        ),
      ),
    }));
    const accepts = (provider, parameters) =>
      checkProviderRules(provider, "chat", { body: { model: "x", tools: [{ parameters }] } });
    const property = fc.property(schema, (inner) => {
      for (const given of [objectOf({ inner }), { ...inner }]) {
        accepts("openai", validSchema(given));
        accepts("gemini", simple(given));
      }
    });
    fc.assert(property, { seed: 2026, numRuns: 500 });
  });
});

describe("a model's family", () => {
  const cases = {
    "claude-3-5-sonnet-20241022": [8192, false, false, false],
    "claude-opus-4-20250514": [32_000, false, false, false],
    "claude-opus-4-1": [32_000, false, false, false],
    "claude-sonnet-4-20250514": [64_000, false, false, false],
    "claude-opus-4-5-20251101": [64_000, false, false, false],
    "us.anthropic.claude-opus-4-6-v1:0": [128_000, true, false, false],
    "claude-sonnet-5@20260630": [128_000, true, false, false],
    "claude-haiku-5-5": [128_000, true, true, false],
    "anthropic/claude-sonnet-5.6": [128_000, true, true, true],
    "claude-fable-5": [128_000, true, false, true],
    "Claude-Opus-6": [128_000, true, true, true],
  };
  for (const [model, expected] of Object.entries(cases)) {
    it(`is known from the name ${model}`, () => {
      const {
        outputLimit,
        adaptiveThinking = false,
        bindsReasoning = false,
        progressNotes = false,
      } = rulesOf(undefined, model);
      assert.deepEqual([outputLimit, adaptiveThinking, bindsReasoning, progressNotes], expected);
    });
  }
});
