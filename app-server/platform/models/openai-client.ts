import { OpenAI } from "openai";
import { clientOptions, reusing } from "./transport";

export const openAiClient = reusing(
  ({ baseUrl, apiKey, headers }) =>
    new OpenAI({
      ...clientOptions,
      baseURL: baseUrl,
      // The SDK insists on a key, which a local server does not have. A null header is not sent.
      apiKey: apiKey ?? "unused",
      defaultHeaders: { ...(!apiKey && { authorization: null }), ...headers },
      organization: null,
      project: null,
    }),
);
