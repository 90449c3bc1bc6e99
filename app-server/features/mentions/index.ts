import type { fileMethods } from "../../../shared/protocol/file";
import type { SessionState } from "../../../shared/protocol/session";
import type { Attachment, Message } from "../../../shared/protocol/turn";
import type { Handlers } from "../../core/server";
import type { Services } from "../../core/services";
import { PROJECT_FILES } from "../../core/tools/search";
import { requireFolder } from "../../platform/environment/paths";

const MAX_FILES = 200_000;
const MAX_SUGGESTIONS = 20;

export function mentionHandlers({
  store,
  environments: { local },
}: Services): Pick<Handlers, keyof typeof fileMethods> {
  return {
    "blob/read": async ({ blobId, offset = 0, length = Infinity }) => ({
      base64: (await store.blobs.get(blobId)).subarray(offset, offset + length).toString("base64"),
    }),

    async "file/search"({ cwd, query }) {
      const args = [...PROJECT_FILES, "--files"];
      const { lines } = await local.search({ cwd: await requireFolder(local, cwd), args, maxLines: MAX_FILES });
      if (!query.trim()) return { paths: lines.sort(shallowFirst).slice(0, MAX_SUGGESTIONS) };
      const { default: fuzzysort } = await import("fuzzysort");
      const paths = fuzzysort.go(query, lines, { limit: MAX_SUGGESTIONS }).map(({ target }) => target);
      fuzzysort.cleanup(); // It would keep every path that it has seen.
      return { paths };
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

function shallowFirst(a: string, b: string): number {
  const rank = (path: string): number => Number(path.includes("/")) + 2 * Number(path.startsWith("."));
  return rank(a) - rank(b) || (a < b ? -1 : 1);
}
