import * as z from "zod";

export const InitiativeOptions = z.strictObject({
  enabled: z.boolean().describe("Let Tiller act on its own initiative in the project. Default: false."),
  proactive: z.boolean().describe("Let Tiller notice things, start work and send you messages. Default: true."),
  learning: z.boolean().describe("Let Tiller propose lessons from what you do. Default: true."),
  muted: z.boolean().describe("Hold back chat messages, notifications and questions."),
  dailyTokens: z
    .int()
    .min(1)
    .max(1e10)
    .describe("The daily token budget for all of initiative, including evaluations. Default: 2,000,000."),
  workTokens: z
    .int()
    .min(1)
    .max(1e10)
    .describe("The token budget of one worker, or of one run of a case. Default: 400,000."),
  repeats: z
    .int()
    .min(1)
    .max(20)
    .describe("The number of runs of each case, for each side of a comparison. Default: 1."),
  cooldownSeconds: z
    .number()
    .min(0)
    .max(86_400)
    .describe("The minimum time between two decisions, or between two reflections. Default: 300."),
});
export type InitiativeOptions = z.infer<typeof InitiativeOptions>;
