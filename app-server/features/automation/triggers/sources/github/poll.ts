// Polls GitHub. A cursor advances only once everything before it is stored, and an event that is read twice is
// recognised by its id.

import { messageOf, TillerError } from "../../../../../../shared/protocol/errors";
import { lastResumedAt } from "../../pauses";
import { sleepUntil, type SourceContext } from "../source-task";
import { GitHubApi, RequestRefused } from "./api";
import { Repository } from "./events";
import { FEEDS } from "./feeds";

/** A change can show in GitHub's lists somewhat later than its time says. */
const OVERLAP_MS = 5 * 60_000;
/** A review's comments bear the time of their drafting, and appear when it is submitted. */
const DRAFTED_WITHIN_MS = 7 * 24 * 3_600_000;

/** These times are by GitHub's clock. */
interface Cursors {
  startedAt: number;
  /** The time of the last complete read, by feed. */
  readAt: Record<string, number>;
  /** The last resumption that these cursors know of, which alone is by this machine's clock. */
  resumedAt?: number;
}

export async function pollGitHub(context: SourceContext): Promise<void> {
  const { source, signal, show } = context;
  const { repository, pollSeconds = 60 } = source;
  if (!repository) throw new TillerError("invalidSettings", "Polling needs a `repository`, as OWNER/REPOSITORY.");
  const api = new GitHubApi(context);
  while (!signal.aborted) {
    const problem = await readRound(context, api, repository).catch(messageOf);
    show(`Asks about ${repository} every ${pollSeconds} s`, problem);
    await sleepUntil(Math.max(Date.now() + pollSeconds * 1000, api.heldUntil), signal);
  }
}

/**
 * Returns the first refusal, if any. A token that may not read one list, such as the checks, still reads the others.
 */
async function readRound(context: SourceContext, api: GitHubApi, fullName: string): Promise<string | undefined> {
  const { services, name, source, emit, signal } = context;
  const { documents } = services.store;
  const key = JSON.stringify(["github", name, source.apiUrl, fullName.toLowerCase()]);
  const repository = await api.get("", Repository);
  const { now } = api;
  const stored = await documents.get<Cursors>(key);
  const resumedAt = await lastResumedAt(services.store, name);
  const cursors = stored && (stored.resumedAt ?? 0) === resumedAt ? stored : { startedAt: now, readAt: {}, resumedAt };
  const { startedAt, readAt } = cursors;
  let refusal: string | undefined;
  try {
    for (const [feed, read] of Object.entries(FEEDS)) {
      const before = (ms: number): number => Math.max(startedAt, (readAt[feed] ?? 0) - ms);
      const feedContext = {
        api,
        repository,
        changedSince: before(OVERLAP_MS),
        writtenSince: before(DRAFTED_WITHIN_MS),
      };
      try {
        for await (const event of read(feedContext)) {
          signal.throwIfAborted();
          await emit(event);
        }
        readAt[feed] = now;
      } catch (error) {
        if (!(error instanceof RequestRefused)) throw error;
        refusal ??= error.message;
      }
    }
  } finally {
    await documents.put(key, cursors);
  }
  api.endRound();
  return refusal;
}
