// After an apply into an editor's unsaved buffer, the worktree has the only copy on disk until the user saves.

import { join } from "node:path";
import type { SessionEvent } from "../../../../shared/protocol/events";
import type { SessionState } from "../../../../shared/protocol/session";
import type { Worktree } from "../../../../shared/protocol/worktree";
import { readEditorState } from "../../../core/files/buffers";
import type { Services } from "../../../core/services";
import { Checkout, type PlacedEntry } from "../../../platform/environment/checkout";

/** The files that count as applied and whose disk lacks the change, each with its entry from before the apply. */
export async function unsavedApplies(
  { store, environment }: Services,
  state: SessionState,
  { repository, base }: Worktree,
): Promise<PlacedEntry[]> {
  const user = new Checkout(environment, repository);
  const latest = new Map<string, SessionEvent<"changes.applied">>();
  for (const event of await store.eventsOfType(state.sessionId, ["changes.applied"]))
    for (const path of event.paths) latest.set(path, event);

  const found: PlacedEntry[] = [];
  for (const event of new Set(latest.values())) {
    for (const { path, version } of (event.unsaved ?? []).filter(({ path }) => latest.get(path) === event)) {
      const file = await environment.readFile({ path: join(repository, path) }).catch(() => null);
      // The base no longer has the change once the apply is undone, or is back in the review.
      if ((file?.version ?? null) !== version || (await user.pathsBetween(event.base, base)).includes(path)) continue;
      const change = (await user.entriesBetween(event.previousBase ?? base, event.base)).find(
        (one) => one.path === path,
      );
      if (change) found.push({ path, entry: change.before });
    }
  }
  return found;
}

/** Puts back into the review what went into a buffer that has since been closed without saving. */
export async function reopenDroppedApplies(
  services: Services,
  state: SessionState,
  worktree: Worktree,
): Promise<Partial<Pick<Worktree, "base">>> {
  const { environment } = services;
  const dropped: PlacedEntry[] = [];
  for (const one of await unsavedApplies(services, state, worktree))
    if (!(await readEditorState(environment, join(worktree.repository, one.path))).buffer) dropped.push(one);
  if (!dropped.length) return {};
  const own = new Checkout(environment, worktree.path);
  return { base: await own.hold(worktree.branch, await own.amend(worktree.base, dropped)) };
}
