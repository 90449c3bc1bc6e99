import * as z from "zod";
import { Seconds } from "../../protocol/spec";

export const SpeculationSettings = z.strictObject({
  enabled: z
    .boolean()
    .optional()
    .describe("Let Tiller try to fix a failed task by itself, in a throwaway worktree. Default: false."),
  maxTokens: z.int().min(1).optional().describe("The token budget of one attempt. Default: 300,000."),
  maxSeconds: Seconds.optional().describe("The time limit of one attempt. Default: 900."),
  perDay: z.int().min(1).optional().describe("The maximum number of attempts in 24 hours. Default: 10."),
});
export type SpeculationSettings = z.infer<typeof SpeculationSettings>;
