// A model on loopback that follows a script, speaks all three APIs, and refuses what a real provider would.

import assert from "node:assert/strict";
import { EventEmitter, once } from "node:events";
import { createServer } from "node:http";
import { createServer as createSecureServer } from "node:https";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { anthropic } from "./anthropic";
import { chat } from "./chat";
import { checkProviderRules } from "./providers";
import { responses } from "./responses";
import type { Reply, SeenRequest, Step } from "./script";
import { AFTER_TEXT, type Wire } from "./wire";

export const API_KEY = "sk-scripted-0123456789";

const WIRES = [anthropic, responses, chat];
const SERVED_MODELS = /claude-|gpt-|^local|^scripted|gemini-|deepseek-|stral|grok-|kimi-|qwen/;

/** Most stories change code and run no check. Unless a test is about that, the model just repeats its answer. */
const REMINDER = /and ran no check after that\./;

export type ScriptedModel = Awaited<ReturnType<typeof startModel>>;

/** `script` is a list of steps, taken one for each request, or one function that answers them all. */
export async function startModel(
  script: Step[] | Step,
  { needsKey = true, maxBytes = Infinity, tls = undefined, provider = undefined, seesReminders = false } = {},
) {
  let steps = Array.isArray(script) ? [...script] : [];
  const requests: SeenRequest[] = [];
  /** Of every request, those refused as too long included. */
  const sizes: number[] = [];
  const faults: string[] = [];
  const arrivals = new EventEmitter();

  async function replyTo(wire: Wire, { headers, url }, body): Promise<Reply> {
    const key = headers["api-key"] ?? wire.keyOf(headers);
    if (needsKey && key !== API_KEY) return { refusal: { status: 401, message: `Incorrect API key: ${key}` } };
    if (!SERVED_MODELS.test(body.model)) return { refusal: { status: 404, message: `model: ${body.model}` } };
    const size = Buffer.byteLength(JSON.stringify(body));
    sizes.push(size);
    if (size > maxBytes)
      return { refusal: { status: 400, message: `prompt is too long: ${size} > ${maxBytes} maximum` } };
    try {
      JSON.stringify(
        body,
        (_, value) => (assert.ok(typeof value !== "string" || value.isWellFormed(), "a lone surrogate"), value),
      );
      assert.equal(body.stream, true);
      const request = { body, headers, url, ...wire.read(body) };
      checkConversation(request);
      checkProviderRules(provider, wire === chat ? "chat" : wire === responses ? "responses" : "anthropic", request);
      if (!seesReminders && REMINDER.test(request.messages.at(-1).text))
        return { text: request.messages.findLast(({ role }) => role === "assistant").text };
      arrivals.emit("request", requests.push(request));
      const step = Array.isArray(script) ? steps.shift() : script;
      assert.ok(step, `request ${requests.length} is past the end of the script`);
      return typeof step === "function" ? await step(request) : step;
    } catch (error) {
      faults.push(error.message);
      return { refusal: { status: 400, message: error.message } };
    }
  }

  async function serve(request, response) {
    const wire = WIRES.find(({ path }) => request.url.split("?")[0].endsWith(path));
    if (!wire) return response.writeHead(404).end();
    const body: { model?: string } = await json(request);
    const reply = await replyTo(wire, request, body);
    if (reply.refusal) {
      response.writeHead(reply.refusal.status, { "content-type": "application/json", ...reply.refusal.headers });
      return response.end(reply.refusal.body ?? JSON.stringify(wire.error(reply.refusal.message)));
    }
    const id = `r${requests.length}`;
    const calls = (reply.calls ?? []).map(({ name, input }, index) => {
      return { id: `call_${id}_${index}`, name, json: typeof input === "string" ? input : JSON.stringify(input) };
    });
    response.writeHead(200, { "content-type": "text/event-stream" });
    for await (const chunk of reply.chunks ?? []) response.write(`data: ${JSON.stringify(chunk)}\n\n`);
    for (const frame of reply.chunks ? [] : wire.frames({ ...reply, id, model: body.model, calls, body })) {
      if (frame !== AFTER_TEXT) response.write(frame);
      else if (reply.breaksOff) break;
      await (frame === AFTER_TEXT ? reply.until : reply.pace?.());
    }
    return response.end();
  }
  // A client that is killed mid-request is no fault of the request.
  const handler = (request, response) =>
    serve(request, response).catch((error) => request.destroyed || faults.push(error.message));
  const server = tls ? createSecureServer(tls, handler) : createServer(handler);
  await once(server.listen(0, "127.0.0.1"), "listening");

  function verify() {
    assert.deepEqual(faults, [], "the model was sent a request that a provider would refuse");
    assert.equal(steps.length, 0, "the script has steps left over");
  }

  const lastOf = (role: string) => requests.at(-1).messages.findLast((message) => message.role === role)?.text;
  return {
    sizes,
    url: `http${tls ? "s" : ""}://127.0.0.1:${(server.address() as AddressInfo).port}`,
    requests,
    lastToolResult: () => lastOf("tool"),
    lastUserText: () => lastOf("user"),
    /** All that the last request said, for checks on what the model was or was not told. */
    lastText: () =>
      requests
        .at(-1)
        .messages.map(({ text }) => text)
        .join("\n"),
    async requested(count: number) {
      while (requests.length < count) await once(arrivals, "request");
    },
    close() {
      server.close();
      server.closeAllConnections();
    },
    verify,
    /** Goes on with another script, once the present one has been played to its end. */
    follow(next: Step[] | Step) {
      verify();
      script = next;
      steps = Array.isArray(next) ? [...next] : [];
    },
  };
}

/** Every call has one result, straight after it, and the model does not have the last word. */
function checkConversation({ body, tools, messages }: SeenRequest) {
  for (const name of tools) assert.match(name, /^[\w-]{1,64}$/);
  assert.equal(new Set(tools).size, tools.length, "tool names must be unique");
  const ids = messages.flatMap(({ callIds = [] }) => callIds);
  assert.equal(new Set(ids).size, ids.length, "call ids must be unique");
  for (const id of ids) assert.match(id, /kimi/.test(body.model) ? /^functions\.[\w-]+:\d+$/ : /^[\w-]{1,40}$/);
  assert.equal(messages[0].role, "user");
  let open = [];
  for (const { role, callIds = [], callId } of messages) {
    if (role === "tool") assert.equal(callId, open.shift(), "a result does not match its call");
    else assert.deepEqual(open, [], "calls have no results");
    if (role === "assistant") open = [...callIds];
  }
  assert.deepEqual(open, [], "calls have no results");
  assert.notEqual(messages.at(-1).role, "assistant");
}
