// A model on loopback that follows a script, speaks all three APIs, and refuses what a real provider would.

import assert from "node:assert/strict";
import { EventEmitter, once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { anthropic } from "./anthropic";
import { chat } from "./chat";
import { responses } from "./responses";
import type { Reply, SeenRequest, Step } from "./script";
import { AFTER_TEXT, type Wire } from "./wire";

export const API_KEY = "sk-scripted-0123456789";

const WIRES = [anthropic, responses, chat];
const SERVED_MODELS = /^(claude-|gpt-|local|scripted)/;

export type ScriptedModel = Awaited<ReturnType<typeof startModel>>;

/** `script` is a list of steps, taken one for each request, or one function that answers them all. */
export async function startModel(script: Step[] | Step, { needsKey = true } = {}) {
  const steps = Array.isArray(script) ? [...script] : [];
  const requests: SeenRequest[] = [];
  const faults: string[] = [];
  const arrivals = new EventEmitter();

  async function replyTo(wire: Wire, headers, body): Promise<Reply> {
    const key = wire.keyOf(headers);
    if (needsKey && key !== API_KEY) return { refusal: { status: 401, message: `Incorrect API key: ${key}` } };
    if (!SERVED_MODELS.test(body.model)) return { refusal: { status: 404, message: `model: ${body.model}` } };
    try {
      assert.equal(body.stream, true);
      const request = { body, ...wire.read(body) };
      checkConversation(request);
      arrivals.emit("request", requests.push(request));
      const step = Array.isArray(script) ? steps.shift() : script;
      assert.ok(step, `request ${requests.length} is past the end of the script`);
      return typeof step === "function" ? await step(request) : step;
    } catch (error) {
      faults.push(error.message);
      return { refusal: { status: 400, message: error.message } };
    }
  }

  const server = createServer(async (request, response) => {
    const wire = WIRES.find(({ path }) => path === request.url);
    if (!wire) return response.writeHead(404).end();
    const body: { model?: string } = await json(request);
    const reply = await replyTo(wire, request.headers, body);
    if (reply.refusal) {
      response.writeHead(reply.refusal.status, { "content-type": "application/json" });
      return response.end(JSON.stringify(wire.error(reply.refusal.message)));
    }
    const id = `r${requests.length}`;
    const calls = (reply.calls ?? []).map(({ name, input }, index) => {
      return { id: `call_${id}_${index}`, name, json: typeof input === "string" ? input : JSON.stringify(input) };
    });
    response.writeHead(200, { "content-type": "text/event-stream" });
    for (const frame of wire.frames({ ...reply, id, model: body.model, calls })) {
      if (frame !== AFTER_TEXT) response.write(frame);
      else if (reply.breaksOff) break;
      await (frame === AFTER_TEXT ? reply.until : reply.pace?.());
    }
    return response.end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");

  const lastOf = (role: string) => requests.at(-1).messages.findLast((message) => message.role === role)?.text;
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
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
    verify() {
      assert.deepEqual(faults, [], "the model was sent a request that a provider would refuse");
      assert.equal(steps.length, 0, "the script has steps left over");
    },
  };
}

/** Every call has one result, straight after it, and the model does not have the last word. */
function checkConversation({ tools, messages }: SeenRequest) {
  for (const name of tools) assert.match(name, /^[\w-]{1,64}$/);
  let open = [];
  for (const { role, callIds = [], callId } of messages) {
    if (role === "tool") assert.equal(callId, open.shift(), "a result does not match its call");
    else assert.deepEqual(open, [], "calls have no results");
    if (role === "assistant") open = [...callIds];
  }
  assert.deepEqual(open, [], "calls have no results");
  assert.notEqual(messages.at(-1).role, "assistant");
}
