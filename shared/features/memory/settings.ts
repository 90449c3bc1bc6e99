import * as z from "zod";

export const MemorySettings = z
  .strictObject({
    maxTokens: z.int().min(0).optional().describe("Of the memories that join one message. Default: 2000."),
    sessionMemoryEnabled: z.boolean().optional().describe("Take notes on a long session. Default: true."),
    autoDreamEnabled: z.boolean().optional().describe("Default: false."),
    dreamMinHours: z.number().min(0).optional().describe("Between two automatic dreams. Default: 24."),
    dreamMinSessions: z.int().min(0).optional().describe("Since the last dream. Default: 5."),
    dreamMaxTokens: z.int().min(0).optional().describe("What one dream may spend. Default: 200,000."),
  })
  .meta({ id: "MemorySettings" });
export type MemorySettings = z.infer<typeof MemorySettings>;
