// From a stored trigger to its fate: bursts are merged, judged, and handed on. Threads go side by side.

import PQueue from "p-queue";
import { messageOf, SpendPaused } from "../../../../shared/protocol/errors";
import type { Services } from "../../../core/services";
import type { Batch } from "../../../core/sessions/batch";
import { serverLog } from "../../../platform/server-log";
import type { StoredTrigger } from "../../../platform/store/triggers";
import { ensureDispatch, followersOf } from "../../agents/router";
import type { Speculate } from "../speculation";
import { automationPause } from "../spend";
import { deliver, keep, reasonToHoldBack, route, settle, stillPending } from "./delivery";
import { judge } from "./judge";

const MAX_BURST = 50;
/** A source that never falls quiet is still heard, after this many of its waits. */
const MAX_WAITS = 10;
const PARALLEL_JUDGES = 4;

interface Burst {
  triggers: StoredTrigger[];
  deadline: number;
  timer?: NodeJS.Timeout;
  end: () => void;
}

export class Pipeline {
  private readonly bursts = new Map<string, Burst>();
  private readonly underWay = new Set<Promise<void>>();
  private readonly judges = new PQueue({ concurrency: PARALLEL_JUDGES });
  private readonly closing = new AbortController();

  constructor(
    private readonly services: Services,
    private readonly speculate: Speculate,
    private readonly onChange: () => void,
  ) {}

  add(trigger: StoredTrigger, quietSeconds: number): void {
    if (this.closing.signal.aborted) return;
    const { project, threadId, source, isOutside, isReleased, policy } = trigger;
    const key = JSON.stringify([project, threadId, source, isOutside, isReleased, policy]);
    const burst = this.bursts.get(key) ?? this.open(key, trigger, Date.now() + 1000 * MAX_WAITS * quietSeconds);
    clearTimeout(burst.timer);
    if (burst.triggers.push(trigger) === MAX_BURST) burst.end();
    else burst.timer = setTimeout(burst.end, Math.min(1000 * quietSeconds, Math.max(0, burst.deadline - Date.now())));
  }

  isBusy(): boolean {
    return this.underWay.size > 0;
  }

  async idle(): Promise<void> {
    while (this.isBusy()) await Promise.all(this.underWay);
  }

  /** What is still pending stays so, for the next process. */
  close(): Promise<void> {
    this.closing.abort();
    for (const burst of this.bursts.values()) burst.end();
    return this.idle();
  }

  private open(key: string, { project, threadId }: StoredTrigger, deadline: number): Burst {
    const burst: Burst = { triggers: [], deadline, end: () => undefined };
    const done = new Promise<void>((resolve) => {
      burst.end = () => {
        clearTimeout(burst.timer);
        this.bursts.delete(key);
        resolve();
      };
    })
      .then(() => this.services.locks.run(`${threadId} in ${project}`, () => this.seeThrough(burst.triggers)))
      .catch((error: unknown) => serverLog(`Cannot store the fate of a trigger on ${threadId}`, error))
      .finally(() => {
        this.underWay.delete(done);
        this.onChange();
      });
    this.underWay.add(done);
    this.bursts.set(key, burst);
    return burst;
  }

  private async seeThrough(burst: StoredTrigger[]): Promise<void> {
    const { signal } = this.closing;
    const [{ services }, last] = [this, burst.at(-1)];
    if (!last || signal.aborted) return;
    const { project, threadId, policy, isReleased } = last;
    const withPending = <T>(work: (batch: Batch, pending: StoredTrigger[]) => Promise<T>): Promise<T> =>
      services.log.transact(async (batch) => work(batch, await stillPending(batch, burst)));
    const end = (fate: Parameters<typeof settle>[2]): Promise<void> =>
      withPending((batch, pending) => settle(batch.store, pending, fate));
    const keepPending = (): Promise<void> => withPending((batch, pending) => keep(batch.store, pending));

    try {
      if (await automationPause(services)) return await keepPending();
      if (policy && !isReleased) {
        const { act, reason } = await this.judges.add(() => judge(services, policy, burst, signal));
        if (!act) return await end({ fate: "filtered", reason: reason || "The source's policy keeps it out." });
      }
      const holdBack = await reasonToHoldBack(services.store, last);
      if (holdBack) return await end({ fate: "failed", reason: holdBack });

      if (!isReleased && !(await followersOf(services.store, project, threadId)).length) {
        const tried = await this.speculate(last);
        if ("sessionId" in tried)
          return await end({
            fate: "speculated",
            reason: "A fix is tried in a throwaway worktree.",
            sessionIds: [tried.sessionId],
          });
        if (last.isUnrouted) return await end({ fate: "ignored", reason: tried.refusal });
      }
      if (await withPending(deliver)) return;
      await ensureDispatch(services, project, threadId);
      await withPending(async (batch, pending) => (await deliver(batch, pending)) || route(batch, pending));
    } catch (error) {
      if (error instanceof SpendPaused) await keepPending();
      else if (!signal.aborted) await end({ fate: "failed", reason: messageOf(error) });
    }
  }
}
