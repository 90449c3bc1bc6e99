// Amazon Bedrock and Google Vertex AI on loopback, in front of a scripted model.

import { EventStreamCodec } from "@smithy/core/event-streams";
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { API_KEY, type ScriptedModel } from "./server";

export const GOOGLE_TOKEN = "token-of-the-stand-in";

const BEDROCK_PATH = /^\/model\/(.+)\/invoke-with-response-stream$/;
const VERTEX_PATH = /^\/v1\/projects\/.+\/locations\/.+\/publishers\/anthropic\/models\/(.+):streamRawPredict$/;

const codec = new EventStreamCodec(
  (bytes) => Buffer.from(bytes).toString(),
  (text) => Buffer.from(text),
);

function bedrockFrame(data: string) {
  const names = { ":message-type": "event", ":event-type": "chunk", ":content-type": "application/json" };
  const headers = Object.fromEntries(Object.entries(names).map(([name, value]) => [name, { type: "string", value }]));
  return codec.encode({ headers, body: Buffer.from(JSON.stringify({ bytes: Buffer.from(data).toString("base64") })) });
}

export async function startCloud(model: ScriptedModel) {
  const requests = [];
  const server = createServer(async (request, response) => {
    const { url, headers } = request;
    if (url === "/token") {
      const token = { access_token: GOOGLE_TOKEN, token_type: "Bearer", expires_in: 3600 };
      return response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify(token));
    }
    const [, name] = BEDROCK_PATH.exec(url) ?? VERTEX_PATH.exec(url) ?? [];
    if (!name) return response.writeHead(404).end();
    requests.push({ url, authorization: headers.authorization });
    const { anthropic_version, anthropic_beta = [headers["anthropic-beta"]], ...body } = await json(request);
    assert.ok(anthropic_version && !body.model, "the version belongs in the body, and the model in the path");
    const reply = await fetch(`${model.url}/v1/messages`, {
      method: "POST",
      headers: { "x-api-key": API_KEY, "anthropic-beta": anthropic_beta.join() },
      body: JSON.stringify({ ...body, model: decodeURIComponent(name), stream: true }),
    });
    const text = await reply.text();
    if (!reply.ok || !BEDROCK_PATH.test(url)) return response.writeHead(reply.status).end(text);
    response.writeHead(200, { "content-type": "application/vnd.amazon.eventstream" });
    for (const [, data] of text.matchAll(/^data: (.*)$/gm)) response.write(bedrockFrame(data));
    return response.end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const host = `127.0.0.1:${(server.address() as AddressInfo).port}`;
  const url = `http://${host}`;

  return {
    url,
    requests,
    /** These point every address of both clouds here, including the look-ups of a machine's own credentials. */
    env: {
      ANTHROPIC_BEDROCK_BASE_URL: url,
      ANTHROPIC_VERTEX_BASE_URL: `${url}/v1`,
      AWS_ENDPOINT_URL: url,
      AWS_EC2_METADATA_DISABLED: "true",
      AWS_EC2_METADATA_SERVICE_ENDPOINT: url,
      METADATA_SERVER_DETECTION: "none",
      GCE_METADATA_HOST: host,
      GOOGLE_CLOUD_PROJECT: "shop",
    },
    [Symbol.dispose]() {
      server.close();
      server.closeAllConnections();
      model.close();
      model.verify();
    },
  };
}
