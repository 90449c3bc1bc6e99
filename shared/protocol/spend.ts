import * as z from "zod";
import { PauseScope } from "./errors";
import { Id, type MethodTable } from "./spec";

export const Spend = z
  .object({
    tokens: z.number().describe("Input and output together."),
    usd: z.number().describe("Of the requests whose price is known."),
    unpricedTokens: z.number().describe("The tokens of the other requests."),
  })
  .meta({ id: "Spend" });
export type Spend = z.infer<typeof Spend>;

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
