import * as z from "zod";
import { Id, type MethodTable } from "../../protocol/spec";

export const MAX_FOUND_ROWS = 1000;

export const findMethods = {
  "session/find": {
    summary:
      "Find a text in the current conversation, in any letter case. It searches tool calls and their results too.",
    params: z.strictObject({
      sessionId: Id,
      query: z.string().max(500).regex(/\S/, "it is empty"),
      beforeSeq: z.int().min(1).optional().describe("Search only the rows that begin before this event."),
    }),
    result: z.object({
      items: z
        .array(
          z.object({
            id: z.string().describe("The row of the transcript."),
            seq: z.number().describe("The event with which the row begins."),
            count: z.number(),
          }),
        )
        .describe(`The latest ${MAX_FOUND_ROWS} rows that have the text, oldest first.`),
      hasMore: z.boolean(),
    }),
    errors: ["notFound"],
  },
} as const satisfies MethodTable;
