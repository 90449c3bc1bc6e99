import * as z from "zod";
import { Id, Nothing, OfWorkspace, type MethodTable } from "./spec";

export const SlashCommandInfo = z
  .object({ name: z.string(), description: z.string(), argumentHint: z.string().optional() })
  .meta({ id: "SlashCommand" });
export type SlashCommandInfo = z.infer<typeof SlashCommandInfo>;

const OfCall = z.strictObject({ sessionId: Id, callId: Id });

export const commandMethods = {
  "command/list": {
    summary: "List the slash commands of a workspace. To run one, send `/NAME ARGUMENTS` as a message.",
    params: OfWorkspace,
    result: z.object({ items: z.array(SlashCommandInfo) }),
    errors: [],
  },
  "background/read": {
    summary: "Read the latest output of a command in the session's `background` list, from the process that runs it.",
    params: OfCall,
    result: z.object({ output: z.string() }),
    errors: ["notFound"],
  },
  "background/stop": {
    summary: "Stop a background command and all of its processes.",
    params: OfCall,
    result: Nothing,
    errors: ["notFound"],
  },
} as const satisfies MethodTable;
