// The Router's own sessions: the one conversation, and a dispatch for each unclaimed thread.

import { ROUTER_ID } from "../../../../shared/features/router/ids";
import type { Draft } from "../../../../shared/protocol/events";
import type { SessionState } from "../../../../shared/protocol/session";
import type { Services } from "../../../core/services";
import type { Batch } from "../../../core/sessions/batch";
import { ensureSession } from "../../../core/sessions/create";
import { shortHash } from "../../../platform/hash";

/** These sessions have no spend cap, since a cap meant for one task would eventually end a long-lived conversation. */
const LONG_LIVED_OPTIONS = { model: "min", effort: "default", spendCap: {} } as const;

/**
 * The Router's mode is given to its workers. They change only their own worktrees, so the default is Auto.
 */
export async function ensureRouter(services: Services): Promise<SessionState> {
  const { permissionMode = "auto" } = (await services.settings.user()).settings;
  return ensureSession(services, ROUTER_ID, "router", {
    ...LONG_LIVED_OPTIONS,
    title: "Tiller",
    pinned: true,
    permissionMode,
  });
}

export function dispatchIdOf(project: string, threadId: string): string {
  return `dispatch-${shortHash(`${project}\0${threadId}`, 16)}`;
}

export async function ensureDispatch(services: Services, project: string, threadId: string): Promise<SessionState> {
  await ensureRouter(services);
  const options = { ...LONG_LIVED_OPTIONS, cwd: project, title: threadId, metadata: { threadId } };
  return ensureSession(services, dispatchIdOf(project, threadId), "dispatch", options, [
    { type: "session.assigned", assignment: { threadId } },
  ]);
}

export function threadOfDispatch({ kind, assignment }: SessionState): string | undefined {
  return kind === "dispatch" ? assignment?.threadId : undefined;
}

/** Does nothing if the user has deleted the Router's session. */
export async function appendToRouter(batch: Batch, drafts: Draft[]): Promise<void> {
  if (drafts.length && (await batch.store.session(ROUTER_ID))?.state.kind === "router")
    await batch.append(ROUTER_ID, () => drafts);
}
