import * as z from "zod";
import { BaseUrl } from "../../protocol/model";

export const WebSearchSettings = z
  .strictObject({
    service: z.enum(["brave", "tavily", "exa", "searxng"]),
    url: BaseUrl.optional().describe("The service's address. SearXNG needs it, and the others have a default."),
    apiKeyEnv: z
      .string()
      .optional()
      .describe("The variable that holds the key. Default: `BRAVE_API_KEY`, `TAVILY_API_KEY` or `EXA_API_KEY`."),
    apiKeyCommand: z.string().optional().describe("A shell command that prints the key."),
  })
  .refine(({ service, url }) => url ?? service !== "searxng", "SearXNG needs a url")
  .describe("The search service for models whose provider has no search of its own.");
export type WebSearchSettings = z.infer<typeof WebSearchSettings>;
