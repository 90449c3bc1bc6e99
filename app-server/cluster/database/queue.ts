// The cluster's queue is pg-boss. It hands a job to one worker, and to another when that one's heartbeat stops.

import type { Kysely } from "kysely";
import { fromKysely, PgBoss, type Job } from "pg-boss";
import { serverLog } from "../../platform/server-log";
import type { Tables } from "../../platform/store/migrations";
import type { Bus } from "./bus";
import type { Role } from "./members";
import { SCHEMA, type Postgres } from "./postgres";

/** `turns` advance a session. `keepers` run the sources of one space, such as its schedules. */
export interface Queues {
  turns: { space: string; sessionId: string };
  keepers: { space: string };
}

/** The signal aborts once the job may be another's. */
export type Handle<Q extends keyof Queues> = (
  data: Queues[Q],
  id: string,
  lost: AbortSignal,
) => Promise<"again" | void>;

const DAY_SECONDS = 86_400;
/** Ten seconds is the least that pg-boss takes. Each takeover spends a retry. */
const TERMS = {
  ...{ heartbeatSeconds: 10, retryLimit: 1_000_000, retryDelay: 0, expireInSeconds: 13 * DAY_SECONDS },
  ...{ retentionSeconds: 365 * DAY_SECONDS, deleteAfterSeconds: 3600 },
};
const BEAT_MS = 2000;
const POLL_MS = 500;
const TOPIC = "jobs";

export class Jobs {
  private readonly boss: PgBoss;
  private lastReport = 0;

  constructor(
    private readonly postgres: Postgres,
    private readonly bus: Bus,
    role: Role,
  ) {
    this.boss = new PgBoss({
      ...{ connectionString: postgres.config.connectionString, schema: `${SCHEMA}_jobs`, max: 3, schedule: false },
      ...{ supervise: role === "worker", superviseIntervalSeconds: 1, monitorIntervalSeconds: 1 },
    });
    this.boss.on("error", (error) => this.report(error));
  }

  async start(): Promise<void> {
    await this.boss.start();
    await this.boss.createQueue("turns", TERMS);
    await this.boss.createQueue("keepers", { ...TERMS, policy: "exclusive" });
  }

  /** In the transaction of the events that call for it, so that no wake-up is lost. */
  async addTurn(transaction: Kysely<Tables>, id: string, data: Queues["turns"]): Promise<void> {
    await this.boss.send("turns", data, { id, db: fromKysely(transaction) });
  }

  /** Does nothing while the space has one. */
  async addKeeper(space: string): Promise<void> {
    await this.boss.send("keepers", { space }, { singletonKey: space, db: fromKysely(this.postgres.db) });
  }

  wakeWorkers(): void {
    this.bus.publish(TOPIC, null);
  }

  /**
   * Takes jobs until `stop` aborts, and resolves when the last has ended. pg-boss's own `work` would poll once for each
   * job that may run.
   */
  async work<Q extends keyof Queues>(queue: Q, atOnce: number, handle: Handle<Q>, stop: AbortSignal): Promise<void> {
    const { boss } = this;
    const held = new Map<Job<Queues[Q]>, AbortController>();
    let look = (): void => undefined;

    const see = async (job: Job<Queues[Q]>): Promise<void> => {
      const lost = new AbortController();
      held.set(job, lost);
      await handle(job.data, job.id, lost.signal)
        .then((outcome) => boss[outcome === "again" ? "fail" : "complete"](queue, attemptOf(job)))
        // Its heartbeat stops, so it is tried again after a pause.
        .catch((error: unknown) => serverLog(`Cannot finish job ${job.id}`, error));
      held.delete(job);
      if (held.size === atOnce - 1 || stop.aborted) look();
    };
    const beat = async (): Promise<void> => {
      const all = [...held];
      if (
        !all.length ||
        (
          await boss.touch(
            queue,
            all.map(([job]) => attemptOf(job)),
          )
        ).affected === all.length
      )
        return;
      for (const [job, lost] of all)
        if (held.has(job) && !(await boss.touch(queue, attemptOf(job))).affected) lost.abort();
    };

    const timers = [
      setInterval(() => look(), POLL_MS),
      setInterval(() => void beat().catch((error) => this.report(error)), BEAT_MS),
    ];
    const stopListening = queue === "turns" ? await this.bus.listen(TOPIC, () => look()) : undefined;
    while (!stop.aborted || held.size) {
      const due = new Promise<void>((resolve) => (look = resolve));
      // A few at a time, so that a burst is shared among the workers.
      const batchSize = stop.aborted ? 0 : Math.min(5, atOnce - held.size);
      const jobs = batchSize
        ? await boss.fetch<Queues[Q]>(queue, { batchSize }).catch((error) => (this.report(error), []))
        : [];
      for (const job of jobs) void see(job);
      if (!jobs.length) await due;
    }
    timers.forEach(clearInterval);
    stopListening?.();
  }

  close(): Promise<void> {
    return this.boss.stop({ graceful: false });
  }

  /** While the database is down, everything fails twice a second. */
  private report(error: unknown): void {
    if (Date.now() - this.lastReport < 60_000) return;
    this.lastReport = Date.now();
    serverLog("The queue reports a fault", error);
  }
}

function attemptOf({ id, retryCount }: Job<unknown>): { id: string; retryCount: number } {
  return { id, retryCount };
}
