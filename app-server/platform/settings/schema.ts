import * as z from "zod";
import { PermissionMode, Rule } from "../../../shared/protocol/approval";
import { Api, BaseUrl, Effort, ModelRef } from "../../../shared/protocol/model";

const dollars = z.number().min(0);

export const ModelSettings = z.strictObject({
  contextWindow: z.int().positive().optional(),
  maxOutputTokens: z.int().positive().optional(),
  price: z
    .strictObject({ input: dollars, output: dollars, cacheRead: dollars.optional(), cacheWrite: dollars.optional() })
    .optional()
    .describe("US dollars for a million tokens. Overrides the built-in list."),
});
export type ModelSettings = z.infer<typeof ModelSettings>;

export const ProviderSettings = z.strictObject({
  api: Api.optional().describe("Default: `openai-chat`, which most compatible servers speak."),
  baseUrl: BaseUrl.optional(),
  apiKeyEnv: z.string().optional().describe("The environment variable that holds the key."),
  apiKeyCommand: z.string().optional().describe("A shell command that prints the key."),
  needsKey: z.boolean().optional().describe("Wait for a key from a client, rather than send requests without one."),
  headers: z.record(z.string(), z.string()).optional(),
  models: z.record(z.string(), ModelSettings).optional(),
});
export type ProviderSettings = z.infer<typeof ProviderSettings>;

export const Settings = z.strictObject({
  $schema: z.string().optional(),
  model: ModelRef.optional().describe("The main model, as `PROVIDER/MODEL`."),
  tiers: z
    .strictObject({ min: ModelRef.optional(), medium: ModelRef.optional(), max: ModelRef.optional() })
    .optional()
    .describe("Each defaults to the main model."),
  effort: Effort.optional(),
  permissionMode: PermissionMode.optional(),
  permissions: z.array(Rule).optional().describe("Deny wins over ask, and ask over allow."),
  providers: z.record(z.string(), ProviderSettings).optional(),
  maxConcurrentSessions: z.int().min(1).optional().describe("How many sessions take a step at once. Default: 8."),
});
export type Settings = z.infer<typeof Settings>;
