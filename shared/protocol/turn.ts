import * as z from "zod";
import { Image } from "./model";
import { PermissionMode } from "./permissions";

export const SlashCall = z.object({ name: z.string(), arguments: z.string() });
export type SlashCall = z.infer<typeof SlashCall>;

export const KnownFile = z
  .object({
    path: z.string(),
    version: z.string(),
    writtenVersion: z
      .string()
      .optional()
      .describe("The version that an edit wrote, if it kept changes that the model has not seen."),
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
      .enum(["user", "agent", "task", "goal", "trigger", "watchdog", "tiller"])
      .describe(
        "Only `user` carries the user's authority. `tiller` is the server itself, such as when it sends a failed check back.",
      ),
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
    changedFiles: z.array(z.string()).optional().describe("The absolute paths of the files that file triggers report."),
    modeLimit: PermissionMode.optional().describe(
      "The most permissive mode that the session may use from here until the user's next message.",
    ),
    isUrgent: z
      .boolean()
      .optional()
      .describe("Like the user's own steering, the message moves what the turn waits for to the background."),
    isHeadless: z.boolean().optional().describe("Its sender cannot answer approvals or questions."),
    isAutomated: z.boolean().optional().describe("The message was sent for a trigger, or on Tiller's own initiative."),
    isRetry: z.boolean().optional().describe("The server wrote the message because the user called `turn/retry`."),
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
        mention: z.string().optional().describe("The @-mention of the text that it stands for."),
      }),
    ),
    unmatchedMentions: z.array(z.string()).optional().describe("The @-mentions that have attached nothing."),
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
