import * as z from "zod";
import { Id, OfSession, type MethodTable } from "../../protocol/spec";
import { Spend } from "../../protocol/spend";

export const MAX_OBJECTIVE_CHARACTERS = 20_000;

const amount = z.number().min(0).max(1e12).optional();
const Words = z.string().trim().min(1);

export const GoalBudget = z
  .strictObject({
    turns: z.int().min(0).max(1e6).optional(),
    tokens: amount,
    usd: amount,
    seconds: amount.describe("Time that waits for the user, is paused or has no server does not count."),
  })
  .meta({ id: "GoalBudget" });
export type GoalBudget = z.infer<typeof GoalBudget>;

/** What the user sets. No tool can change it. */
export const GoalConfig = z.strictObject({
  objective: Words.max(MAX_OBJECTIVE_CHARACTERS),
  criteria: z.array(Words.max(2000)).max(50),
  check: Words.max(10_000)
    .refine((text) => !text.includes("\0"), "it holds a NUL")
    .nullable()
    .describe("A command that must exit with 0. With none, a model judges."),
  checkTimeoutSeconds: z.number().positive().max(86_400).describe("Default: 600."),
  checkPasses: z.int().min(1).max(100).describe("How often in a row it must pass. Default: 1."),
  budget: GoalBudget.describe(
    "With the session's agents. Default: 50 turns. With neither `usd` nor `tokens`, it also pauses at $10.",
  ),
});
export type GoalConfig = z.infer<typeof GoalConfig>;

export const GoalStatus = z
  .enum(["active", "waiting_user", "waiting_external", "paused", "complete", "blocked", "cancelled"])
  .meta({ id: "GoalStatus" });
export type GoalStatus = z.infer<typeof GoalStatus>;

export const GoalCheck = z
  .object({
    passed: z.boolean(),
    judged: z.boolean().describe("A model judged it, as there is no command."),
    output: z.string(),
  })
  .meta({ id: "GoalCheck" });
export type GoalCheck = z.infer<typeof GoalCheck>;

export const GoalProgress = z.object({
  status: GoalStatus,
  reason: z.string().nullable().describe("Why it is paused or blocked, or what to look at now that it is complete."),
  untilUserSpeaks: z.boolean().describe("The user's next message ends the pause."),
  isPausedForSpend: z.boolean().optional().describe("It has paused at a default budget, which resuming renews."),
});

export const Goal = z
  .object({
    ...GoalConfig.shape,
    ...GoalProgress.shape,
    spent: z.object({ turns: z.number(), tokens: z.number(), usd: z.number(), seconds: z.number() }),
    spentOfDefault: Spend.describe("Since it was set, or last went on after a pause at the default budget."),
    countedAt: z.number().describe("When `spent.seconds` was counted."),
    lastCheck: GoalCheck.nullable(),
    changedTests: z.array(z.string()).describe("Tests, and files of the check, that the session changed meanwhile."),
    hasChanged: z.boolean().describe("A file has changed since the last check."),
    idleTurns: z.number().describe("Turns in a row that changed no file."),
  })
  .meta({ id: "Goal" });
export type Goal = z.infer<typeof Goal>;

const Standing = z.object({ status: GoalStatus, goal: Goal });

export const goalMethods = {
  "goal/set": {
    summary: "Give a session a goal in place of any other, and start work on it.",
    params: GoalConfig.partial().required({ objective: true }).extend({ sessionId: Id }),
    result: Standing,
    errors: ["notFound", "readOnly"],
  },
  "goal/get": {
    summary: "A session's goal. Both fields are null if it has none.",
    params: OfSession,
    result: z.object({ status: GoalStatus.nullable(), goal: Goal.nullable() }),
    errors: ["notFound"],
  },
  "goal/update": {
    summary: "Edit, pause, resume or cancel a goal. What it has spent stays, and a running turn goes on to its end.",
    params: GoalConfig.partial().extend({
      sessionId: Id,
      status: z.enum(["active", "paused", "cancelled"]).optional(),
    }),
    result: Standing,
    errors: ["notFound"],
  },
} as const satisfies MethodTable;

export const goalEvents = {
  "goal.set": z.object({ terms: GoalConfig }).describe("It replaces any earlier goal."),
  "goal.updated": z
    .object({ changes: z.object({ ...GoalConfig.shape, ...GoalProgress.shape, spent: Goal.shape.spent }).partial() })
    .describe(
      "The two waiting statuses are not logged: they follow from approvals and tasks. `spent` takes back the time in which no server ran.",
    ),
  "goal.checked": z.object(GoalCheck.shape).describe("At the end of a turn."),
};

export const goalStateFields = {
  goal: Goal.nullable(),
};
