import assert from "node:assert/strict";
import { AFTER_TEXT, bearerOf, contentOf, halvesOf, searchToolsIn, TOKENS, wordsOf, type Wire } from "./wire";

const searchesIn = (body) => searchToolsIn(body, "openrouter:web_search", ["parameters"]);

export const chat: Wire = {
  path: "/v1/chat/completions",
  keyOf: bearerOf,
  error: (message) => ({ error: { message } }),

  read(body) {
    const [system, ...rest] = body.messages;
    assert.equal(system.role, "system");
    const messages = rest.map(({ role, content, tool_calls = [], tool_call_id }) => {
      assert.ok(content || tool_calls.length, "a message needs content or calls");
      if (role === "tool") assert.deepEqual(contentOf(content).images, [], "a result can hold only text");
      for (const call of tool_calls) JSON.parse(call.function.arguments);
      return { role, ...contentOf(content), callIds: tool_calls.map(({ id }) => id), callId: tool_call_id };
    });
    return {
      system: contentOf(system.content).text,
      tools: (body.tools ?? []).filter((tool) => !searchesIn(body).includes(tool)).map((tool) => tool.function.name),
      messages,
    };
  },

  *frames({ id, model, body, reasoning, text, calls, sources }) {
    const frame = (fields) => `data: ${JSON.stringify({ id, model, object: "chat.completion.chunk", ...fields })}\n\n`;
    const delta = (fields, finish_reason = null) => frame({ choices: [{ index: 0, delta: fields, finish_reason }] });

    yield delta({ role: "assistant" });
    for (const reasoning_content of wordsOf(reasoning)) yield delta({ reasoning_content });
    for (const content of wordsOf(text)) yield delta({ content });
    if (sources) {
      assert.ok(searchesIn(body).length, "the request has no search tool");
      yield delta({ annotations: [sources].flat().map((url_citation) => ({ type: "url_citation", url_citation })) });
    }
    yield AFTER_TEXT;
    for (const [index, call] of calls.entries()) {
      yield delta({ tool_calls: [{ index, id: call.id, type: "function", function: { name: call.name } }] });
      for (const half of halvesOf(call.json)) yield delta({ tool_calls: [{ index, function: { arguments: half } }] });
    }
    yield delta({}, calls.length ? "tool_calls" : "stop");
    const usage = {
      prompt_tokens: TOKENS.input,
      prompt_tokens_details: { cached_tokens: TOKENS.cached },
      completion_tokens: TOKENS.output,
      server_tool_use: sources && { web_search_requests: 1 },
    };
    yield frame({ choices: [], usage });
    yield "data: [DONE]\n\n";
  },
};
