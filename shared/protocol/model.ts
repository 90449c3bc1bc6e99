import * as z from "zod";
import { Id, MAX_MESSAGE_CHARACTERS, Nothing, type MethodTable } from "./spec";

export const tiers = ["min", "medium", "max"] as const;

export const Api = z.enum(["anthropic", "openai", "openai-chat"]).meta({ id: "Api" });
export type Api = z.infer<typeof Api>;

export const Effort = z.enum(["default", "low", "medium", "high", "xhigh", "max"]).meta({ id: "Effort" });
export type Effort = z.infer<typeof Effort>;

export const ModelRef = z.string().min(1).max(300).describe("`PROVIDER/MODEL`, or a tier: `min`, `medium`, `max`.");

export const BaseUrl = z.url({
  protocol: /^https?$/,
  error: "expected an address that starts with http:// or https://",
});

export const Usage = z
  .object({
    inputTokens: z.number().describe("All input, cached tokens included."),
    cacheReadTokens: z.number(),
    cacheWriteTokens: z.number(),
    outputTokens: z.number(),
    costUsd: z.number().nullable().describe("Null when a model's price is unknown."),
  })
  .meta({ id: "Usage" });
export type Usage = z.infer<typeof Usage>;

export const SpendCap = z
  .strictObject({ tokens: z.number().min(0).optional(), usd: z.number().min(0).optional() })
  .describe("No request is sent once either is reached. Tokens are input and output together.");
export type SpendCap = z.infer<typeof SpendCap>;

export const Image = z.object({ blobId: z.string(), mediaType: z.string() }).meta({ id: "Image" });
export type Image = z.infer<typeof Image>;

const native = z.unknown().optional().describe("The provider's own form, which goes back only to the same model.");

export const ToolCall = z
  .object({ callId: z.string(), name: z.string(), arguments: z.string().describe("JSON, as the model wrote it.") })
  .meta({ id: "ToolCall" });
export type ToolCall = z.infer<typeof ToolCall>;

export const ReplyPart = z
  .discriminatedUnion("type", [
    z.object({ type: z.literal("text"), text: z.string(), native }),
    z.object({ type: z.literal("reasoning"), text: z.string(), native }),
    z.object({ type: z.literal("toolCall"), call: ToolCall, native }),
  ])
  .meta({ id: "ReplyPart" });
export type ReplyPart = z.infer<typeof ReplyPart>;

export const StopReason = z.enum(["done", "maxTokens", "refusal", "aborted"]);
export type StopReason = z.infer<typeof StopReason>;

export const ToolDefinition = z
  .object({ name: z.string(), description: z.string(), inputSchema: z.record(z.string(), z.unknown()) })
  .meta({ id: "ToolDefinition" });
export type ToolDefinition = z.infer<typeof ToolDefinition>;

export const ProviderInfo = z
  .object({
    name: z.string(),
    api: Api,
    baseUrl: z.string(),
    ready: z.boolean().describe("It has a key, or needs none."),
    models: z.array(z.string()).describe("Suggestions. Any model that the provider serves can be named."),
  })
  .meta({ id: "ProviderInfo" });
export type ProviderInfo = z.infer<typeof ProviderInfo>;

const ProviderName = z.string().regex(/^[\w.-]{1,64}$/, "use letters, digits, dots, dashes and underscores");
const ApiKey = z.string().trim().min(1).max(8192);

const PROVIDER_ERRORS = [
  "missingKey",
  "authentication",
  "unreachable",
  "unknownModel",
  "providerBusy",
  "providerRefused",
  "invalidSettings",
] as const;

export const modelMethods = {
  "model/list": {
    summary: "The configured providers, the main model and the tiers.",
    params: Nothing,
    result: z.object({
      model: z.string().nullable().describe("The main model, if one is chosen or follows from a key."),
      ready: z.boolean().describe("A turn on the main model can be sent; otherwise a client offers set-up."),
      tiers: z.record(z.string(), z.string()),
      providers: z.array(ProviderInfo),
    }),
    errors: ["invalidSettings"],
  },
  "provider/test": {
    summary: "Send one short request, to check an address, a key and a model. Saves nothing.",
    params: z.strictObject({
      name: ProviderName,
      model: Id,
      api: Api.optional(),
      baseUrl: BaseUrl.optional(),
      apiKey: ApiKey.optional(),
    }),
    result: Nothing,
    errors: PROVIDER_ERRORS,
  },
  "model/ask": {
    summary: "One request that belongs to no session, with no tools and no retry. It counts toward the day's cap.",
    params: z.strictObject({
      askId: Id,
      model: ModelRef.optional(),
      system: z.string().max(MAX_MESSAGE_CHARACTERS),
      text: z.string().max(MAX_MESSAGE_CHARACTERS).regex(/\S/, "it is empty"),
      effort: Effort.optional(),
      maxTokens: z.int().min(1).optional().describe("Of the reply."),
      baseUrl: BaseUrl.optional().describe("In place of the provider's. It gets no key but `apiKey`."),
      apiKey: ApiKey.optional(),
    }),
    result: z.object({ text: z.string(), tokens: z.number(), isWhole: z.boolean() }),
    errors: [...PROVIDER_ERRORS, "noModel", "spendCap", "contextOverflow"],
  },
  "model/abort": {
    summary: "End this client's `model/ask`, which then returns what it has.",
    params: z.strictObject({ askId: Id }),
    result: Nothing,
    errors: [],
  },
  "provider/save": {
    summary: "Write a provider to the user's settings, and make one of its models the main model. No key is written.",
    params: z.strictObject({
      name: ProviderName,
      model: Id,
      api: Api.optional(),
      baseUrl: BaseUrl.optional(),
      needsKey: z.boolean().optional(),
    }),
    result: Nothing,
    errors: ["invalidSettings", "unknownModel"],
  },
  "credentials/set": {
    summary: "Give the server a provider's key, which it keeps in memory alone. Turns that wait for the key go on.",
    params: z.strictObject({ provider: ProviderName, apiKey: ApiKey.nullable().describe("Null forgets the key.") }),
    result: Nothing,
    errors: [],
  },
} as const satisfies MethodTable;
