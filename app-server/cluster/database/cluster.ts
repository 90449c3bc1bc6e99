import { PeriodicTask } from "../../platform/periodic-task";
import { Bus } from "./bus";
import { Machines } from "./machines";
import { Members, type Role } from "./members";
import { Postgres } from "./postgres";
import { ClusterQueue } from "./queue";
import { Tenants } from "./tenants";

const HEARTBEAT_MS = 2000;
/**
 * During an outage, a server soon tells its client that the database is down. A worker node has no client, so it waits.
 */
const OUTAGE_TIMEOUT_MS = { server: 10_000, worker: Infinity };

/** One process's access to everything that the cluster shares. */
export interface Cluster {
  role: Role;
  postgres: Postgres;
  bus: Bus;
  queue: ClusterQueue;
  members: Members;
  tenants: Tenants;
  machinesOf(tenant: string): Machines;
  leave(): Promise<void>;
}

/** Fails at once if the database cannot be reached. */
export async function openPostgres(url: string | undefined): Promise<Postgres> {
  const postgres = new Postgres(url?.trim() ?? "");
  await postgres.migrate();
  return postgres;
}

export async function joinCluster(url: string | undefined, role: Role): Promise<Cluster> {
  const postgres = await openPostgres(url);
  const bus = new Bus(postgres.config);
  const members = new Members(postgres.clusterDb, role);
  const tenants = new Tenants(postgres.clusterDb);
  const queue = new ClusterQueue(postgres, bus, role);
  await Promise.all([bus.connect(), members.join(), queue.start()]);
  postgres.outageTimeoutMs = OUTAGE_TIMEOUT_MS[role];
  const heartbeats = new PeriodicTask("record this process's heartbeat", () => members.heartbeat());
  heartbeats.every(HEARTBEAT_MS);
  return {
    role,
    postgres,
    bus,
    queue,
    members,
    tenants,
    machinesOf: (tenant) => new Machines({ db: postgres.clusterDb, tenants, members }, tenant),
    async leave() {
      postgres.outageTimeoutMs = 0;
      await heartbeats.stop();
      await Promise.allSettled([members.leave(), queue.close(), bus.close()]);
      await postgres.close();
    },
  };
}
