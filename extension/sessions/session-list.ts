import type { Client } from "../../shared/client/client";
import type { Project } from "../../shared/features/center/protocol";
import type { Worker } from "../../shared/features/router/protocol";
import { isKind } from "../../shared/protocol/errors";
import type { Params } from "../../shared/protocol/methods";
import type { SessionSummary } from "../../shared/protocol/session";
import { DisposableStore } from "../disposable-store";
import { reportError } from "../notify";
import type { Server } from "../server/server";
import { projectFolder } from "../workspace";

export type Filter = Omit<Params<"session/list">, "cursor" | "limit">;

const THROTTLE_MS = 100;

/** The sessions that fit the filter, in the server's order and kept up to date. */
export class SessionList extends DisposableStore {
  private readonly changed = this.emitter();
  readonly onDidChange = this.changed.event;

  /** If no folder is open, the default filter matches all of the user's sessions. */
  filter: Filter = { cwd: projectFolder() };
  items: SessionSummary[] = [];
  /** The sessions of this window's project that wait for the user, whatever the filter. */
  waiting: SessionSummary[] = [];
  /** The workers of all projects. */
  workers: Worker[] = [];
  projects: Project[] = [];
  hasMore = false;

  private pages = 1;
  /** A failure means that the server has gone, and the next connection loads again. */
  private readonly loadSoon = this.throttled(THROTTLE_MS, () => {
    if (this.server.status.kind === "connected") this.load().catch(() => undefined);
  });

  constructor(private readonly server: Server) {
    super();
    this.own(server.onDidConnect((client) => this.watch(client).catch(reportError)));
  }

  connect(): void {
    this.server.connectUnlessDown();
  }

  setFilter(filter: Filter): Promise<void> {
    this.filter = filter;
    this.pages = 1;
    return this.load();
  }

  loadMore(): Promise<void> {
    this.pages++;
    return this.load();
  }

  async load(): Promise<void> {
    const isLatest = this.beginLoad();
    const items: SessionSummary[] = [];
    let cursor: string | null | undefined;
    for (let page = 0; page < this.pages && cursor !== null; page++) {
      const result = await this.server.request("session/list", { ...this.filter, cursor });
      items.push(...result.items);
      cursor = result.nextCursor;
    }
    const waiting = await this.server.request("session/list", {
      cwd: projectFolder(),
      kinds: ["chat", "worker"],
      statuses: ["waiting"],
    });
    const workers = await this.server.request("worker/list", {});
    const projects = await this.server.request("project/list", {});
    if (!isLatest()) return;
    // A session that moves between two pages is on both.
    this.items = [...new Map(items.map((item) => [item.sessionId, item])).values()];
    this.hasMore = cursor !== null;
    this.waiting = waiting.items;
    this.projects = projects.items;
    this.workers = workers.items;
    this.changed.fire();
  }

  private async watch(client: Client): Promise<void> {
    client.on("session/deleted", () => this.loadSoon());
    client.on("session/changed", ({ session: { kind } }) => {
      if (kind !== "subagent" || this.filter.kinds?.includes(kind)) this.loadSoon();
    });
    const path = projectFolder();
    await client.request("session/watch", {});
    // An offline machine cannot register the folder, but its sessions are still listed.
    if (path)
      await client.request("project/register", { path }).catch((error: unknown) => {
        if (!isKind(error, "unavailable")) reportError(error);
      });
    await this.load();
  }
}
