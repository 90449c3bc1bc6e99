import type { Client } from "../../shared/client/client";
import type { Project } from "../../shared/features/center/protocol";
import { isKind } from "../../shared/protocol/errors";
import type { SessionSummary } from "../../shared/protocol/session";
import { DisposableStore } from "../disposable-store";
import { reportError } from "../notify";
import type { Server } from "../server/server";
import { projectFolder } from "../workspace";

const THROTTLE_MS = 100;

/** Watches all sessions, and keeps the projects and the sessions that wait for the user up to date. */
export class SessionList extends DisposableStore {
  private readonly changed = this.emitter();
  readonly onDidChange = this.changed.event;

  /** The sessions of this window's project that wait for the user. */
  waiting: SessionSummary[] = [];
  projects: Project[] = [];
  /** Grows whenever a session has changed, so that an open history loads again. */
  version = 0;

  /** A failure means that the server has gone, and the next connection loads again. */
  private readonly loadSoon = this.throttled(THROTTLE_MS, () => {
    if (this.server.isConnected) this.load().catch(() => undefined);
  });

  constructor(private readonly server: Server) {
    super();
    this.own(server.onDidConnect((client) => this.watch(client).catch(reportError)));
  }

  async load(): Promise<void> {
    const isLatest = this.beginLoad();
    const waiting = await this.server.request("session/list", {
      cwd: projectFolder(),
      kinds: ["chat", "worker"],
      statuses: ["waiting"],
    });
    const projects = await this.server.request("project/list", {});
    if (!isLatest()) return;
    this.waiting = waiting.items;
    this.projects = projects.items;
    this.version++;
    this.changed.fire();
  }

  private async watch(client: Client): Promise<void> {
    client.on("session/deleted", () => this.loadSoon());
    client.on("session/changed", ({ session: { kind } }) => {
      if (kind !== "subagent") this.loadSoon();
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
