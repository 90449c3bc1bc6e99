import * as z from "zod";
import { Image } from "./model";
import { Id, OfSession, type MethodTable } from "./spec";

export const Compaction = z.object({
  trigger: z.enum(["auto", "reactive", "manual"]),
  summary: z.string(),
  keptFromSeq: z.number().describe("The model still has the messages from this event on, word for word."),
  tokensBefore: z.number().describe("The estimated size of the context before the compaction."),
  tokensAfter: z.number().describe("The estimated size of the context after the compaction."),
  continuity: z
    .object({
      request: z.string().describe("The user's messages of the running turn, if the summary replaced them."),
      images: z.array(Image),
      changedFiles: z.array(z.string()),
      openTodos: z.array(z.string()),
    })
    .describe("Tiller carries these over itself, whatever the summary says."),
});
export type Compaction = z.infer<typeof Compaction>;

export const contextMethods = {
  "session/compact": {
    summary:
      "Replace the older conversation with a summary. Only the model's context changes. The method returns when the compaction has ended.",
    params: z.strictObject({
      sessionId: Id,
      force: z
        .boolean()
        .optional()
        .describe(
          "If false, the session is compacted only if its context is nearly full, and compaction has not failed three times in a row. Default: true.",
        ),
      summaryInstructions: z.string().max(20_000).optional(),
    }),
    result: z.object({
      compacted: z.boolean(),
      reason: z.enum(["compacted", "notNeeded", "breakerOpen", "failed", "cancelled"]),
      error: z.string().optional(),
      consecutiveFailures: z.number(),
      compaction: Compaction.optional(),
    }),
    errors: ["notFound", "turnRunning"],
  },
  "session/compactions": {
    summary: "List a session's compactions, oldest first.",
    params: OfSession,
    result: z.object({
      items: z.array(z.object({ seq: z.number(), at: z.number(), ...Compaction.shape })),
      consecutiveFailures: z.number(),
    }),
    errors: ["notFound"],
  },
} as const satisfies MethodTable;

export const SessionMemory = z.object({
  notes: z.string(),
  upToSeq: z.number().describe("The last event that the notes cover."),
});
export type SessionMemory = z.infer<typeof SessionMemory>;
