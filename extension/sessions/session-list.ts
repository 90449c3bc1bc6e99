import type { Client } from "../../shared/client/client";
import type { SessionSummary } from "../../shared/protocol/session";
import { reportError } from "../notify";
import { Owner } from "../owner";
import type { Server } from "../server/server";
import { projectFolder } from "../workspace";

/** The sessions of this window's folder, kept up to date. With no folder open, all of the user's. */
export class SessionList extends Owner {
  private readonly changed = this.emitter();
  readonly onDidChange = this.changed.event;

  private readonly summaries = new Map<string, SessionSummary>();
  private cursor: string | undefined;

  constructor(private readonly server: Server) {
    super();
    this.own(server.onDidConnect((client) => this.watch(client).catch(reportError)));
  }

  get hasMore(): boolean {
    return this.cursor !== undefined;
  }

  /** The most recently active first. */
  all(): SessionSummary[] {
    return [...this.summaries.values()].sort((a, b) => b.updatedAt - a.updatedAt);
  }

  connect(): void {
    if (this.server.status.kind !== "down") this.server.connect();
  }

  async loadMore(): Promise<void> {
    const { items, nextCursor } = await this.server.request("session/list", {
      cwd: projectFolder(),
      cursor: this.cursor,
    });
    this.cursor = nextCursor ?? undefined;
    this.add(items.filter(({ sessionId, updatedAt }) => updatedAt > (this.summaries.get(sessionId)?.updatedAt ?? 0)));
  }

  private async watch(client: Client): Promise<void> {
    this.summaries.clear();
    this.cursor = undefined;
    client.on("session/changed", ({ session }) => this.add([session]));
    await client.request("session/watch", { cwd: projectFolder() });
    await this.loadMore();
  }

  private add(summaries: SessionSummary[]): void {
    for (const summary of summaries) this.summaries.set(summary.sessionId, summary);
    this.changed.fire();
  }
}
