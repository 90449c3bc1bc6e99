// Encodes one reply for each model API, as a whole body and as server-sent events.

/**
 * @typedef {object} Answer
 * @property {string} id Unique per reply.
 * @property {string} model
 * @property {string[]} deltas
 * @property {{id: string, name: string, args: object | string}[]} calls
 * @property {{input: number, output: number, cached: number}} usage `input` includes `cached`.
 */
/** @typedef {{body: object, events: string[]}} Encoded */

const now = () => Math.floor(Date.now() / 1000);
/** @param {{type: string} & Record<string, unknown>} event */
const named = (event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`;
/** @param {object | string} args */
const argumentText = (args) => (typeof args === "string" ? args : JSON.stringify(args));
/** Splits arguments in two, so that clients have to reassemble them. @param {string} text */
function halves(text) {
  const characters = [...text];
  const middle = characters.length >> 1;
  return [characters.slice(0, middle).join(""), characters.slice(middle).join("")];
}

/** @param {Answer} answer @returns {Encoded} */
function chat({ id, model, deltas, calls, usage: { input, output, cached } }) {
  const head = { id: `chatcmpl-${id}`, created: now(), model };
  const finish = calls.length ? "tool_calls" : "stop";
  const usage = {
    prompt_tokens: input,
    completion_tokens: output,
    total_tokens: input + output,
    prompt_tokens_details: { cached_tokens: cached },
  };
  const toolCalls = calls.map((call) => ({
    id: `call_${call.id}`,
    type: "function",
    function: { name: call.name, arguments: argumentText(call.args) },
  }));
  const frame = (rest) => `data: ${JSON.stringify({ ...head, object: "chat.completion.chunk", ...rest })}\n\n`;
  const chunk = (delta, reason = null) => frame({ choices: [{ index: 0, delta, finish_reason: reason }] });
  const message = {
    role: "assistant",
    content: deltas.join("") || null,
    ...(calls.length && { tool_calls: toolCalls }),
  };
  return {
    body: { ...head, object: "chat.completion", choices: [{ index: 0, message, finish_reason: finish }], usage },
    events: [
      chunk({ role: "assistant", content: "" }),
      ...deltas.map((content) => chunk({ content })),
      ...toolCalls.flatMap((call, index) => [
        chunk({ tool_calls: [{ index, ...call, function: { name: call.function.name, arguments: "" } }] }),
        ...halves(call.function.arguments).map((part) =>
          chunk({ tool_calls: [{ index, function: { arguments: part } }] }),
        ),
      ]),
      chunk({}, finish),
      frame({ choices: [], usage }),
      "data: [DONE]\n\n",
    ],
  };
}

/** @param {Answer} answer @returns {Encoded} */
function responses({ id, model, deltas, calls, usage: { input, output, cached } }) {
  const head = {
    id: `resp_${id}`,
    object: "response",
    created_at: now(),
    model,
    error: null,
    incomplete_details: null,
  };
  const started = { ...head, status: "in_progress", output: [], usage: null };
  const items = [];
  const events = [];
  const emit = (type, rest) =>
    events.push(named({ type: `response.${type}`, sequence_number: events.length, ...rest }));

  emit("created", { response: started });
  emit("in_progress", { response: started });
  if (deltas.length) {
    const part = { type: "output_text", text: deltas.join(""), annotations: [] };
    const item = { id: `msg_${id}`, type: "message", role: "assistant", status: "completed", content: [part] };
    const at = { item_id: item.id, output_index: items.push(item) - 1, content_index: 0 };
    emit("output_item.added", { output_index: 0, item: { ...item, status: "in_progress", content: [] } });
    emit("content_part.added", { ...at, part: { ...part, text: "" } });
    for (const delta of deltas) emit("output_text.delta", { ...at, delta, logprobs: [] });
    emit("output_text.done", { ...at, text: part.text, logprobs: [] });
    emit("content_part.done", { ...at, part });
    emit("output_item.done", { output_index: 0, item });
  }
  for (const call of calls) {
    const [type, prefix, field, stream] =
      typeof call.args === "string"
        ? ["custom_tool_call", "ctc", "input", "custom_tool_call_input"]
        : ["function_call", "fc", "arguments", "function_call_arguments"];
    const text = argumentText(call.args);
    const item = {
      id: `${prefix}_${call.id}`,
      type,
      status: "completed",
      call_id: `call_${call.id}`,
      name: call.name,
      [field]: text,
    };
    const at = { item_id: item.id, output_index: items.push(item) - 1 };
    emit("output_item.added", { output_index: at.output_index, item: { ...item, status: "in_progress", [field]: "" } });
    for (const delta of halves(text)) emit(`${stream}.delta`, { ...at, delta });
    emit(`${stream}.done`, { ...at, name: call.name, [field]: text });
    emit("output_item.done", { output_index: at.output_index, item });
  }
  const usage = {
    input_tokens: input,
    input_tokens_details: { cached_tokens: cached },
    output_tokens: output,
    output_tokens_details: { reasoning_tokens: 0 },
    total_tokens: input + output,
  };
  const body = { ...head, status: "completed", output: items, usage };
  emit("completed", { response: body });
  return { body, events };
}

/** @param {Answer} answer @returns {Encoded} */
function anthropic({ id, model, deltas, calls, usage: { input, output, cached } }) {
  const head = { id: `msg_${id}`, type: "message", role: "assistant", model, stop_sequence: null };
  const usage = { input_tokens: input - cached, cache_read_input_tokens: cached, cache_creation_input_tokens: 0 };
  const stop = calls.length ? "tool_use" : "end_turn";
  const content = [];
  const events = [];
  const emit = (type, rest) => events.push(named({ type, ...rest }));
  const emitBlock = (block, empty, parts) => {
    const index = content.push(block) - 1;
    emit("content_block_start", { index, content_block: { ...block, ...empty } });
    for (const delta of parts) emit("content_block_delta", { index, delta });
    emit("content_block_stop", { index });
  };

  emit("message_start", {
    message: { ...head, content: [], stop_reason: null, usage: { ...usage, output_tokens: 1 } },
  });
  emit("ping", {});
  if (deltas.length) {
    emitBlock(
      { type: "text", text: deltas.join("") },
      { text: "" },
      deltas.map((text) => ({ type: "text_delta", text })),
    );
  }
  for (const call of calls) {
    const parts = halves(argumentText(call.args)).map((part) => ({ type: "input_json_delta", partial_json: part }));
    emitBlock({ type: "tool_use", id: `toolu_${call.id}`, name: call.name, input: call.args }, { input: {} }, parts);
  }
  emit("message_delta", { delta: { stop_reason: stop, stop_sequence: null }, usage: { output_tokens: output } });
  emit("message_stop", {});
  return { body: { ...head, content, stop_reason: stop, usage: { ...usage, output_tokens: output } }, events };
}

export const encoders = { chat, responses, anthropic };

const ERROR_TYPES = {
  400: "invalid_request_error",
  401: "authentication_error",
  404: "not_found_error",
  429: "rate_limit_error",
  529: "overloaded_error",
};

/** @param {import('./transcript.mjs').Api | undefined} api @param {number} status @param {string} message */
export function encodeError(api, status, message) {
  const error = { type: ERROR_TYPES[status] ?? "api_error", message };
  return api === "anthropic" ? { type: "error", error } : { error: { ...error, param: null, code: null } };
}
