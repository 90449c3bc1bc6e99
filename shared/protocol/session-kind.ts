import * as z from "zod";

export const SessionKind = z
  .enum([
    "chat",
    "assistant",
    "manager",
    "subagent",
    "dream",
    "router",
    "dispatch",
    "worker",
    "speculation",
    "watchdog",
    "initiative",
    "eval",
    "landing",
    "inlineEdit",
  ])
  .describe("A `dispatch` is a session in which the Router handles one thread of triggers.")
  .meta({ id: "SessionKind" });
export type SessionKind = z.infer<typeof SessionKind>;
