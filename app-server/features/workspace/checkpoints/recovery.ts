// Finishes the file changes that a killed process or a full disk left incomplete, before anything else reads or changes
// a session's files.

import type { SessionEvent } from "../../../../shared/protocol/events";
import type { SessionState } from "../../../../shared/protocol/session";
import { ownerOf } from "../../../../shared/state/session";
import { finishInterrupted, interruptedOf } from "../../../core/files/transaction";
import type { Services } from "../../../core/services";
import { recordChanges, type Observation } from "./observation";

/** The watches of this process whose changes could not be recorded, as on a full disk. Each is `sessionId@seq`. */
const postponed = new Set<string>();

/** The caller holds the session's lock in `services.locks`. */
export async function recoverFiles(services: Services, sessionId: string): Promise<SessionState> {
  const state = await services.log.recover(sessionId);
  await finishInterrupted(services, state);
  for (const orphan of await orphansOf(services, sessionId)) {
    const { callId, subject, seq, at, snapshots = [], named = [], isInBackground = false } = orphan;
    await recordOrPostpone(services, {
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

/** After a failure the snapshots stay on the disk, and the next `recoverFiles` starts from them again. */
export async function recordOrPostpone(services: Services, observation: Observation): Promise<void> {
  const { state, seq, snapshots } = observation;
  const key = `${ownerOf(state)}@${seq}`;
  try {
    await recordChanges(services, observation);
    postponed.delete(key);
  } catch (error) {
    for (const { snapshotId } of snapshots) await services.environment.dropSnapshot({ snapshotId, keepsFiles: true });
    postponed.add(key);
    throw error;
  }
}

export async function needsRecovery(services: Services, sessionId: string): Promise<boolean> {
  return Boolean(await interruptedOf(services, sessionId)) || (await orphansOf(services, sessionId)).length > 0;
}

/** The calls whose changes were not recorded, and that nobody is watching any more. */
async function orphansOf({ store, hosts }: Services, sessionId: string): Promise<SessionEvent<"files.watching">[]> {
  const events = await store.eventsOfType(sessionId, ["files.watching", "files.watched"]);
  const closed = new Set(events.flatMap((event) => (event.type === "files.watched" ? event.ofSeq : [])));
  return events.flatMap((event) => {
    if (event.type !== "files.watching" || !event.host || closed.has(event.seq)) return [];
    return postponed.has(`${sessionId}@${event.seq}`) || !hosts.isAlive(event.host) ? event : [];
  });
}
