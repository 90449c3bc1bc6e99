import type { SessionState } from "../../../../shared/protocol/session";
import type { Attachment, Message } from "../../../../shared/protocol/turn";
import type { Handlers } from "../../../core/server";
import type { Services } from "../../../core/services";
import { requireFolder } from "../../../platform/environment/paths";
import type { Suggestions } from "./suggestions";

export function mentionHandlers({
  store,
  environments: { local },
}: Services): Pick<Handlers, "file/search" | "blob/read"> {
  let suggestions: Promise<Suggestions> | undefined;
  return {
    "blob/read": async ({ blobId, offset = 0, length = Infinity }) => ({
      base64: (await store.blobs.get(blobId)).subarray(offset, offset + length).toString("base64"),
    }),

    async "file/search"({ cwd, query }) {
      const folder = await requireFolder(local, cwd);
      suggestions ??= import("./suggestions").then(({ Suggestions }) => new Suggestions(local));
      return { paths: await (await suggestions).for(folder, query) };
    },
  };
}

export async function readAttachments(
  services: Services,
  state: SessionState,
  attachments: Attachment[],
): Promise<Message["attachments"]> {
  return attachments.length ? (await import("./attachments")).readAttachments(services, state, attachments) : [];
}
