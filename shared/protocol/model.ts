import * as z from "zod";

export const tiers = ["min", "medium", "max"] as const;

export const Api = z.enum(["anthropic", "openai", "openai-chat", "bedrock", "vertex", "editor"]).meta({ id: "Api" });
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
    inputTokens: z.number().describe("All input tokens, including cached ones."),
    cacheReadTokens: z.number(),
    cacheWriteTokens: z.number(),
    outputTokens: z.number(),
    costUsd: z.number().nullable().describe("This is null if a model's price is unknown."),
    isEstimate: z.boolean().optional().describe("Some of the cost is reckoned at the price of a related model."),
  })
  .meta({ id: "Usage" });
export type Usage = z.infer<typeof Usage>;

export const SpendCap = z
  .strictObject({ tokens: z.number().min(0).optional(), usd: z.number().min(0).optional() })
  .describe("No request is sent once either limit is reached. `tokens` counts input and output together.");
export type SpendCap = z.infer<typeof SpendCap>;

export const Image = z
  .object({ blobId: z.string(), mediaType: z.string(), bytes: z.number().optional().describe("Its size.") })
  .meta({ id: "Image" });
export type Image = z.infer<typeof Image>;

const native = z
  .unknown()
  .optional()
  .describe("The part in the provider's own format, which is sent back only to the same model.");

export const ToolCall = z
  .object({
    callId: z.string(),
    name: z.string(),
    arguments: z
      .string()
      .describe(
        "The arguments as the model wrote them, with any slip that has one meaning repaired. They may be invalid JSON.",
      ),
  })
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
  .object({
    name: z.string(),
    description: z.string(),
    inputSchema: z.record(z.string(), z.unknown()),
    hasLargeInput: z
      .boolean()
      .optional()
      .describe("The provider is asked to stream its arguments as they are written."),
    standsFor: z
      .array(z.string())
      .optional()
      .describe("Only a model that edits with patches is offered it, and then in place of these tools."),
    isFreeForm: z.boolean().optional().describe("Its one argument, `input`, is sent as bare text where the API can."),
  })
  .meta({ id: "ToolDefinition" });
export type ToolDefinition = z.infer<typeof ToolDefinition>;
