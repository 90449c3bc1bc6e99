import * as z from "zod";
import { ModelRef } from "../../protocol/model";
import { Id, MAX_MESSAGE_CHARACTERS, OfWorkspace, Path, type MethodTable } from "../../protocol/spec";
import { Attachment } from "../../protocol/turn-methods";

export const inlineEditMethods = {
  "inlineEdit/start": {
    summary:
      "Have a model change one file in place, as the user's sentence asks. It returns once the turn is queued. Review the result with `diff/get`, `diff/apply` and `diff/discard`.",
    params: OfWorkspace.extend({
      path: Path.describe("The file, which is the only one that the session can change."),
      selection: Attachment.shape.selection.unwrap().describe("The lines to change, as the user sees them."),
      text: z.string().max(MAX_MESSAGE_CHARACTERS).regex(/\S/, "say what to change"),
      model: ModelRef.optional(),
      sessionId: Id.optional().describe("An earlier inline edit of the same file, which this one continues."),
    }),
    result: z.object({ sessionId: z.string(), turnId: z.string() }),
    errors: ["notFound", "folderMissing", "unknownModel", "invalidSettings", "invalidParams"],
  },
} as const satisfies MethodTable;
