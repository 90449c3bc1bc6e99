// Reads the body of a model request in any of the three APIs into one shape.

/** @typedef {'chat' | 'responses' | 'anthropic'} Api */
/**
 * @typedef {object} Transcript
 * @property {unknown[]} messages The conversation as sent.
 * @property {string} system System and developer text, wherever the API carries it.
 * @property {any[]} schemas Tool definitions as sent.
 * @property {string[]} tools Tool names.
 * @property {string[]} userTexts
 * @property {string[]} callIds Ids of the tool calls, in order.
 * @property {{id: string, text: string}[]} results Tool results, in order.
 */

/** @param {any} content A string or a list of blocks. @returns {string} */
function textOf(content) {
  if (typeof content === "string") return content;
  if (!Array.isArray(content)) return "";
  return content.flatMap((block) => (typeof block?.text === "string" ? [block.text] : [])).join("\n");
}

/** @param {any} schema @returns {string[]} */
function namesOf(schema) {
  if (Array.isArray(schema.tools)) return schema.tools.flatMap(namesOf);
  return [schema.function?.name ?? schema.name ?? schema.type];
}

/** @param {Api} api @param {any} body @returns {Transcript} */
export function readTranscript(api, body) {
  const sent = (api === "responses" ? body.input : body.messages) ?? [];
  const messages = typeof sent === "string" ? [{ role: "user", content: sent }] : sent;
  const system = [textOf(body.system ?? body.instructions)];
  const schemas = [...(body.tools ?? [])];
  const userTexts = [];
  const callIds = [];
  const results = [];

  for (const message of messages) {
    const text = textOf(message.content);
    if (message.role === "system" || message.role === "developer") system.push(text);
    if (message.role === "user" && text) userTexts.push(text);
    if (message.role === "tool") results.push({ id: message.tool_call_id, text });
    if (Array.isArray(message.tools)) schemas.push(...message.tools);
    if (message.type?.endsWith("_call")) callIds.push(message.call_id);
    if (message.type?.endsWith("_call_output")) results.push({ id: message.call_id, text: textOf(message.output) });
    for (const call of message.tool_calls ?? []) callIds.push(call.id);
    for (const block of Array.isArray(message.content) ? message.content : []) {
      if (block.type === "tool_use") callIds.push(block.id);
      if (block.type === "tool_result") results.push({ id: block.tool_use_id, text: textOf(block.content) });
    }
  }
  return { messages, system: system.join(""), schemas, tools: schemas.flatMap(namesOf), userTexts, callIds, results };
}

/** Whether every tool call has one result and every result has a call. @param {Transcript} transcript */
export function callsArePaired({ callIds, results }) {
  return (
    [...callIds].sort().join() ===
    results
      .map(({ id }) => id)
      .sort()
      .join()
  );
}

/** Drops cache markers, and spells a lone text block as the string it stands for. @param {unknown} value */
function canonical(value) {
  return JSON.stringify(value, (key, inner) => {
    if (key === "cache_control") return undefined;
    const loneText = key === "content" && Array.isArray(inner) && inner.length === 1 && inner[0].type === "text";
    return loneText ? inner[0].text : inner;
  });
}

/** Whether `next` only appends to `previous`, as a prompt cache needs. @param {Transcript} previous @param {Transcript} next */
export function keepsPrefix(previous, next) {
  const prefix = (/** @type {Transcript} */ { schemas, messages }) =>
    canonical([schemas, messages.slice(0, previous.messages.length)]);
  return next.system.startsWith(previous.system) && prefix(previous) === prefix(next);
}
