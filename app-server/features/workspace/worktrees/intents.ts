// Making and removing a worktree take several steps, and a process can be killed between any two. So each first
// claims the worktree in the store. While that claim stands, no other process touches the worktree, and once its
// process has died, any other cleans up what is left.

import { setTimeout as sleep } from "node:timers/promises";
import type { Worktree } from "../../../../shared/protocol/worktree";
import type { Services } from "../../../core/services";
import { DocumentClaims } from "../../../platform/store/claims";

const DOCUMENT = "worktree intents";
const RETRY_MS = 50;

export type WorktreeLocation = Pick<Worktree, "path" | "repository" | "branch">;

/** What to clean up if the work is interrupted. */
export interface Intent extends WorktreeLocation {
  /** Undefined until a new worktree has its session. */
  sessionId?: string;
  /** Unless this is set, the branch stays if it has commits that no other branch has. */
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
