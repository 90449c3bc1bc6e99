import * as z from "zod";
import { Id, Path, type MethodTable } from "../../protocol/spec";
import { Task } from "../delegation/protocol";

const DreamGate = z.enum(["disabled", "running", "tooSoon", "tooFewSessions"]).nullable();

export const dreamMethods = {
  "dream/state": {
    summary: "Get the time of a project's last dream, and the reason why an automatic dream cannot start.",
    params: z.strictObject({ cwd: Path }),
    result: z.object({
      enabled: z.boolean(),
      isRunning: z.boolean(),
      lastDreamAt: z.number().nullable(),
      sessionsSince: z.number(),
      blockedBy: DreamGate,
    }),
    errors: ["folderMissing", "invalidSettings"],
  },
  "dream/start": {
    summary: "Start a task that reads the project's recent sessions and proposes memories. Only one runs at a time.",
    params: z.strictObject({
      cwd: Path,
      sessionId: Id.optional().describe(
        "The session whose model is used. It does not count towards `dreamMinSessions`.",
      ),
      extraContext: z.string().max(20_000).optional(),
      auto: z
        .boolean()
        .optional()
        .describe("If true, the dream starts only if the conditions for an automatic dream are met."),
    }),
    result: z.object({ task: Task.nullable(), blockedBy: DreamGate }),
    errors: ["notFound", "folderMissing", "invalidSettings", "unknownModel"],
  },
} as const satisfies MethodTable;
