import type { fileMethods } from "../../../shared/protocol/file";
import type { Handlers } from "../../core/server";
import type { Services } from "../../core/services";
import type { ReadAttachments } from "../../core/sessions/inbox";
import { PROJECT_FILES } from "../../core/tools/search";
import { requireFolder } from "../../platform/environment/paths";

const MAX_FILES = 200_000;
const MAX_SUGGESTIONS = 20;

export function mentionHandlers({ environments: { local } }: Services): Pick<Handlers, keyof typeof fileMethods> {
  return {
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

export function attachmentReader(services: Services): ReadAttachments {
  return async (state, attachments) => (await import("./attachments")).readAttachments(services, state, attachments);
}

function shallowFirst(a: string, b: string): number {
  const rank = (path: string): number => Number(path.includes("/")) + 2 * Number(path.startsWith("."));
  return rank(a) - rank(b) || (a < b ? -1 : 1);
}
