import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { serve } from "./samples";
import { ROOT } from "./world";

export const EVERYTHING = join(ROOT, "node_modules/@modelcontextprotocol/server-everything/dist/index.js");
export const everything = { command: process.execPath, args: [EVERYTHING, "stdio"] };

/** An MCP server with one tool, behind its own OAuth: discovery, registration, PKCE and refresh. */
export async function serveWithOAuth({ signInHost = "127.0.0.1" } = {}) {
  const state = { token: "first", challenge: "" };

  function answerMcp({ id, method, params }) {
    const results = {
      initialize: {
        protocolVersion: params?.protocolVersion,
        capabilities: { tools: {} },
        serverInfo: { name: "vault", version: "1" },
      },
      "tools/list": { tools: [{ name: "whoami", inputSchema: { type: "object" } }] },
      "tools/call": { content: [{ type: "text", text: `token ${state.token}` }] },
    };
    return { jsonrpc: "2.0", id, result: results[method] };
  }

  const site = await serve(async (request, response) => {
    const { pathname, searchParams: query } = new URL(request.url, site.url);
    const body = await text(request);
    const send = (value, status = 200) =>
      response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(value));
    if (pathname.startsWith("/.well-known/oauth-protected-resource"))
      return send({ resource: `${site.url}/mcp`, authorization_servers: [site.url] });
    if (pathname === "/.well-known/oauth-authorization-server") {
      const endpoints = Object.fromEntries(
        ["token", "registration"].map((name) => [`${name}_endpoint`, `${site.url}/${name}`]),
      );
      return send({
        issuer: site.url,
        ...endpoints,
        authorization_endpoint: `${site.url.replace("127.0.0.1", signInHost)}/authorization`,
        response_types_supported: ["code"],
        code_challenge_methods_supported: ["S256"],
      });
    }
    if (pathname === "/registration") return send({ ...JSON.parse(body), client_id: "tiller" }, 201);
    if (pathname === "/authorization") {
      state.challenge = query.get("code_challenge");
      return response
        .writeHead(302, { location: `${query.get("redirect_uri")}?code=granted&state=${query.get("state")}` })
        .end();
    }
    if (pathname === "/token") {
      const form = new URLSearchParams(body);
      if (form.get("refresh_token") !== "again")
        assert.equal(createHash("sha256").update(form.get("code_verifier")).digest("base64url"), state.challenge);
      return send({ access_token: state.token, token_type: "Bearer", refresh_token: "again" });
    }
    if (request.headers.authorization !== `Bearer ${state.token}`)
      return response.writeHead(401, { "www-authenticate": "Bearer" }).end();
    if (request.method !== "POST") return response.writeHead(405).end();
    const message = JSON.parse(body);
    return message.id === undefined ? response.writeHead(202).end() : send(answerMcp(message));
  });
  return { ...site, expireToken: () => void (state.token = "second") };
}
