import * as z from "zod";
import { PermissionMode } from "./approval";
import { Image } from "./model";
import { Id, MAX_MESSAGE_CHARACTERS, Nothing, Path, type MethodTable } from "./spec";

const Text = z.string().max(MAX_MESSAGE_CHARACTERS);

export const Attachment = z
  .strictObject({
    path: Path.describe("Absolute, or relative to the session's `cwd`. With `text` or `image`, only a label."),
    selection: z
      .strictObject({ startLine: z.int().min(1), endLine: z.int().min(1), text: Text })
      .optional()
      .describe("Without it, the server reads the first page of the file."),
    text: Text.optional().describe("Content that is no file, such as a terminal's output."),
    image: z.string().optional().describe("A PNG, JPEG, GIF or WebP in base64."),
  })
  .meta({ id: "Attachment" });
export type Attachment = z.infer<typeof Attachment>;

export const SlashCall = z.object({ name: z.string(), arguments: z.string() });
export type SlashCall = z.infer<typeof SlashCall>;

export const KnownFile = z
  .object({
    path: z.string(),
    version: z.string(),
    unread: z
      .array(z.object({ from: z.number(), to: z.number() }))
      .optional()
      .describe("The lines that the model was not shown."),
  })
  .describe("The file that the model now knows.");
export type KnownFile = z.infer<typeof KnownFile>;

export const Message = z
  .object({
    messageId: z.string().describe("Also the idempotency key."),
    turnId: z.string().describe("The turn that it starts, unless it steers a running one."),
    source: z
      .enum(["user", "agent", "task", "goal", "trigger", "watchdog"])
      .describe("Only `user` carries the user's authority."),
    from: z
      .object({ id: z.string(), name: z.string() })
      .optional()
      .describe("The agent, the background command, or a trigger's thread and source."),
    outcome: z.string().optional().describe("Of a `task`: how it ended."),
    chatter: z.number().optional().describe("Grows as agents answer each other, which is how they are stopped."),
    triggers: z.number().optional().describe("How many of its thread it stands for."),
    modeLimit: PermissionMode.optional().describe("The widest mode from here on, until the user speaks."),
    isAutomated: z.boolean().optional().describe("It is sent for a trigger, or on Tiller's own initiative."),
    cwd: z.string().optional().describe("The folder that the user spoke from, to the Router."),
    delivery: z.enum(["queue", "steer", "later"]).describe("`later` joins a turn, and starts none."),
    text: z.string(),
    attachments: z.array(
      z.object({
        path: z.string(),
        lines: z.string().optional(),
        text: z.string(),
        image: Image.optional(),
        file: KnownFile.optional(),
        comment: z.string().optional().describe("What the user says of these lines in a review."),
        isRefused: z.boolean().optional().describe("Then `text` says why."),
      }),
    ),
    expansion: z
      .string()
      .optional()
      .describe("The prompt that a slash command stands for, which the model gets instead."),
    command: SlashCall.optional().describe("A slash command that Tiller carries out itself. The model never sees it."),
    acceptedBy: z.string().describe("The server process that took it in, and will run its turn."),
  })
  .meta({ id: "Message" });
export type Message = z.infer<typeof Message>;

export const TurnStatus = z.enum(["completed", "cancelled", "failed", "interrupted"]).meta({ id: "TurnStatus" });
export type TurnStatus = z.infer<typeof TurnStatus>;

const Say = z.strictObject({
  sessionId: Id,
  text: Text.regex(/\S/, "the message is empty"),
  attachments: z.array(Attachment).max(50).optional(),
  messageId: Id.optional().describe("An idempotency key: a repeat succeeds and sends nothing."),
  cwd: Path.optional().describe("To the Router: the folder that you speak from."),
  ifSeq: z.int().min(0).optional().describe("Only if the session's last event is still this one."),
});
const Accepted = z.object({ turnId: z.string(), messageId: z.string() });

export const turnMethods = {
  "turn/start": {
    summary: "Start a turn, after any that run or wait in this session. Returns once the message is stored.",
    params: Say,
    result: Accepted,
    errors: ["notFound", "readOnly", "staleRevision", "folderMissing"],
  },
  "turn/steer": {
    summary: "Say something to the running turn, which reads it at its next tool boundary. Starts a turn if none runs.",
    params: Say,
    result: Accepted,
    errors: ["notFound", "readOnly", "staleRevision", "folderMissing"],
  },
  "turn/cancel": {
    summary:
      "Stop the running turn, the commands that it began in the foreground, and the session's agents. Queued messages and the goal wait until the user speaks again.",
    params: z.strictObject({ sessionId: Id, text: Text.optional().describe("A reason, for the log.") }),
    result: z.object({ turnId: z.string().nullable().describe("Null if no turn was running.") }),
    errors: ["notFound"],
  },
  "message/withdraw": {
    summary: "Take back a message that the model has not been sent.",
    params: z.strictObject({ sessionId: Id, messageId: Id }),
    result: Nothing,
    errors: ["notFound"],
  },
} as const satisfies MethodTable;
