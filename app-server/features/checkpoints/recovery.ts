// Finishes what a killed process left undone to a session's files, before anything else reads or changes them.

import type { SessionEvent } from "../../../shared/protocol/events";
import type { SessionState } from "../../../shared/protocol/session";
import { finishInterrupted, interruptedOf } from "../../core/files/transaction";
import type { Services } from "../../core/services";
import { recordChanges } from "./observation";

/** The caller holds the session's lock in `fileWork`. */
export async function recoverFiles(services: Services, sessionId: string): Promise<SessionState> {
  const state = await services.log.recover(sessionId);
  await finishInterrupted(services, state);
  for (const { callId, subject, seq, at, snapshots = [], named = [], isInBackground = false } of await orphansOf(
    services,
    sessionId,
  )) {
    await recordChanges(services, {
      state,
      callId,
      subject,
      seq,
      startedAt: at,
      revision: 0,
      snapshots,
      evidence: { named },
      isInBackground,
      uncovered: [],
      overlaps: new Set(),
      saves: new Map(),
    });
  }
  return services.log.state(sessionId);
}

export async function needsRecovery(services: Services, sessionId: string): Promise<boolean> {
  return Boolean(await interruptedOf(services, sessionId)) || (await orphansOf(services, sessionId)).length > 0;
}

/** The calls whose snapshots were taken by a process that died before it recorded their changes. */
async function orphansOf({ store, hosts }: Services, sessionId: string): Promise<SessionEvent<"files.watching">[]> {
  const events = await store.eventsOfType(sessionId, ["files.watching", "files.watched"]);
  const closed = new Set(events.flatMap((event) => (event.type === "files.watched" ? event.ofSeq : [])));
  return events.flatMap((event) =>
    event.type === "files.watching" && event.host && !closed.has(event.seq) && !hosts.isAlive(event.host) ? event : [],
  );
}
