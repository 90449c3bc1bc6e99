import * as z from "zod";

export const MemorySettings = z
  .strictObject({
    maxTokens: z
      .int()
      .min(0)
      .optional()
      .describe("The token budget of the memories that are added to one message. Default: 2000."),
    sessionMemoryEnabled: z.boolean().optional().describe("Let Tiller take notes on a long session. Default: true."),
    autoDreamEnabled: z
      .boolean()
      .optional()
      .describe("Let Tiller start dreams, which propose memories from recent sessions, automatically. Default: false."),
    dreamMinHours: z
      .number()
      .min(0)
      .optional()
      .describe("The minimum number of hours between two automatic dreams. Default: 24."),
    dreamMinSessions: z
      .int()
      .min(0)
      .optional()
      .describe("The number of sessions since the last dream that an automatic dream needs. Default: 5."),
    dreamMaxTokens: z.int().min(0).optional().describe("The token budget of one dream. Default: 200,000."),
  })
  .meta({ id: "MemorySettings" });
export type MemorySettings = z.infer<typeof MemorySettings>;
