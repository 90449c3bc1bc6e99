// A scripted model on loopback that speaks Chat Completions, Responses and Anthropic Messages.

import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { readTranscript } from "./transcript.mjs";
import { encodeError, encoders } from "./wire.mjs";

/**
 * Times are on the clock of `performance.now()`.
 * @typedef {object} ModelRequest
 * @property {import('./transcript.mjs').Api} api
 * @property {any} body
 * @property {string} raw
 * @property {import('node:http').IncomingHttpHeaders} headers
 * @property {number} index Position among all requests, side requests included.
 * @property {string[]} tools Names of the tools offered. Side requests, such as for a title, usually offer none.
 * @property {string[]} toolResults Texts of all tool results so far, in order.
 * @property {string} lastUserText
 * @property {number} arrivedAt The last byte of the request was read.
 * @property {number} [startedAt] The reply was encoded and about to be written.
 * @property {number} [finishedAt] The last byte of the reply was written.
 */
/**
 * @typedef {object} Reply
 * @property {string} [text]
 * @property {string[]} [deltas] The text, one event per item. Wins over `text`.
 * @property {{name: string, args: object | string}[]} [toolCalls] A string is sent as it is; in Responses it makes a custom tool call.
 * @property {number} [delayMs] Wait before the first byte.
 * @property {number} [status] Anything but 200 sends an error.
 * @property {Record<string, string>} [headers]
 * @property {object | string} [errorBody]
 * @property {number} [cutAfter] Drop the socket after this many events.
 * @property {{input?: number, output?: number, cached?: number}} [usage] Tokens; estimated from lengths by default.
 */
/** @typedef {(request: ModelRequest) => Reply | undefined | Promise<Reply | undefined>} Script No reply means a short text. */

const ROUTES = { "/chat/completions": "chat", "/responses": "responses", "/messages": "anthropic" };
const tokens = (/** @type {string} */ text) => Math.ceil(text.length / 4);

function sendJson(response, status, body, headers) {
  response.writeHead(status, { "content-type": "application/json", ...headers });
  response.end(typeof body === "string" ? body : JSON.stringify(body));
}

/** @param {ModelRequest} request @param {Reply} reply @returns {import('./wire.mjs').Answer} */
function answerFor(request, reply) {
  const id = randomBytes(12).toString("hex");
  const deltas = reply.deltas ?? (reply.text ? [reply.text] : []);
  const calls = (reply.toolCalls ?? []).map((call, position) => ({ ...call, id: `${id}${position}` }));
  const usage = {
    input: tokens(request.raw),
    output: tokens(deltas.join("") + JSON.stringify(calls)),
    cached: 0,
    ...reply.usage,
  };
  return { id, model: request.body.model, deltas, calls, usage };
}

/** @param {import('node:http').ServerResponse} response @param {ModelRequest} request @param {Reply} reply */
function send(response, request, reply) {
  const { status = 200, headers, cutAfter } = reply;
  const { body, events } = encoders[request.api](answerFor(request, reply));
  request.startedAt = performance.now();
  if (status !== 200) {
    sendJson(response, status, reply.errorBody ?? encodeError(request.api, status, "Scripted failure"), headers);
  } else if (!request.body.stream) {
    if (cutAfter === undefined) sendJson(response, status, body, headers);
    else response.destroy();
  } else {
    response.writeHead(status, { "content-type": "text/event-stream", "cache-control": "no-cache", ...headers });
    if (cutAfter === undefined) {
      for (const event of events) response.write(event);
      response.end();
    } else {
      response.flushHeaders();
      response.write(events.slice(0, cutAfter).join(""), () => response.destroy());
    }
  }
}

/**
 * Starts the model. `url` has no path: OpenAI clients take `${url}/v1`, Anthropic clients take it as it is.
 * @param {Script} script
 * @returns {Promise<{url: string, requests: ModelRequest[], close: () => Promise<void>}>}
 */
export async function startModel(script) {
  /** @type {ModelRequest[]} */
  const requests = [];

  async function handle(incoming, response) {
    const chunks = [];
    for await (const chunk of incoming) chunks.push(chunk);
    const arrivedAt = performance.now();
    const raw = Buffer.concat(chunks).toString();
    const [path] = incoming.url.split("?");
    if (path.endsWith("/count_tokens")) return sendJson(response, 200, { input_tokens: tokens(raw) });
    const api = Object.entries(ROUTES).find(([suffix]) => path.endsWith(suffix))?.[1];
    if (!api || incoming.method !== "POST")
      return sendJson(response, 404, encodeError(api, 404, `No route for ${path}`));

    const body = JSON.parse(raw);
    const { tools, results, userTexts } = readTranscript(api, body);
    /** @type {ModelRequest} */
    const request = {
      api,
      body,
      raw,
      tools,
      arrivedAt,
      headers: incoming.headers,
      index: requests.length,
      toolResults: results.map(({ text }) => text),
      lastUserText: userTexts.at(-1) ?? "",
    };
    requests.push(request);
    const reply = (await script(request)) ?? { text: "OK" };
    if (reply.delayMs) await sleep(reply.delayMs, undefined, { ref: false });
    response.once("finish", () => (request.finishedAt = performance.now()));
    send(response, request, reply);
  }

  const server = createServer({ noDelay: true, keepAliveTimeout: 120_000 }, (incoming, response) => {
    handle(incoming, response).catch((error) => {
      if (response.headersSent) response.destroy();
      else sendJson(response, 400, encodeError(undefined, 400, String(error)));
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${/** @type {any} */ (server.address()).port}`,
    requests,
    async close() {
      server.close();
      server.closeAllConnections();
      await once(server, "close");
    },
  };
}
