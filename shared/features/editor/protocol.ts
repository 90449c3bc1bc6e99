import * as z from "zod";
import { EditorModel, EditorReplyPart } from "../../protocol/editor-models";
import { Id, Nothing, type MethodTable } from "../../protocol/spec";

export const editorMethods = {
  "editor/attach": {
    summary:
      "Declare that this client is an editor, which answers the server's `editor/…` requests until it disconnects.",
    params: z.strictObject({
      languageServers: z
        .boolean()
        .optional()
        .describe("Set this to false if the editor offers only its buffers, and no language servers."),
    }),
    result: Nothing,
    errors: [],
  },
  "editor/offerModels": {
    summary:
      "Offer the editor's own language models as the provider `editor`, until this client disconnects or offers others. Turns that wait for one continue.",
    params: z.strictObject({ models: z.array(EditorModel).max(2000) }),
    result: Nothing,
    errors: [],
  },
  "editor/chatPart": {
    summary: "Pass on the next part of the reply to an `editor/chat`.",
    params: z.strictObject({ chatId: Id, part: EditorReplyPart }),
    result: Nothing,
    errors: [],
  },
  "network/set": {
    summary:
      "Give the server the editor's network settings, which it keeps in memory. The user's settings file takes precedence.",
    params: z.strictObject({
      proxy: z.url({ protocol: /^https?$/ }).optional(),
      noProxy: z.array(z.string()).optional(),
      systemCertificates: z.boolean().optional().describe("Also trust the system's certificate authorities."),
    }),
    result: Nothing,
    errors: [],
  },
} as const satisfies MethodTable;
