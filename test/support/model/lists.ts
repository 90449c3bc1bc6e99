// A server on loopback that answers for lists of models and prices, and passes model requests on to the scripted model.

import { EventEmitter, once } from "node:events";
import { createServer, request as send, type IncomingHttpHeaders, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";

/** A function gets the request's body, and may write the response itself. */
type Answer = object | string | ((body, response: ServerResponse) => unknown);

/** `routes` are by path, and may be changed later. It can also stand in for any host, as its proxy. */
export async function startLists(routes: Record<string, Answer>, model?: { url: string }) {
  const seen: { path: string; host: string; headers: IncomingHttpHeaders }[] = [];
  const arrivals = new EventEmitter();
  async function serve(request, response: ServerResponse) {
    const { headers, method } = request;
    const { pathname: path } = new URL(request.url, "http://localhost");
    if (model && /\/(completions|messages|responses)$/.test(path)) {
      const forward = send(model.url + path, { method, headers }, (reply) =>
        reply.pipe(response.writeHead(reply.statusCode, reply.headers)),
      );
      return void request.pipe(forward.on("error", () => response.destroy()));
    }
    const body = await text(request);
    arrivals.emit("request", seen.push({ path, host: headers.host, headers }));
    const route = routes[path];
    if (!route) return void response.writeHead(404).end();
    const answer = typeof route === "function" ? await route(body && JSON.parse(body), response) : route;
    if (!response.headersSent) response.end(typeof answer === "string" ? answer : JSON.stringify(answer));
  }
  const server = createServer((request, response) => void serve(request, response));
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    routes,
    seen,
    async asked(path: string) {
      while (!seen.some((request) => request.path === path)) await once(arrivals, "request");
    },
    [Symbol.dispose]() {
      server.close();
      server.closeAllConnections();
    },
  };
}

/** Ollama's own API. `loaded` gives the windows of the models in memory, and may be changed later. */
export function ollamaRoutes(loaded: Record<string, number>) {
  const capabilities = {
    "nomic-embed-text:latest": ["embedding"],
    "gemma3:latest": ["completion", "vision"],
    "qwen3:8b": ["completion", "tools"],
    "qwen3-coder:latest": ["completion", "tools"],
    "gpt-oss:20b": ["completion", "tools"],
  };
  return {
    "/api/tags": { models: Object.keys(capabilities).map((name) => ({ name })) },
    "/api/ps": () => ({ models: Object.entries(loaded).map(([name, context_length]) => ({ name, context_length })) }),
    "/api/show": ({ model }) => ({
      capabilities: capabilities[model] ?? capabilities[`${model}:latest`],
      parameters: model === "gpt-oss:20b" ? "temperature 1\nnum_ctx                        65536" : "top_k 20",
      model_info: { "general.architecture": "any", "any.context_length": 262_144 },
    }),
  };
}
