import { OpenAI } from "openai";
import type { Adapter } from "../request";
import * as chatRequest from "./chat-request";
import * as chatStream from "./chat-stream";
import * as responsesRequest from "./responses-request";
import * as responsesStream from "./responses-stream";
import { cachingClient, clientOptions } from "./transport";

const clientFor = cachingClient(
  (endpoint) => new OpenAI({ ...clientOptions(endpoint), organization: null, project: null }),
);

export const responses: Adapter<responsesRequest.Body> = {
  bodyOf: responsesRequest.bodyOf,
  async stream(endpoint, body, reply, signal) {
    const response = await clientFor(endpoint).responses.create(body, { signal }).asResponse();
    await responsesStream.readStream(response, reply);
  },
};

export const chat: Adapter<chatRequest.Body> = {
  bodyOf: chatRequest.bodyOf,
  async stream(endpoint, body, reply, signal) {
    const response = await clientFor(endpoint).chat.completions.create(body, { signal }).asResponse();
    await chatStream.readStream(response, reply);
  },
};
