import * as z from "zod";
import { PermissionMode } from "./approval";
import { Image } from "./model";
import { Id, MAX_MESSAGE_CHARACTERS, Nothing, Path, type MethodTable } from "./spec";

const Text = z.string().max(MAX_MESSAGE_CHARACTERS);

export const Attachment = z
  .strictObject({
    path: Path.describe(
      "The path is absolute, or relative to the session's `cwd`. With `text` or `image`, it is only a label.",
    ),
    selection: z
      .strictObject({ startLine: z.int().min(1), endLine: z.int().min(1), text: Text })
      .optional()
      .describe("Without a selection, the server reads the first page of the file."),
    text: Text.optional().describe("Content that is not a file, such as a terminal's output."),
    image: z.string().optional().describe("A PNG, JPEG, GIF or WebP image in base64."),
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
  .describe("The version of a file that the model has seen.");
export type KnownFile = z.infer<typeof KnownFile>;

export const Message = z
  .object({
    messageId: z.string().describe("The id is also the idempotency key."),
    turnId: z.string().describe("The turn that the message starts, unless it steers a running turn."),
    source: z
      .enum(["user", "agent", "task", "goal", "trigger", "watchdog"])
      .describe("Only `user` carries the user's authority."),
    from: z
      .object({ id: z.string(), name: z.string() })
      .optional()
      .describe("The sender, which is an agent, a background command, or a trigger's thread and source."),
    outcome: z.string().optional().describe("If `source` is `task`, this says how the task ended."),
    chatter: z
      .number()
      .optional()
      .describe("A score that grows as agents answer each other. A limit on it stops an endless exchange."),
    triggers: z.number().optional().describe("The number of the thread's triggers that this message stands for."),
    modeLimit: PermissionMode.optional().describe(
      "The most permissive mode that the session may use from here until the user's next message.",
    ),
    isAutomated: z.boolean().optional().describe("The message was sent for a trigger, or on Tiller's own initiative."),
    cwd: z.string().optional().describe("The folder from which the user sent the message to the Router."),
    delivery: z
      .enum(["queue", "steer", "later"])
      .describe(
        "`queue` waits for a turn of its own, and `steer` joins the running turn. `later` joins a turn, but never starts one.",
      ),
    text: z.string(),
    attachments: z.array(
      z.object({
        path: z.string(),
        lines: z.string().optional(),
        text: z.string(),
        image: Image.optional(),
        file: KnownFile.optional(),
        comment: z.string().optional().describe("The user's review comment on these lines."),
        isRefused: z.boolean().optional().describe("If true, the attachment was refused, and `text` says why."),
      }),
    ),
    expansion: z
      .string()
      .optional()
      .describe("The prompt that a slash command stands for, which the model gets instead."),
    command: SlashCall.optional().describe("A slash command that Tiller runs itself. The model never sees it."),
    acceptedBy: z.string().describe("The server process that accepted the message, and will run its turn."),
  })
  .meta({ id: "Message" });
export type Message = z.infer<typeof Message>;

export const TurnStatus = z.enum(["completed", "cancelled", "failed", "interrupted"]).meta({ id: "TurnStatus" });
export type TurnStatus = z.infer<typeof TurnStatus>;

const SendMessageParams = z.strictObject({
  sessionId: Id,
  text: Text.regex(/\S/, "the message is empty"),
  attachments: z.array(Attachment).max(50).optional(),
  messageId: Id.optional().describe("This is an idempotency key, so a repeat succeeds and sends nothing."),
  cwd: Path.optional().describe("For a message to the Router, this is the folder that you send it from."),
  ifSeq: z.int().min(0).optional().describe("Send the message only if this is still the session's last event."),
});
const Accepted = z.object({ turnId: z.string(), messageId: z.string() });

export const turnMethods = {
  "turn/start": {
    summary:
      "Start a turn, after any that are running or queued in this session. The method returns once the message is stored.",
    params: SendMessageParams,
    result: Accepted,
    errors: ["notFound", "readOnly", "staleRevision", "folderMissing"],
  },
  "turn/steer": {
    summary:
      "Send a message to the running turn, which reads it between two tool calls. If no turn is running, one starts.",
    params: SendMessageParams,
    result: Accepted,
    errors: ["notFound", "readOnly", "staleRevision", "folderMissing"],
  },
  "turn/cancel": {
    summary:
      "Stop the running turn, the commands that it started in the foreground, and the session's agents. Queued messages and the goal wait for the user's next message.",
    params: z.strictObject({ sessionId: Id, text: Text.optional().describe("A reason to record in the log.") }),
    result: z.object({ turnId: z.string().nullable().describe("This is null if no turn was running.") }),
    errors: ["notFound"],
  },
  "message/withdraw": {
    summary: "Withdraw a message that has not been sent to the model.",
    params: z.strictObject({ sessionId: Id, messageId: Id }),
    result: Nothing,
    errors: ["notFound"],
  },
} as const satisfies MethodTable;
