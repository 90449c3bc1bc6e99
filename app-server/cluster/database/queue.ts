// The cluster's queue, on pg-boss. It hands each entry to one worker node, and to another when that node's heartbeat
// stops.

import type { Kysely } from "kysely";
import { fromKysely, PgBoss, type Job } from "pg-boss";
import { serverLog } from "../../platform/server-log";
import type { Tables } from "../../platform/store/migrations";
import type { Bus } from "./bus";
import type { Role } from "./members";
import { SCHEMA, type Postgres } from "./postgres";

/**
 * The data of each queue's entries. An entry of `turns` advances a session. An entry of `keepers` makes a node the
 * leader of one space, which runs its trigger sources, such as schedules. The queues' names are stored.
 */
export interface Queues {
  turns: { space: string; sessionId: string };
  keepers: { space: string };
}

/**
 * `lost` aborts once the entry may have passed to another node. Resolving with "again" puts the entry back in the
 * queue.
 */
export type EntryHandler<Q extends keyof Queues> = (
  data: Queues[Q],
  id: string,
  lost: AbortSignal,
) => Promise<"again" | void>;

const DAY_SECONDS = 86_400;
/** Ten seconds is the shortest heartbeat that pg-boss accepts. Each takeover uses up a retry, hence the high limit. */
const QUEUE_OPTIONS = {
  heartbeatSeconds: 10,
  retryLimit: 1_000_000,
  retryDelay: 0,
  expireInSeconds: 13 * DAY_SECONDS,
  retentionSeconds: 365 * DAY_SECONDS,
  deleteAfterSeconds: 3600,
};
const HEARTBEAT_MS = 2000;
const POLL_MS = 500;
const TOPIC = "jobs";

export class ClusterQueue {
  private readonly boss: PgBoss;
  private lastReport = 0;

  constructor(
    private readonly postgres: Postgres,
    private readonly bus: Bus,
    role: Role,
  ) {
    this.boss = new PgBoss({
      connectionString: postgres.config.connectionString,
      schema: `${SCHEMA}_jobs`,
      max: 3,
      schedule: false,
      supervise: role === "worker",
      superviseIntervalSeconds: 1,
      monitorIntervalSeconds: 1,
    });
    this.boss.on("error", (error) => this.report(error));
  }

  async start(): Promise<void> {
    await this.boss.start();
    await this.boss.createQueue("turns", QUEUE_OPTIONS);
    await this.boss.createQueue("keepers", { ...QUEUE_OPTIONS, policy: "exclusive" });
  }

  /** Adds the entry in the transaction of the events that cause it, so that no wake-up is lost. */
  async addTurn(transaction: Kysely<Tables>, id: string, data: Queues["turns"]): Promise<void> {
    await this.boss.send("turns", data, { id, db: fromKysely(transaction) });
  }

  /** Asks for a leader for the space. Does nothing while the space already has such an entry. */
  async requestLeader(space: string): Promise<void> {
    await this.boss.send("keepers", { space }, { singletonKey: space, db: fromKysely(this.postgres.db) });
  }

  wakeWorkerNodes(): void {
    this.bus.publish(TOPIC, null);
  }

  /**
   * Handles entries until `stop` aborts, and resolves when the last one has ended. pg-boss's own `work` is not used,
   * because it would poll once for each entry that may run concurrently.
   */
  async work<Q extends keyof Queues>(
    queue: Q,
    concurrency: number,
    handle: EntryHandler<Q>,
    stop: AbortSignal,
  ): Promise<void> {
    const { boss } = this;
    const held = new Map<Job<Queues[Q]>, AbortController>();
    let wake = (): void => undefined;

    const runEntry = async (entry: Job<Queues[Q]>): Promise<void> => {
      const lost = new AbortController();
      held.set(entry, lost);
      await handle(entry.data, entry.id, lost.signal)
        .then((outcome) => boss[outcome === "again" ? "fail" : "complete"](queue, attemptOf(entry)))
        // The entry's heartbeat stops, so pg-boss offers it again after a pause.
        .catch((error: unknown) => serverLog(`Cannot finish queue entry ${entry.id}`, error));
      held.delete(entry);
      if (held.size === concurrency - 1 || stop.aborted) wake();
    };
    const sendHeartbeats = async (): Promise<void> => {
      const all = [...held];
      if (!all.length) return;
      const attempts = all.map(([entry]) => attemptOf(entry));
      const { affected } = await boss.touch(queue, attempts);
      if (affected === all.length) return;
      // Some entry has passed to another node. Touching each by itself shows which.
      for (const [entry, lost] of all)
        if (held.has(entry) && !(await boss.touch(queue, attemptOf(entry))).affected) lost.abort();
    };
    const fetchEntries = (batchSize: number): Promise<Job<Queues[Q]>[]> =>
      boss.fetch<Queues[Q]>(queue, { batchSize }).catch((error) => {
        this.report(error);
        return [];
      });

    const timers = [
      setInterval(() => wake(), POLL_MS),
      setInterval(() => void sendHeartbeats().catch((error) => this.report(error)), HEARTBEAT_MS),
    ];
    const stopListening = queue === "turns" ? await this.bus.listen(TOPIC, () => wake()) : undefined;
    while (!stop.aborted || held.size) {
      const woken = new Promise<void>((resolve) => (wake = resolve));
      // Fetch only a few at a time, so that a burst is shared among the worker nodes.
      const batchSize = stop.aborted ? 0 : Math.min(5, concurrency - held.size);
      const entries = batchSize ? await fetchEntries(batchSize) : [];
      for (const entry of entries) void runEntry(entry);
      if (!entries.length) await woken;
    }
    timers.forEach(clearInterval);
    stopListening?.();
  }

  close(): Promise<void> {
    return this.boss.stop({ graceful: false });
  }

  /** Logs at most one error a minute, because every poll fails while the database is down. */
  private report(error: unknown): void {
    if (Date.now() - this.lastReport < 60_000) return;
    this.lastReport = Date.now();
    serverLog("The queue reports an error", error);
  }
}

function attemptOf({ id, retryCount }: Job<unknown>): { id: string; retryCount: number } {
  return { id, retryCount };
}
