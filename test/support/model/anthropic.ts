import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import {
  AFTER_TEXT,
  bearerOf,
  contentOf,
  halvesOf,
  namedFrame,
  sealOf,
  searchToolsIn,
  TOKENS,
  wordsOf,
  type Wire,
} from "./wire";

/** These models sign what came before a thinking block too: the instructions, the tools and the earlier messages. */
function signatureOf(thinking: string, { model, system, tools, messages }, position = messages.length) {
  if (!/claude-[a-z]+-5-[5-9]/.test(model)) return sealOf(thinking);
  const withoutMarkers = (key, value) => (key === "cache_control" ? undefined : value);
  const prefix = JSON.stringify([system, tools, messages.slice(0, position)], withoutMarkers);
  return `${sealOf(thinking)}.${createHash("sha256").update(prefix).digest("hex")}`;
}

const searchesIn = (body) => searchToolsIn(body, "web_search_20250305", ["name", "max_uses"]);

export const anthropic: Wire = {
  path: "/v1/messages",
  keyOf: (headers) => headers["x-api-key"] ?? bearerOf(headers),
  error: (message) => ({ type: "error", error: { type: "api_error", message } }),

  read(body) {
    assert.ok(body.max_tokens > (body.thinking?.budget_tokens ?? 0), "max_tokens must exceed the thinking budget");
    const blocks = [...(body.system ?? []), ...body.messages.flatMap(({ content }) => content)];
    assert.ok(blocks.filter((block) => block.cache_control).length <= 4, "at most four cache markers");
    for (const block of blocks) {
      if (block.type === "text") assert.match(block.text, /\S/, "text blocks must not be empty");
    }
    body.messages.forEach(({ content }, position) => {
      for (const { thinking, signature } of content.filter(({ type }) => type === "thinking"))
        assert.equal(signature, signatureOf(thinking, body, position), "a thinking block has an invalid signature");
    });
    body.messages.forEach(({ role }, index) => assert.equal(role, index % 2 ? "assistant" : "user"));
    for (const { name } of searchesIn(body)) assert.equal(name, "web_search");
    const tools = (body.tools ?? []).filter((tool) => !searchesIn(body).includes(tool));
    for (const { input_schema: schema } of tools) {
      assert.ok(schema.type === "object" && !schema.oneOf && !schema.anyOf && !schema.allOf, "invalid input_schema");
    }
    if (body.thinking?.type === "enabled") {
      const start = body.messages.findLastIndex(
        ({ role, content }) => role === "user" && content[0].type !== "tool_result",
      );
      assert.match(
        body.messages[start + 1]?.content[0].type ?? "thinking",
        /thinking/,
        "a tool loop must begin with thinking",
      );
    }

    const messages = body.messages.flatMap(({ role, content }) => {
      if (role === "assistant") {
        const callIds = content.filter(({ type }) => type === "tool_use").map(({ id }) => id);
        return { role, text: content.map(({ text = "" }) => text).join(""), callIds };
      }
      return content.map((block) => {
        if (block.type !== "tool_result") return { role, ...contentOf([block]) };
        assert.ok(block.content.length || !block.is_error, "an error result must not be empty");
        return { role: "tool", ...contentOf(block.content), callId: block.tool_use_id };
      });
    });
    return { system: body.system?.[0].text ?? "", tools: tools.map(({ name }) => name), messages };
  },

  *frames({ id, model, body, reasoning, text, calls, sources }) {
    let index = -1;
    const start = (content_block) => namedFrame("content_block_start", { index: ++index, content_block });
    const delta = (fields) => namedFrame("content_block_delta", { index, delta: fields });
    const stop = () => namedFrame("content_block_stop", { index });
    const usage = { input_tokens: TOKENS.input - TOKENS.cached, cache_read_input_tokens: TOKENS.cached };

    yield namedFrame("message_start", {
      message: { id, model, type: "message", role: "assistant", content: [], usage: { ...usage, output_tokens: 1 } },
    });
    if (reasoning) {
      yield start({ type: "thinking", thinking: "", signature: "" });
      for (const thinking of wordsOf(reasoning)) yield delta({ type: "thinking_delta", thinking });
      yield delta({ type: "signature_delta", signature: signatureOf(reasoning, body) });
      yield stop();
    }
    const results = Array.isArray(sources) ? sources : [];
    if (sources) {
      assert.ok(searchesIn(body).length, "the request has no search tool");
      yield start({ type: "server_tool_use", id: "srvtoolu_1", name: "web_search", input: {} });
      yield delta({ type: "input_json_delta", partial_json: '{"query":"a query"}' });
      yield stop();
      const content = Array.isArray(sources)
        ? sources.map((source) => ({ type: "web_search_result", ...source, encrypted_content: "x", page_age: null }))
        : { type: "web_search_tool_result_error", error_code: sources };
      yield start({ type: "web_search_tool_result", tool_use_id: "srvtoolu_1", content });
      yield stop();
    }
    if (text) yield start({ type: "text", text: "" });
    for (const source of results)
      yield delta({ type: "citations_delta", citation: { type: "web_search_result_location", ...source } });
    for (const word of wordsOf(text)) yield delta({ type: "text_delta", text: word });
    yield AFTER_TEXT;
    if (text) yield stop();
    for (const call of calls) {
      yield start({ type: "tool_use", id: call.id, name: call.name, input: {} });
      for (const partial_json of halvesOf(call.json)) yield delta({ type: "input_json_delta", partial_json });
      yield stop();
    }
    const stop_reason = calls.length ? "tool_use" : "end_turn";
    const server_tool_use = sources && { web_search_requests: Number(Array.isArray(sources)) };
    yield namedFrame("message_delta", {
      delta: { stop_reason },
      usage: { output_tokens: TOKENS.output, server_tool_use },
    });
    yield namedFrame("message_stop");
  },
};
