import * as z from "zod";

export const InitiativeOptions = z.strictObject({
  enabled: z.boolean().describe("Default: false."),
  proactive: z.boolean().describe("Notice things, start work and share. Default: true."),
  learning: z.boolean().describe("Propose lessons from what you do. Default: true."),
  muted: z.boolean().describe("Hold back chat messages, notifications and questions."),
  dailyTokens: z.int().min(1).max(1e10).describe("For all of it, evaluations included. Default: 2,000,000."),
  workTokens: z.int().min(1).max(1e10).describe("For one worker, or one run of a case. Default: 400,000."),
  repeats: z.int().min(1).max(20).describe("Runs of each case, for each side of a comparison. Default: 1."),
  cooldownSeconds: z.number().min(0).max(86_400).describe("Between two decisions, or reflections. Default: 300."),
});
export type InitiativeOptions = z.infer<typeof InitiativeOptions>;
