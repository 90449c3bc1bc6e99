import { PeriodicTask } from "../../platform/periodic-task";
import { Bus } from "./bus";
import { Machines } from "./machines";
import { Members, type Role } from "./members";
import { Postgres } from "./postgres";
import { Jobs } from "./queue";
import { Tenants } from "./tenants";

const BEAT_MS = 2000;
/** A client is told that the database is down. A worker has nobody to tell, and waits. */
const PATIENCE_MS = { server: 10_000, worker: Infinity };

/** One process's hold on all that the cluster shares. */
export interface Cluster {
  role: Role;
  postgres: Postgres;
  bus: Bus;
  jobs: Jobs;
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
  const [bus, members, tenants] = [
    new Bus(postgres.config),
    new Members(postgres.team, role),
    new Tenants(postgres.team),
  ];
  const jobs = new Jobs(postgres, bus, role);
  await Promise.all([bus.connect(), members.join(), jobs.start()]);
  postgres.patienceMs = PATIENCE_MS[role];
  const beats = new PeriodicTask("say that this process lives", () => members.beat());
  beats.every(BEAT_MS);
  return {
    ...{ role, postgres, bus, jobs, members, tenants },
    machinesOf: (tenant) => new Machines({ db: postgres.team, tenants, members }, tenant),
    async leave() {
      postgres.patienceMs = 0;
      await beats.stop();
      await Promise.allSettled([members.leave(), jobs.close(), bus.close()]);
      await postgres.close();
    },
  };
}
