import * as z from "zod";
import { Id, MAX_MESSAGE_CHARACTERS, Nothing, Path, type MethodTable } from "./spec";

export const MAX_ATTACHMENTS = 50;

const Text = z.string().max(MAX_MESSAGE_CHARACTERS);

export const Attachment = z
  .strictObject({
    path: Path.describe(
      "The path is absolute, or relative to the session's `cwd`. A folder stands for the list of its files. With `text` or `image`, it is only a label.",
    ),
    selection: z
      .strictObject({ startLine: z.int().min(1), endLine: z.int().min(1), text: Text })
      .optional()
      .describe("Without a selection, the server reads the first page of the file."),
    text: Text.optional().describe("Content that is not a file, such as a terminal's output."),
    image: z.string().optional().describe("A PNG, JPEG, GIF or WebP image in base64."),
    mention: z.string().max(1000).optional().describe("The @-mention that the client has resolved to this."),
  })
  .meta({ id: "Attachment" });
export type Attachment = z.infer<typeof Attachment>;

const SendMessageParams = z
  .strictObject({
    sessionId: Id,
    text: Text.describe("It may be empty if something is attached."),
    attachments: z.array(Attachment).max(MAX_ATTACHMENTS).optional(),
    readsMentions: z
      .boolean()
      .optional()
      .describe("Also attach what the text names as `@FILE`, `@FILE:12-20` or `@FOLDER/`."),
    messageId: Id.optional().describe("This is an idempotency key, so a repeat succeeds and sends nothing."),
    cwd: Path.optional().describe("For a message to the Router, this is the folder that you send it from."),
    isHeadless: z
      .boolean()
      .optional()
      .describe("Nobody can answer an approval or a question, and the model is told so."),
    ifSeq: z.int().min(0).optional().describe("Send the message only if this is still the session's last event."),
  })
  .refine(({ text, attachments }) => /\S/.test(text) || attachments?.length, {
    path: ["text"],
    message: "the message is empty",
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
  "turn/retry": {
    summary:
      "Ask the model again now. This ends the wait after a failed request, or gives up on a request that is still open. If the last turn failed, or was stopped or interrupted, a new turn continues its work, with no message from the user.",
    params: z.strictObject({ sessionId: Id }),
    result: z.object({ turnId: z.string().optional().describe("The new turn, if one was started.") }),
    errors: ["notFound", "readOnly"],
  },
  "message/sendHeld": {
    summary: "Send the user's messages that a stop has held, in their order and under new ids.",
    params: z.strictObject({ sessionId: Id }),
    result: Nothing,
    errors: ["notFound", "readOnly"],
  },
  "message/withdraw": {
    summary: "Withdraw a message that has not been sent to the model.",
    params: z.strictObject({ sessionId: Id, messageId: Id }),
    result: Nothing,
    errors: ["notFound"],
  },
} as const satisfies MethodTable;
