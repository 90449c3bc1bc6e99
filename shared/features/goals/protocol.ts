import * as z from "zod";
import { Id, OfSession, type MethodTable } from "../../protocol/spec";
import { Spend } from "../../protocol/spend";

export const MAX_OBJECTIVE_CHARACTERS = 20_000;

const amount = z.number().min(0).max(1e12).optional();
const NonEmptyText = z.string().trim().min(1);

export const GoalBudget = z
  .strictObject({
    turns: z.int().min(0).max(1e6).optional(),
    tokens: amount,
    usd: amount,
    seconds: amount.describe(
      "Time does not count while the goal waits for the user or is paused, or while no server runs.",
    ),
  })
  .meta({ id: "GoalBudget" });
export type GoalBudget = z.infer<typeof GoalBudget>;

/** The part of a goal that the user sets. No tool can change it. */
export const GoalConfig = z.strictObject({
  objective: NonEmptyText.max(MAX_OBJECTIVE_CHARACTERS),
  criteria: z.array(NonEmptyText.max(2000)).max(50),
  check: NonEmptyText.max(10_000)
    .refine((text) => !text.includes("\0"), "it contains a NUL character")
    .nullable()
    .describe("A command that must exit with 0. If there is none, a model judges whether the goal is reached."),
  checkTimeoutSeconds: z.number().positive().max(86_400).describe("The time limit of the check. Default: 600."),
  checkPasses: z.int().min(1).max(100).describe("The number of times in a row that the check must pass. Default: 1."),
  budget: GoalBudget.describe(
    "The budget includes the session's agents. Default: 50 turns. With neither `usd` nor `tokens`, the goal also pauses at $10.",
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
    judged: z.boolean().describe("This is true if a model judged the goal, because there is no command."),
    output: z.string(),
  })
  .meta({ id: "GoalCheck" });
export type GoalCheck = z.infer<typeof GoalCheck>;

export const GoalProgress = z.object({
  status: GoalStatus,
  reason: z
    .string()
    .nullable()
    .describe(
      "The reason why the goal is paused or blocked. For a complete goal, it says what the user should review.",
    ),
  untilUserSpeaks: z.boolean().describe("If true, the user's next message resumes the goal."),
  isPausedForSpend: z
    .boolean()
    .optional()
    .describe("The goal has paused at a default budget. Resuming it renews that budget."),
});

export const Goal = z
  .object({
    ...GoalConfig.shape,
    ...GoalProgress.shape,
    spent: z.object({ turns: z.number(), tokens: z.number(), usd: z.number(), seconds: z.number() }),
    spentOfDefault: Spend.describe(
      "The spend that counts against the default budget, since the goal was set or last resumed from a pause at that budget.",
    ),
    countedAt: z.number().describe("The time at which `spent.seconds` was last updated."),
    lastCheck: GoalCheck.nullable(),
    changedTests: z
      .array(z.string())
      .describe("The tests, and the files of the check, that the session changed while it worked on the goal."),
    hasChanged: z.boolean().describe("This is true if a file has changed since the last check."),
    idleTurns: z.number().describe("The number of turns in a row that changed no file."),
  })
  .meta({ id: "Goal" });
export type Goal = z.infer<typeof Goal>;

const GoalResult = z.object({ status: GoalStatus, goal: Goal });

export const goalMethods = {
  "goal/set": {
    summary: "Give a session a goal, which replaces any existing one, and start work on it.",
    params: GoalConfig.partial().required({ objective: true }).extend({ sessionId: Id }),
    result: GoalResult,
    errors: ["notFound", "readOnly"],
  },
  "goal/get": {
    summary: "Get a session's goal. Both fields are null if it has none.",
    params: OfSession,
    result: z.object({ status: GoalStatus.nullable(), goal: Goal.nullable() }),
    errors: ["notFound"],
  },
  "goal/update": {
    summary:
      "Edit, pause, resume or cancel a goal. What it has spent is not reset, and a running turn continues to its end.",
    params: GoalConfig.partial().extend({
      sessionId: Id,
      status: z.enum(["active", "paused", "cancelled"]).optional(),
    }),
    result: GoalResult,
    errors: ["notFound"],
  },
} as const satisfies MethodTable;

export const goalEvents = {
  "goal.set": z
    .object({ terms: GoalConfig })
    .describe("A goal was set, and replaces any earlier one. `terms` is its configuration."),
  "goal.updated": z
    .object({ changes: z.object({ ...GoalConfig.shape, ...GoalProgress.shape, spent: Goal.shape.spent }).partial() })
    .describe(
      "A goal was edited, or its status changed. The two waiting statuses are not logged, because they follow from approvals and tasks. `spent` is set to deduct time in which no server ran.",
    ),
  "goal.checked": z.object(GoalCheck.shape).describe("The goal was checked at the end of a turn."),
};

export const goalStateFields = {
  goal: Goal.nullable(),
};
