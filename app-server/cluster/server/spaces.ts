// The spaces that this process has open. A space opens when it is needed, and closes when it has been idle for a while.

import type { AppServer, CreateAppServer } from "../../core/app-server";
import type { ServerOptions } from "../../core/server";
import { PeriodicTask } from "../../platform/periodic-task";
import { serverLog } from "../../platform/server-log";
import { LOCAL_TENANT } from "../../platform/store/store";
import type { Cluster } from "../database/cluster";
import { Backends } from "./backends";

const IDLE_MS = 60_000;

interface OpenSpace {
  opening: Promise<AppServer>;
  users: number;
  usedAt: number;
}

export class Spaces {
  private readonly open = new Map<string, OpenSpace>();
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

  /**
   * Opens a space, and keeps it open until `leave`. `name` is `LOCAL_TENANT` for the operator, `TENANT` or
   * `TENANT/MACHINE`.
   */
  async enter(name: string): Promise<{ space: AppServer; leave: () => void }> {
    const entry = this.open.get(name) ?? { opening: this.start(name), users: 0, usedAt: 0 };
    this.open.set(name, entry);
    entry.users++;
    const space = await entry.opening.catch((error: unknown) => {
      if (this.open.get(name) === entry) this.open.delete(name);
      throw error;
    });
    const leave = (): void => {
      entry.users--;
      entry.usedAt = Date.now();
    };
    return { space, leave };
  }

  async use<T>(name: string, work: (space: AppServer) => Promise<T>): Promise<T> {
    const { space, leave } = await this.enter(name);
    return work(space).finally(leave);
  }

  /** Aborts the steps under way, and waits for `working`, which settles once their sessions are queued again. */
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
    this.warnIfNoWorkerNode(space);
    return space;
  }

  private warnIfNoWorkerNode({ services: { log } }: AppServer): void {
    const { members } = this.cluster;
    const text = "No worker node is running, so this waits. The server's operator starts one with `tiller worker`.";
    // This runs after the commit, because querying the database from within a write would hold the write lock
    // meanwhile.
    log.onChange(({ state: { sessionId }, events }) => {
      if (members.workerNodeCount || !events.some(({ type }) => type === "message.queued")) return;
      members
        .heartbeat()
        .then(() =>
          members.workerNodeCount ? undefined : log.append(sessionId, () => [{ type: "notice.added", text }]),
        )
        .catch((error: unknown) => serverLog("Cannot warn that no worker node is running", error));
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
