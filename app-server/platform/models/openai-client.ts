import { OpenAI } from "openai";
import { clientOptions, cachingClient } from "./transport";

export const openAiClient = cachingClient(
  (endpoint) => new OpenAI({ ...clientOptions(endpoint), organization: null, project: null }),
);
