// What each provider and each family of models rejects, beyond its API's format. The rules are written from the
// providers' docs and their users' reports, and apart from the product's profiles, so that each checks the other.

import assert from "node:assert/strict";
import type { SeenRequest } from "./script";

type Format = "anthropic" | "responses" | "chat";

const repliesIn = ({ messages }) => messages.filter(({ role }) => role === "assistant");
const effortOf = (body) => body.reasoning_effort ?? body.reasoning?.effort ?? body.output_config?.effort;
const schemasOf = ({ tools = [] }) =>
  tools
    .filter(({ type = "function" }) => type === "function")
    .map((tool) => tool.input_schema ?? (tool.function ?? tool).parameters);

/** A schema and all the schemas within it. */
function withInner(schema) {
  const { properties = {}, $defs = {}, items = [], anyOf = [], oneOf = [], allOf = [] } = schema;
  const inner = [Object.values(properties), Object.values($defs), items, anyOf, oneOf, allOf].flat();
  return [schema, ...inner.flatMap(withInner)];
}

const atMostTools = (limit: number) => (body) => assert.ok((body.tools?.length ?? 0) <= limit, "too many tools");

function simpleSchemas(body) {
  for (const schema of schemasOf(body).flatMap(withInner)) {
    const { type, description: _, enum: values = [], items: _items, properties, required = [], ...unknown } = schema;
    assert.deepEqual(unknown, {}, "a schema has an unknown keyword");
    assert.equal(typeof type, "string", "a schema needs one type");
    assert.ok(!properties || type === "object", "properties are only allowed for an object");
    for (const value of values) assert.ok(value && typeof value === "string", "an enum holds only strings");
    for (const name of required) assert.ok(name in properties, "a required property is not defined");
  }
}

function mistralOrder({ messages }) {
  messages.forEach(({ role, tool_calls = [] }, index) => {
    assert.ok(role !== "user" || messages[index - 1].role !== "tool", "a user's message follows a result");
    for (const { id } of tool_calls) assert.match(id, /^[a-zA-Z0-9]{9}$/);
  });
}

const noReasoningContent = (body) =>
  assert.ok(!repliesIn(body).some((reply) => "reasoning_content" in reply), "a reply has an unknown field");
const hasReasoningContent = (body) =>
  assert.ok(
    repliesIn(body).every((reply) => reply.reasoning_content),
    "a reply lacks its reasoning",
  );
const noMaxTokens = (body) => assert.equal(body.max_tokens, undefined, "the limit has its old name");

const OF_PROVIDER: Record<string, ((body) => void)[]> = {
  openai: [atMostTools(128), noMaxTokens],
  azure: [atMostTools(128), noMaxTokens],
  gemini: [simpleSchemas, atMostTools(512)],
  deepseek: [hasReasoningContent, atMostTools(128)],
  mistral: [mistralOrder, noReasoningContent, (body) => assert.ok(!body.stream_options && !body.max_completion_tokens)],
  xai: [atMostTools(200)],
  groq: [noReasoningContent, atMostTools(128)],
  ollama: [simpleSchemas],
  lmstudio: [simpleSchemas],
  llamacpp: [simpleSchemas],
};

export function checkProviderRules(provider: string | undefined, format: Format, { body, headers }: SeenRequest) {
  for (const schema of schemasOf(body)) {
    assert.ok(schema.type === "object" && !schema.anyOf && !schema.oneOf && !schema.allOf, "the top is not an object");
    for (const { type, items, maxLength = 0, required = [] } of withInner(schema)) {
      assert.ok(![type].flat().includes("array") || (items && !Array.isArray(items)), "an array has no items");
      assert.ok(maxLength < 2000 && Array.isArray(required), "a schema is invalid");
    }
  }
  for (const check of OF_PROVIDER[provider] ?? []) check(body);

  const { model } = body;
  const effort = effortOf(body);
  if (/^gpt-4/.test(model)) assert.ok(!effort && !body.reasoning, "the model does not reason");
  if (/gemini|gpt-oss/.test(model)) assert.ok(!["xhigh", "max"].includes(effort), "the effort is unknown");
  if (format === "anthropic") {
    if (body.thinking?.display === "updates") assert.match(headers["anthropic-beta"], /thinking-display-updates/);
    if (/claude-[a-z]+-4-5/.test(model)) assert.ok(body.max_tokens <= 64_000 && body.thinking?.type !== "adaptive");
    if (/claude-[a-z]+-5/.test(model)) assert.notEqual(body.thinking?.type, "enabled");
  }
  if (format !== "chat") return;
  if (/stral/.test(model)) mistralOrder(body);
  if (/^deepseek-v4/.test(model)) hasReasoningContent(body);
  if (/^gpt-5\.6/.test(model) && body.tools) assert.equal(effort, "none", "tools need the effort none");
  if (/^gemini-3/.test(model)) {
    for (const { tool_calls } of repliesIn(body))
      assert.ok(!tool_calls || tool_calls[0].extra_content?.google.thought_signature, "a call has no signature");
  }
}
