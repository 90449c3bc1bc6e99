// Where the Router may start a worker: only in a folder that the user has worked in.

import { basename } from "node:path";
import type { SessionState } from "../../../../shared/protocol/session";
import type { Message } from "../../../../shared/protocol/turn";
import { ToolError } from "../../../core/tools/tool";
import type { Store } from "../../../platform/store/store";

const RECENT_SESSIONS = 100;
const RECENT_MESSAGES = 20;

/** A nudge from the Watchdog and a retry are passed over, so that the user's folder and attachments still apply. */
export async function latestMessageOf(store: Store, { sessionId }: SessionState): Promise<Message | undefined> {
  const delivered = await store.latestOfType(sessionId, "message.delivered", RECENT_MESSAGES);
  return delivered.find(({ message }) => message.source !== "watchdog" && !message.isRetry)?.message;
}

export async function defaultFolderOf(store: Store, router: SessionState): Promise<string | undefined> {
  const { cwd } = router.metadata;
  return (await latestMessageOf(store, router))?.cwd ?? (typeof cwd === "string" ? cwd : undefined);
}

export async function knownProjects(store: Store): Promise<string[]> {
  const recent = await store.sessions({ kinds: ["chat", "worker"], archived: false }, RECENT_SESSIONS);
  const paths = [...(await store.projects.all()).map(({ path }) => path), ...recent.map(({ state }) => state.project)];
  return [...new Set(paths)].sort();
}

export async function workerFolderFor(store: Store, caller: SessionState, wanted: string | undefined): Promise<string> {
  if (caller.kind === "dispatch") return caller.project;
  const here = await defaultFolderOf(store, caller);
  if (here && !wanted) return here;
  const known = [...new Set([...(here ? [here] : []), ...(await knownProjects(store))])];
  const [found, second] = known.filter(
    (path) => path === wanted || basename(path).toLowerCase() === wanted?.toLowerCase(),
  );
  if (found && !second) return found;
  throw new ToolError(
    known.length
      ? `Name one of these projects by its path: ${known.join(", ")}. For another, the user has to open its folder.`
      : "There is no project yet. Ask the user to open a folder.",
  );
}
