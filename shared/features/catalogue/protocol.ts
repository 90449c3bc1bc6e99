import * as z from "zod";
import { Api, Effort } from "../../protocol/model";
import { Nothing, type MethodTable } from "../../protocol/spec";

export const ModelInfo = z
  .object({
    id: z.string().describe("The name to use after `PROVIDER/`."),
    name: z.string().describe("The name to show to a person."),
    contextWindow: z.number().nullable().describe("The most input tokens. For a local server, the window in use."),
    isWindowEstimate: z.boolean(),
    maxOutputTokens: z.number().nullable(),
    efforts: z.array(Effort).nullable().describe("Null if the efforts that it takes are unknown."),
    takesImages: z.boolean().nullable(),
    price: z
      .object({ input: z.number(), output: z.number(), cacheRead: z.number(), cacheWrite: z.number() })
      .nullable()
      .describe("US dollars for a million tokens, now and in a short request."),
    isPriceEstimate: z.boolean(),
    warning: z.string().optional().describe("The window is too small for Tiller, and this says how to raise it."),
  })
  .meta({ id: "ModelInfo" });
export type ModelInfo = z.infer<typeof ModelInfo>;

export const FoundServer = z
  .object({
    name: z.string().describe("The built-in provider, such as `ollama`."),
    title: z.string(),
    baseUrl: z.string(),
    models: z
      .array(ModelInfo)
      .describe("Its chat models that can call tools. Those that are ready for use come first."),
  })
  .meta({ id: "FoundServer" });
export type FoundServer = z.infer<typeof FoundServer>;

export const catalogueMethods = {
  "provider/discover": {
    summary: "Look for a running Ollama, LM Studio, llama.cpp or vLLM, at the addresses of those providers.",
    params: Nothing,
    result: z.object({ items: z.array(FoundServer) }),
    errors: ["invalidSettings"],
  },
  "provider/models": {
    summary: "Ask a provider for its chat models that can call tools. The suggested ones come first.",
    params: z.strictObject({
      name: z.string().regex(/^[\w.-]{1,64}$/, "use letters, digits, dots, dashes and underscores"),
      api: Api.optional(),
      baseUrl: z.string().optional().describe("An address that is not saved yet. No saved key goes to another host."),
      profile: z.string().optional().describe("The built-in provider whose kind of server this is, such as `ollama`."),
      workspaceId: z.string().trim().max(200).optional(),
      apiKey: z.string().trim().min(1).max(8192).optional(),
    }),
    result: z.object({
      items: z.array(ModelInfo),
      problem: z
        .string()
        .optional()
        .describe("Why the provider gave no list. The items are then the last list, or else Tiller's suggestions."),
    }),
    errors: ["invalidSettings", "unknownModel", "authentication"],
  },
} as const satisfies MethodTable;
