// Making and removing a worktree take several steps, and a process can be killed between any two. So each first
// claims the worktree in the store. While that claim stands, no other process touches the worktree, and once its
// process has died, any other clears away what is left.

import { setTimeout as sleep } from "node:timers/promises";
import type { Worktree } from "../../../../shared/protocol/worktree";
import type { Services } from "../../../core/services";
import { DocumentClaims } from "../../../platform/store/claims";

const DOCUMENT = "worktree intents";
const RETRY_MS = 50;

export type Place = Pick<Worktree, "path" | "repository" | "branch">;

/** What is to be cleared away if the work is cut short. */
export interface Intent extends Place {
  /** Undefined until a new worktree has its session. */
  sessionId?: string;
  /** Otherwise the branch stays if it has commits that no other has. */
  dropsCommits?: boolean;
  recordedAt: number;
}

/** The key of a claim is the worktree's path. */
export function intentsOf(services: Pick<Services, "store" | "hosts">): DocumentClaims<Intent> {
  return new DocumentClaims(services, DOCUMENT);
}

/** Waits for any other process that is at work there. Returns the intent that was left unfinished, if there is one. */
export async function recordIntent(
  services: Services,
  intent: Omit<Intent, "recordedAt">,
): Promise<Intent | undefined> {
  for (;;) {
    const claimed = await intentsOf(services).claim(intent.path, { ...intent, recordedAt: Date.now() });
    if (claimed) return claimed.replaced;
    await sleep(RETRY_MS);
  }
}
