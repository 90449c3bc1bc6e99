import * as z from "zod";
import { Id, Path, type MethodTable } from "../../protocol/spec";
import { Task } from "../delegation/protocol";

const DreamGate = z.enum(["disabled", "running", "tooSoon", "tooFewSessions"]).nullable();

export const dreamMethods = {
  "dream/state": {
    summary: "When a project last dreamt, and what holds an automatic dream back.",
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
    summary: "Start a task that reads the project's recent sessions and proposes memories. One runs at a time.",
    params: z.strictObject({
      cwd: Path,
      sessionId: Id.optional().describe("Whose model to use. It does not count towards the gate."),
      extraContext: z.string().max(20_000).optional(),
      auto: z.boolean().optional().describe("Only if the gates are open."),
    }),
    result: z.object({ task: Task.nullable(), blockedBy: DreamGate }),
    errors: ["notFound", "folderMissing", "invalidSettings", "unknownModel"],
  },
} as const satisfies MethodTable;
