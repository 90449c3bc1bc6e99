// The spaces that this process has open. One opens when it is needed, and closes when it has been idle for a while.

import type { AppServer, CreateAppServer } from "../../core/app-server";
import type { ServerOptions } from "../../core/server";
import { PeriodicTask } from "../../platform/periodic-task";
import { serverLog } from "../../platform/server-log";
import { LOCAL_TENANT } from "../../platform/store/store";
import type { Cluster } from "../database/cluster";
import { Backends } from "./backends";

const IDLE_MS = 60_000;

interface Entry {
  opening: Promise<AppServer>;
  users: number;
  usedAt: number;
}

export class Spaces {
  private readonly open = new Map<string, Entry>();
  private readonly backends: Backends;
  private readonly tidying = new PeriodicTask("close idle spaces", () => this.closeIdle());

  constructor(
    private readonly cluster: Cluster,
    private readonly createAppServer: CreateAppServer,
    private readonly options: ServerOptions,
  ) {
    this.backends = new Backends(cluster, options.variables);
    this.tidying.every(IDLE_MS / 4);
  }

  /** `name` is the operator's, `TENANT` or `TENANT/MACHINE`. */
  async enter(name: string): Promise<{ space: AppServer; leave: () => void }> {
    const entry = this.open.get(name) ?? { opening: this.start(name), users: 0, usedAt: 0 };
    this.open.set(name, entry);
    entry.users++;
    const space = await entry.opening.catch((error: unknown) => {
      if (this.open.get(name) === entry) this.open.delete(name);
      throw error;
    });
    return { space, leave: () => void ([entry.users, entry.usedAt] = [entry.users - 1, Date.now()]) };
  }

  async use<T>(name: string, work: (space: AppServer) => Promise<T>): Promise<T> {
    const { space, leave } = await this.enter(name);
    return work(space).finally(leave);
  }

  /** Aborts the steps under way. Their jobs are handed back within `working`. */
  async close(working: Promise<unknown> | undefined): Promise<void> {
    await this.tidying.stop();
    const spaces = [...this.open.values()].map(({ opening }) => opening);
    await Promise.allSettled([working, ...spaces.map(async (space) => (await space).close())]);
  }

  private async start(name: string): Promise<AppServer> {
    const { role } = this.options;
    const backend = await this.backends.of(name);
    const space = await this.createAppServer(backend, {
      ...this.options,
      kind: "daemon",
      role: role === "daemon" ? "serve" : role,
    });
    this.warnOfNoWorker(space);
    return space;
  }

  private warnOfNoWorker({ services: { log } }: AppServer): void {
    const { members } = this.cluster;
    const text = "No worker is running, so this waits. The server's operator starts one with `tiller worker`.";
    // After the commit, since asking the database again from within a write would hold its lock meanwhile.
    log.onChange(({ state: { sessionId }, events }) => {
      if (members.workers || !events.some(({ type }) => type === "message.queued")) return;
      members
        .beat()
        .then(() => (members.workers ? undefined : log.append(sessionId, () => [{ type: "notice.added", text }])))
        .catch((error: unknown) => serverLog("Cannot say that no worker runs", error));
    });
  }

  private async closeIdle(): Promise<void> {
    for (const [name, entry] of this.open) {
      const space = await entry.opening;
      if (name === LOCAL_TENANT || entry.users || Date.now() - entry.usedAt < IDLE_MS || space.isBusy()) continue;
      if (space.services.background.isRunningAny) continue;
      this.open.delete(name);
      await space.close();
    }
  }
}
