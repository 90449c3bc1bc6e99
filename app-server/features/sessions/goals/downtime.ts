// A goal's time is the sum of the gaps between its events. A gap in which no server was running is subtracted again.

import { isGoalInProgress, spentAt } from "../../../../shared/features/goals/state";
import { rootOf } from "../../../../shared/state/session";
import type { Services } from "../../../core/services";
import type { Store } from "../../../platform/store/store";

/** This must run before interrupted turns resume, or their next step would find the time budget spent. */
export async function discountDowntime({ store, log, hosts }: Services): Promise<void> {
  /** The seconds that each interrupted goal had spent at its last event, by session. */
  async function secondsBeforeDowntime(from: Store): Promise<Map<string, number>> {
    const leased = await from.sessions({ leased: true });
    const isAlive = ({ lease }: (typeof leased)[number]): boolean => hosts.isAlive(lease.holder ?? "");
    const interrupted = leased.filter((one) => !isAlive(one)).map(({ state }) => state);
    const running = new Set(leased.filter(isAlive).map(({ state }) => rootOf(state)));
    const seconds = new Map<string, number>();
    for (const state of interrupted.filter((one) => !running.has(rootOf(one)))) {
      const lastSeen = Math.max(
        ...interrupted.filter((one) => rootOf(one) === rootOf(state)).map((one) => one.updatedAt),
      );
      // A goal that waits for its agents holds no lease itself.
      const root = state.lineage && (await from.session(rootOf(state)))?.state;
      for (const { sessionId, goal } of root ? [state, root] : [state])
        if (isGoalInProgress(goal)) seconds.set(sessionId, spentAt(goal, lastSeen).seconds);
    }
    return seconds;
  }

  if (!(await secondsBeforeDowntime(store)).size) return;
  await log.transact(async (batch) => {
    for (const [sessionId, seconds] of await secondsBeforeDowntime(batch.store))
      await batch.append(sessionId, ({ goal }) =>
        goal ? [{ type: "goal.updated", changes: { spent: { ...goal.spent, seconds } } }] : [],
      );
  });
}
