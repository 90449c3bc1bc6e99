import { OpenAI } from "openai";
import { clientOptions, reusing } from "./transport";

export const openAiClient = reusing(
  (endpoint) => new OpenAI({ ...clientOptions(endpoint), organization: null, project: null }),
);
