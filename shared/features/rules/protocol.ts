import * as z from "zod";
import { OfSession, type MethodTable } from "../../protocol/spec";

export const ruleMethods = {
  "rule/why": {
    summary: "List each rule file, whether it was added to the session's context, and why.",
    params: OfSession,
    result: z.object({
      items: z.array(
        z.object({
          path: z.string(),
          scope: z.enum(["user", "project"]),
          priority: z.number(),
          applies: z.boolean(),
          why: z.string(),
        }),
      ),
      problems: z.array(z.string()),
    }),
    errors: ["notFound"],
  },
} as const satisfies MethodTable;
