// Tracks which processes of a cluster are alive. That decides whether a process still holds a machine, a command or a
// trigger. The queue decides who runs a turn.

import { sql, type Kysely } from "kysely";
import type { ClusterTables } from "./tables";

export type Role = "server" | "worker";

export class Members {
  self = "";
  serial = 0;
  private alive = new Map<number, string>();
  private newest = 0;

  constructor(
    private readonly db: Kysely<ClusterTables>,
    private readonly role: Role,
  ) {}

  async join(): Promise<void> {
    const { db, role } = this;
    const row = await db.insertInto("hosts").values({ role }).returning("serial").executeTakeFirstOrThrow();
    this.serial = row.serial;
    this.self = `daemon-${role}-${this.serial}`;
    await db
      .deleteFrom("hosts")
      .where("seen_at", "<", sql<Date>`now() - interval '7 days'`)
      .execute();
    await db
      .deleteFrom("writes")
      .where("at", "<", sql<Date>`now() - interval '7 days'`)
      .execute();
    await this.heartbeat();
  }

  /**
   * Records this process's heartbeat, and reads who else is alive. No process could record one while the database was
   * down, so all get a grace period after it restarts.
   */
  async heartbeat(): Promise<void> {
    await this.setSeen(sql`now()`);
    const isAlive = sql<boolean>`seen_at > now() - interval '20 seconds'
      or (pg_postmaster_start_time() > now() - interval '10 seconds' and seen_at > now() - interval '1 hour')`;
    const rows = await this.db.selectFrom("hosts").select(["serial", "role"]).where(isAlive).execute();
    this.alive = new Map(rows.map(({ serial, role }) => [serial, role]));
    this.newest = Math.max(this.newest, ...this.alive.keys());
  }

  /** A process that has joined since the last heartbeat counts as alive. */
  isAlive(host: string): boolean {
    const serial = Number(/^daemon-(?:server|worker)-(\d+)$/.exec(host)?.[1]);
    return this.alive.has(serial) || serial > this.newest;
  }

  get workerNodeCount(): number {
    return [...this.alive.values()].filter((role) => role === "worker").length;
  }

  leave(): Promise<void> {
    return this.setSeen(sql`now() - interval '1 day'`);
  }

  private async setSeen(seen_at: ReturnType<typeof sql<Date>>): Promise<void> {
    await this.db.updateTable("hosts").set({ seen_at }).where("serial", "=", this.serial).execute();
  }
}
