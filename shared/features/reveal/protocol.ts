import * as z from "zod";
import { Id, Path, type MethodTable } from "../../protocol/spec";

export const revealMethods = {
  "file/reveal": {
    summary:
      "Stop masking a file's secrets in one session. From then on they are sent to its model, and stored in its log.",
    params: z.strictObject({
      sessionId: Id,
      path: Path.describe("The path is absolute, or relative to the session's `cwd`."),
    }),
    result: z.object({ path: z.string() }),
    errors: ["notFound", "readOnly"],
  },
} as const satisfies MethodTable;

export const revealEvents = {
  "file.revealed": z
    .object({
      name: z.string(),
      paths: z.array(z.string()).describe("The paths of the file and of its copy in the worktree."),
    })
    .describe("From here on, the secrets in this file are not masked in this session."),
};
