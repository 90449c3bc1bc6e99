import { summaryOf } from "../../../shared/state/status";
import type { Peer } from "../server";
import type { Services } from "../services";

/** Keeps a peer's list of sessions current. A slow peer gets only the latest summary of each. */
export function watchSessions({ log, features }: Services, peer: Peer, project: string | undefined): void {
  const known = new Map<string, { revision: number; text: string }>();
  const unsent = new Map<string, ReturnType<typeof summaryOf>>();
  let isSending = false;

  async function send(): Promise<void> {
    isSending = true;
    for (const [sessionId, session] of unsent) {
      unsent.delete(sessionId);
      await peer.notify("session/changed", { session });
    }
    isSending = false;
  }

  const stop = log.onChange(({ state, revision }) => {
    const last = known.get(state.sessionId);
    if ((project !== undefined && state.project !== project) || (last && revision <= last.revision)) return;
    const summary = summaryOf(state);
    const text = JSON.stringify({ ...summary, updatedAt: undefined, ofFeatures: features.watchedState(state) });
    known.set(state.sessionId, { revision, text });
    if (text === last?.text) return;
    unsent.set(state.sessionId, summary);
    if (!isSending) send().catch(() => peer.release("watch"));
  });
  const stopDeletions = log.onDelete((sessionId) => {
    unsent.delete(sessionId);
    peer.notify("session/deleted", { sessionId }).catch(() => peer.release("watch"));
  });
  peer.hold("watch", () => {
    stop();
    stopDeletions();
  });
}
