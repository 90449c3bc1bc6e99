import * as z from "zod";
import { Api, BaseUrl, Effort, ModelRef } from "../../protocol/model";
import { Id, MAX_MESSAGE_CHARACTERS, Nothing, type MethodTable } from "../../protocol/spec";

const CloudSettings = z
  .strictObject({
    region: z.string().trim().max(100),
    project: z.string().trim().max(200),
    awsProfile: z.string().trim().max(200),
  })
  .partial()
  .describe("For Bedrock and Vertex. An empty field means what the cloud's own variables or files say.");

export const ProviderInfo = z
  .object({
    name: z.string(),
    api: Api,
    baseUrl: z.string(),
    ready: z.boolean().describe("This is true if the provider has a key, or needs none."),
    models: z
      .array(z.string())
      .describe("These are only suggestions. Any model that the provider serves can be named."),
    title: z.string().describe("The name to show to a person."),
    isBuiltIn: z.boolean(),
    isConfigured: z.boolean().describe("The user's settings or variables name it."),
    isLocal: z.boolean().describe("It is a server that people run on their own hardware."),
    needsKey: z.boolean(),
    hasKey: z.boolean(),
    needsAddress: z.boolean().describe("The address differs from user to user, so a form asks for it."),
    hasSignIn: z.boolean().describe("`provider/beginSignIn` can get a key for it."),
    apiKeyEnv: z.string().optional().describe("The variable from which the key is read."),
    baseUrlEnv: z.string().optional().describe("The variable that sets the address now, whatever the settings say."),
    keysUrl: z.string().optional().describe("The page on which people create a key."),
    workspaceId: z.string().optional(),
    cloud: CloudSettings.optional(),
  })
  .meta({ id: "ProviderInfo" });
export type ProviderInfo = z.infer<typeof ProviderInfo>;

const ProviderName = z.string().regex(/^[\w.-]{1,64}$/, "use letters, digits, dots, dashes and underscores");
const ApiKey = z.string().trim().min(1).max(8192);
const AskId = Id.describe("An id of the client's choice, with which `model/abort` cancels the request.");

const providerChoice = {
  name: ProviderName,
  model: Id,
  api: Api.optional(),
  baseUrl: z.string().optional().describe("It may lack its scheme, or be a full endpoint."),
  profile: z.string().optional().describe("The built-in provider whose kind of server this is, such as `ollama`."),
  workspaceId: z.string().trim().max(200).optional().describe("For an Anthropic key that belongs to no workspace."),
  cloud: CloudSettings.optional(),
};

const PROVIDER_ERRORS = [
  "missingKey",
  "authentication",
  "missingWorkspace",
  "unreachable",
  "unknownModel",
  "providerBusy",
  "providerRefused",
  "modelDeclined",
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
      providers: z
        .array(ProviderInfo)
        .describe("The providers that the user has, and always `anthropic`, `openai` and `openai-chat`."),
      presets: z.array(ProviderInfo).describe("Every built-in provider, for a form to offer."),
    }),
    errors: ["invalidSettings"],
  },
  "provider/test": {
    summary:
      "Check an address, a key and a model with a tool call and a second request with its result. Nothing is saved.",
    params: z.strictObject({
      ...providerChoice,
      apiKey: ApiKey.optional(),
      ifNameTaken: z
        .enum(["move", "rename", "refuse"])
        .optional()
        .describe("What to do if `name` stands for a server at another address. Default: `move`."),
      askId: AskId.optional().describe("With it, `model/abort` cancels the test, and there is no two-minute limit."),
    }),
    result: z.object({
      name: z.string().describe("The name to save the provider under."),
      api: Api,
      baseUrl: z.string().describe("The address that worked."),
      isElsewhere: z.boolean().describe("No saved key belongs to this name at this address."),
      warnings: z.array(z.string()).describe("Why the model may not work well, though it answered."),
    }),
    errors: [...PROVIDER_ERRORS, "alreadyExists", "cancelled"],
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
    summary:
      "Cancel this client's request with this `askId`. A `model/ask` then returns the text so far, and any other fails with `cancelled`.",
    params: z.strictObject({ askId: Id }),
    result: Nothing,
    errors: [],
  },
  "provider/save": {
    summary:
      "Write a provider to the user's settings, and make one of its models the main model. No key is written, and a provider that moves to another host loses its key.",
    params: z.strictObject({
      ...providerChoice,
      needsKey: z.boolean().optional(),
    }),
    result: Nothing,
    errors: ["invalidSettings", "unknownModel"],
  },
  "provider/beginSignIn": {
    summary: "Begin a sign-in that gives a provider's key. The user opens `url` in a browser within ten minutes.",
    params: z.strictObject({ name: ProviderName, askId: AskId }),
    result: z.object({
      url: z.string(),
      redirectUrl: z
        .string()
        .describe(
          "The loopback address that the browser returns to. A client on another machine forwards it, and puts the forwarded address in its place in `url`.",
        ),
    }),
    errors: ["notFound", "invalidSettings"],
  },
  "provider/finishSignIn": {
    summary: "Wait for the browser, and return the new key. The client keeps it, and passes it to `credentials/set`.",
    params: z.strictObject({ askId: Id }),
    result: z.object({ apiKey: z.string(), baseUrl: z.string().describe("The address that the key is for.") }),
    errors: ["notFound", "authentication", "cancelled"],
  },
  "credentials/set": {
    summary: "Give the server a provider's key, which it keeps only in memory. Turns that wait for the key continue.",
    params: z.strictObject({
      provider: ProviderName,
      apiKey: ApiKey.nullable().describe("Null makes the server forget the key."),
      baseUrl: BaseUrl.optional().describe("The key is used only while the provider has this scheme, host and port."),
    }),
    result: Nothing,
    errors: [],
  },
  "server/doctor": {
    summary: "Check the installation, the settings and everything else that Tiller depends on.",
    params: z.strictObject({
      cwd: z.string().optional(),
      testModel: z.boolean().optional().describe("Also run the connection test on the model."),
      model: ModelRef.optional().describe("The model to check. Default: the main model."),
      thorough: z
        .boolean()
        .optional()
        .describe("Check streaming, parallel calls, reasoning, images and caching, with about 15,000 tokens."),
      askId: AskId.optional(),
    }),
    result: z.object({
      checks: z.array(z.object({ name: z.string(), status: z.enum(["ok", "warning", "error"]), detail: z.string() })),
      report: z.string().optional().describe("With `thorough`: Markdown for a bug report, with nothing private in it."),
    }),
    errors: ["cancelled"],
  },
} as const satisfies MethodTable;
