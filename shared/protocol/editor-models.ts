// How a window lets the server use the editor's own language models, such as those of a Copilot subscription.

import * as z from "zod";
import type { MethodTable } from "./spec";

export const EditorModel = z
  .strictObject({
    id: z.string().min(1).max(250).describe("`VENDOR/MODEL`. A session names it as `editor/VENDOR/MODEL`."),
    name: z.string().max(250),
    maxInputTokens: z.number().min(0),
  })
  .meta({ id: "EditorModel" });
export type EditorModel = z.infer<typeof EditorModel>;

const Text = z.object({ type: z.literal("text"), text: z.string() });
const Call = z.object({ type: z.literal("toolCall"), callId: z.string(), name: z.string(), input: z.unknown() });
const Result = z.object({ type: z.literal("toolResult"), callId: z.string(), text: z.string() });

export const EditorReplyPart = z.discriminatedUnion("type", [Text, Call]);
export type EditorReplyPart = z.infer<typeof EditorReplyPart>;

export const EditorChat = z.object({
  model: z.string(),
  tools: z.array(
    z.object({ name: z.string(), description: z.string(), inputSchema: z.record(z.string(), z.unknown()) }),
  ),
  messages: z.array(
    z.object({
      role: z.enum(["user", "assistant"]),
      parts: z.array(z.discriminatedUnion("type", [Text, Call, Result])),
    }),
  ),
});
export type EditorChat = z.infer<typeof EditorChat>;

/** The requests that the server sends to a window that has offered models. */
export const editorModelRequests = {
  "editor/chat": {
    summary:
      "Ask a model of `editor/offerModels`. Send each part of its reply with `editor/chatPart`, and answer when it has ended.",
    params: EditorChat.extend({ chatId: z.string() }),
    result: z.object({ error: z.object({ code: z.string().optional(), message: z.string() }).optional() }),
    errors: [],
  },
  "editor/cancelChat": {
    summary: "Stop an `editor/chat`. Its further parts and its answer are ignored.",
    params: z.object({ chatId: z.string() }),
    result: z.object({}),
    errors: [],
  },
} as const satisfies MethodTable;

type Requests = typeof editorModelRequests;
export type EditorModelRequest = keyof Requests;
export type EditorChatOutcome = z.infer<Requests["editor/chat"]["result"]>;
export type EditorModelHandlers = {
  [R in EditorModelRequest]: (params: z.infer<Requests[R]["params"]>) => Promise<z.infer<Requests[R]["result"]>>;
};
