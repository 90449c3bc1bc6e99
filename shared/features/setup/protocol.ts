import * as z from "zod";
import { Api, BaseUrl, Effort, ModelRef } from "../../protocol/model";
import { Id, MAX_MESSAGE_CHARACTERS, Nothing, type MethodTable } from "../../protocol/spec";

export const ProviderInfo = z
  .object({
    name: z.string(),
    api: Api,
    baseUrl: z.string(),
    ready: z.boolean().describe("This is true if the provider has a key, or needs none."),
    models: z
      .array(z.string())
      .describe("These are only suggestions. Any model that the provider serves can be named."),
  })
  .meta({ id: "ProviderInfo" });
export type ProviderInfo = z.infer<typeof ProviderInfo>;

const ProviderName = z.string().regex(/^[\w.-]{1,64}$/, "use letters, digits, dots, dashes and underscores");
const ApiKey = z.string().trim().min(1).max(8192);

const PROVIDER_ERRORS = [
  "missingKey",
  "authentication",
  "missingWorkspace",
  "unreachable",
  "unknownModel",
  "providerBusy",
  "providerRefused",
  "invalidSettings",
] as const;

export const setupMethods = {
  "model/list": {
    summary: "List the configured providers, the main model and the tiers.",
    params: Nothing,
    result: z.object({
      model: z.string().nullable().describe("The main model, if one is chosen or follows from a key."),
      ready: z
        .boolean()
        .describe("This is true if a turn can be sent to the main model. Otherwise a client should offer set-up."),
      tiers: z.record(z.string(), z.string()),
      providers: z.array(ProviderInfo),
    }),
    errors: ["invalidSettings"],
  },
  "provider/test": {
    summary: "Send one short request to check an address, a key and a model. Nothing is saved.",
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
    summary:
      "Send one request that belongs to no session, with no tools and no retry. It counts towards the daily cap.",
    params: z.strictObject({
      askId: Id,
      model: ModelRef.optional(),
      system: z.string().max(MAX_MESSAGE_CHARACTERS),
      text: z.string().max(MAX_MESSAGE_CHARACTERS).regex(/\S/, "it is empty"),
      effort: Effort.optional(),
      maxTokens: z.int().min(1).optional().describe("The token limit of the reply."),
      baseUrl: BaseUrl.optional().describe(
        "This address replaces the provider's. No key other than `apiKey` is sent to it.",
      ),
      apiKey: ApiKey.optional(),
    }),
    result: z.object({ text: z.string(), tokens: z.number(), isWhole: z.boolean() }),
    errors: [...PROVIDER_ERRORS, "noModel", "spendCap", "contextOverflow"],
  },
  "model/abort": {
    summary: "Cancel this client's `model/ask`, which then returns the text so far.",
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
    summary: "Give the server a provider's key, which it keeps only in memory. Turns that wait for the key continue.",
    params: z.strictObject({
      provider: ProviderName,
      apiKey: ApiKey.nullable().describe("Null makes the server forget the key."),
    }),
    result: Nothing,
    errors: [],
  },
  "server/doctor": {
    summary: "Check the installation, the settings and everything else that Tiller depends on.",
    params: z.strictObject({
      cwd: z.string().optional(),
      testModel: z.boolean().optional().describe("Also send the main model one short request."),
    }),
    result: z.object({
      checks: z.array(z.object({ name: z.string(), status: z.enum(["ok", "warning", "error"]), detail: z.string() })),
    }),
    errors: [],
  },
} as const satisfies MethodTable;
