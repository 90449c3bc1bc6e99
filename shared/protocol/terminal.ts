import * as z from "zod";
import { TerminalSize } from "./background";
import { Id, Nothing, type MethodTable } from "./spec";

const OfCall = z.strictObject({ sessionId: Id, callId: Id.describe("The `Bash` call that started the command.") });

export const terminalMethods = {
  "terminal/read": {
    summary:
      "Read a running command's output for a terminal to show. If there is none yet, this waits a few seconds for it. Call it again until there is an `outcome`.",
    params: OfCall.extend({ after: z.int().min(0).optional().describe("The `next` of the last answer.") }),
    result: z.object({
      text: z.string().describe("The output with its control characters. Secrets are masked."),
      next: z.number(),
      takesInput: z.boolean().describe("The command was started with `tty`."),
      outcome: z.string().optional().describe("How the command has ended. No more output follows."),
    }),
    errors: ["notFound"],
  },
  "terminal/write": {
    summary: "Send the user's keys to a command that was started with `tty`. Neither they nor their echo are logged.",
    params: OfCall.extend({ text: z.string().max(100_000).describe("Enter is a carriage return.") }),
    result: Nothing,
    errors: ["notFound"],
  },
  "terminal/resize": {
    summary: "Resize the terminal of a command that was started with `tty`.",
    params: OfCall.extend(TerminalSize.shape),
    result: Nothing,
    errors: ["notFound"],
  },
} as const satisfies MethodTable;
