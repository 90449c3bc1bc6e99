import type { Services } from "../../../core/services";
import { isDaemon } from "../../../platform/store/hosts";

/** A turn that still finds no key parks again. */
export async function wakeTurnsWaitingForKeys({ store, log, hosts }: Services, provider?: string): Promise<void> {
  if (!isDaemon(hosts.self)) return;
  for (const { state } of await store.sessions({ isWaiting: true })) {
    await log.append(state.sessionId, ({ turn }) => {
      const isWaiting = turn?.waitingForKey && turn.waitingForKey === (provider ?? turn.waitingForKey);
      return isWaiting ? [{ type: "turn.resumed" }] : [];
    });
  }
}
