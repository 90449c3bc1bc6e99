import * as z from "zod";
import { PauseScope } from "../../protocol/errors";
import { Id, type MethodTable } from "../../protocol/spec";
import { Spend } from "../../protocol/spend";

export const SpendPause = z.object({ scope: PauseScope, reason: z.string() }).meta({ id: "SpendPause" });
export type SpendPause = z.infer<typeof SpendPause>;

export const spendMethods = {
  "spend/resume": {
    summary: "Resume work that has paused at a default budget, and renew that budget. `need/list` lists the pauses.",
    params: z.strictObject({
      sessionId: Id.optional().describe(
        "The paused session. Omit this to resume everything that triggers and initiative have started.",
      ),
    }),
    result: z.object({ sessionIds: z.array(z.string()).describe("The sessions that were resumed.") }),
    errors: ["notFound", "alreadyResolved", "invalidSettings"],
  },
} as const satisfies MethodTable;

export const spendEvents = {
  "spend.resumed": z.object({ scope: PauseScope }).describe("The user resumed the session after a pause at a budget."),
};

export const spendStateFields = {
  spentSinceUser: Spend.describe(
    "The spend since the user's last message, which counts against a worker's default budget.",
  ),
  isAutomated: z
    .boolean()
    .describe("This is true if a trigger or initiative has given the session work since the user's last message."),
  spendPause: SpendPause.nullable().describe("This is set if the session's last turn ended at a default budget."),
};
