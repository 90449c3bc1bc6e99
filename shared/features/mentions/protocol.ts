import * as z from "zod";
import { Id, Path, type MethodTable } from "../../protocol/spec";

export const fileMethods = {
  "file/search": {
    summary: "The files of a folder whose paths best match what was typed, for completing an @-mention.",
    params: z.strictObject({ cwd: Path, query: z.string().max(500) }),
    result: z.object({ paths: z.array(z.string()) }),
    errors: ["folderMissing"],
  },
  "file/reveal": {
    summary: "Stop masking a file's secrets in one session. From then on they go to its model, and into its log.",
    params: z.strictObject({ sessionId: Id, path: Path.describe("Absolute, or relative to the session's `cwd`.") }),
    result: z.object({ path: z.string() }),
    errors: ["notFound", "readOnly"],
  },
  "blob/read": {
    summary: "An image, a long result or an artifact's file that an event names, or a range of its bytes.",
    params: z.strictObject({ blobId: Id, offset: z.int().min(0).optional(), length: z.int().min(1).optional() }),
    result: z.object({ base64: z.string() }),
    errors: ["notFound"],
  },
} as const satisfies MethodTable;
