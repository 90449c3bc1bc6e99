import assert from "node:assert/strict";
import { AFTER_TEXT, bearerOf, contentOf, namedFrame, sealOf, searchToolsIn, TOKENS, wordsOf, type Wire } from "./wire";

const ID_PREFIXES = { reasoning: /^rs_/, message: /^msg_/, function_call: /^fc_/, custom_tool_call: /^ctc_/ };

const searchesIn = (body) => searchToolsIn(body, "web_search", ["filters", "search_context_size"]);

export const responses: Wire = {
  path: "/v1/responses",
  keyOf: bearerOf,
  error: (message) => ({ error: { message } }),

  read(body) {
    const tools = (body.tools ?? []).filter((tool) => !searchesIn(body).includes(tool));
    for (const tool of tools) {
      if (tool.type === "function") assert.equal(typeof tool.strict, "boolean");
      else assert.deepEqual(Object.keys(tool), ["type", "name", "description"]);
      assert.ok(tool.type === "function" || /gpt-[5-9]/.test(body.model), "Invalid value: 'custom'");
    }
    const callTypes = new Map();
    const messages = [];
    const assistant = () => {
      if (messages.at(-1)?.role !== "assistant") messages.push({ role: "assistant", text: "", callIds: [] });
      return messages.at(-1);
    };
    for (const item of body.input) {
      if (item.id) assert.match(item.id, ID_PREFIXES[item.type], "an item of another provider, or of another type");
      if (item.type === "reasoning") assert.equal(item.encrypted_content, sealOf(item.summary[0].text));
      else if (item.type?.endsWith("_call")) {
        assert.equal(typeof (item.type === "function_call" ? item.arguments : item.input), "string");
        callTypes.set(item.call_id, item.type);
        assistant().callIds.push(item.call_id);
      } else if (item.type?.endsWith("_call_output")) {
        assert.equal(item.type, `${callTypes.get(item.call_id)}_output`, "a result is not of its call's type");
        messages.push({ role: "tool", ...contentOf(item.output), callId: item.call_id });
      } else if (item.role === "assistant") assistant().text += item.content[0].text ?? item.content;
      else messages.push({ role: item.role, ...contentOf(item.content) });
    }
    return { system: body.instructions, tools: tools.map(({ name }) => name), messages };
  },

  *frames({ id, model, reasoning, text, calls, body, sources }) {
    let output_index = 0;
    const done = (item) => namedFrame("response.output_item.done", { output_index: output_index++, item });

    yield namedFrame("response.created", { response: { id, model, status: "in_progress" } });
    for (const delta of wordsOf(reasoning)) {
      yield namedFrame("response.reasoning_summary_text.delta", { output_index, summary_index: 0, delta });
    }
    if (reasoning) {
      const summary = [{ type: "summary_text", text: reasoning }];
      yield done({ type: "reasoning", id: `rs_${id}`, summary, encrypted_content: sealOf(reasoning) });
    }
    const results = Array.isArray(sources) ? sources : [];
    if (sources) {
      assert.ok(searchesIn(body).length, "the request has no search tool");
      const listed = body.include?.includes("web_search_call.action.sources") ? results : undefined;
      const action = { type: "search", query: "a query", sources: listed?.map(({ url }) => ({ type: "url", url })) };
      const status = Array.isArray(sources) ? "completed" : "failed";
      yield done({ type: "web_search_call", id: `ws_${id}`, status, action });
    }
    const annotations = results.map((source) => ({ type: "url_citation", start_index: 0, end_index: 1, ...source }));
    for (const delta of wordsOf(text)) yield namedFrame("response.output_text.delta", { output_index, delta });
    yield AFTER_TEXT;
    if (text)
      yield done({
        type: "message",
        id: `msg_${id}`,
        role: "assistant",
        content: [{ type: "output_text", text, annotations }],
      });
    for (const call of calls) {
      if (body.tools?.some(({ type, name }) => type === "custom" && name === call.name)) {
        const { input } = JSON.parse(call.json);
        const item = { type: "custom_tool_call", id: `ctc_${call.id}`, call_id: call.id, name: call.name };
        yield namedFrame("response.output_item.added", { output_index, item: { ...item, input: "" } });
        for (const delta of wordsOf(input))
          yield namedFrame("response.custom_tool_call_input.delta", { output_index, item_id: item.id, delta });
        yield namedFrame("response.custom_tool_call_input.done", { output_index, item_id: item.id, input });
        yield done({ ...item, input });
        continue;
      }
      yield done({
        type: "function_call",
        id: `fc_${call.id}`,
        call_id: call.id,
        name: call.name,
        arguments: call.json,
      });
    }
    const usage = {
      input_tokens: TOKENS.input,
      input_tokens_details: { cached_tokens: TOKENS.cached },
      output_tokens: TOKENS.output,
    };
    yield namedFrame("response.completed", { response: { id, model, status: "completed", usage } });
  },
};
