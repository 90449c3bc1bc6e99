import * as z from "zod";
import { Seconds } from "../../protocol/spec";

export const SpeculationSettings = z.strictObject({
  enabled: z
    .boolean()
    .optional()
    .describe("Try to fix a failed task unasked, in a throwaway worktree. Default: false."),
  maxTokens: z.int().min(1).optional().describe("For one try. Default: 300,000."),
  maxSeconds: Seconds.optional().describe("For one try. Default: 900."),
  perDay: z.int().min(1).optional().describe("Tries in 24 hours. Default: 10."),
});
export type SpeculationSettings = z.infer<typeof SpeculationSettings>;
