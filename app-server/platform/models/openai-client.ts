import OpenAI from "openai";
import type { Endpoint } from "./request";
import { clientOptions } from "./transport";

export function openAiClient({ baseUrl, apiKey, headers }: Endpoint): OpenAI {
  return new OpenAI({
    ...clientOptions,
    baseURL: baseUrl,
    // The SDK insists on a key, which a local server does not have. A null header is not sent.
    apiKey: apiKey ?? "unused",
    defaultHeaders: { ...(!apiKey && { authorization: null }), ...headers },
    organization: null,
    project: null,
  });
}
