import * as z from "zod";
import { Path, type MethodTable } from "../../protocol/spec";

export const mentionMethods = {
  "file/search": {
    summary: "Find the files and subfolders of a folder whose paths best match a query, to complete an @-mention.",
    params: z.strictObject({ cwd: Path, query: z.string().max(500) }),
    result: z.object({
      paths: z.array(z.string()),
      folders: z.array(z.string()).describe("Each ends in a slash."),
    }),
    errors: ["folderMissing"],
  },
} as const satisfies MethodTable;
