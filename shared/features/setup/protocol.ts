import * as z from "zod";
import { Api, BaseUrl, Effort, ModelRef } from "../../protocol/model";
import { Id, MAX_MESSAGE_CHARACTERS, Nothing, type MethodTable } from "../../protocol/spec";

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

export const setupMethods = {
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
  "server/doctor": {
    summary: "Check what Tiller depends on.",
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
