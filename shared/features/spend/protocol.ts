import * as z from "zod";
import { PauseScope } from "../../protocol/errors";
import { Id, type MethodTable } from "../../protocol/spec";
import { Spend } from "../../protocol/spend";

export const SpendPause = z.object({ scope: PauseScope, reason: z.string() }).meta({ id: "SpendPause" });
export type SpendPause = z.infer<typeof SpendPause>;

export const spendMethods = {
  "spend/resume": {
    summary: "Go on after a pause at a default budget, with that budget once more. `need/list` has the pauses.",
    params: z.strictObject({
      sessionId: Id.optional().describe("A paused session. Omit for all that triggers and initiative have started."),
    }),
    result: z.object({ sessionIds: z.array(z.string()).describe("Those that go on.") }),
    errors: ["notFound", "alreadyResolved", "invalidSettings"],
  },
} as const satisfies MethodTable;

export const spendEvents = {
  "spend.resumed": z.object({ scope: PauseScope }).describe("The user has let it go on after a pause at a budget."),
};

export const spendStateFields = {
  spentSinceUser: Spend.describe("Since the user's last message, which is what a worker's default budget counts."),
  isAutomated: z.boolean().describe("A trigger or initiative has set it to work since the user spoke."),
  spendPause: SpendPause.nullable().describe("Its last turn ended at a default budget."),
};
