import * as z from "zod";
import { Id, Nothing, OfWorkspace, type MethodTable } from "./spec";

export const SlashCommandInfo = z
  .object({ name: z.string(), description: z.string(), argumentHint: z.string().optional() })
  .meta({ id: "SlashCommand" });
export type SlashCommandInfo = z.infer<typeof SlashCommandInfo>;

export const BackgroundCommand = z
  .object({
    callId: z.string(),
    command: z.string(),
    host: z.string().describe("The server process that runs the command."),
    foregroundTurnId: z
      .string()
      .optional()
      .describe("The turn that started the command in the foreground. Stopping that turn ends the command."),
    isMoved: z
      .boolean()
      .optional()
      .describe("A message moved the command to the background. Stopping the session ends it."),
    isStopping: z.boolean().optional().describe("The session was stopped, and the command has not ended yet."),
  })
  .meta({ id: "BackgroundCommand" });
export type BackgroundCommand = z.infer<typeof BackgroundCommand>;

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
