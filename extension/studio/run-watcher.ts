import { DisposableStore } from "../disposable-store";
import { reportError } from "../notify";
import type { Server } from "../server/server";
import type { CurrentSession } from "../sessions/current-session";
import type { Run } from "./messages";

/** Keeps the report of the page's latest run fresh. It shares the connection's subscriptions with the chat. */
export class RunWatcher extends DisposableStore {
  run: Run | undefined;
  private readonly changed = this.emitter<Run>();
  readonly onDidChange = this.changed.event;

  private isLoading = false;
  private isStale = false;

  constructor(
    private readonly server: Server,
    private readonly current: CurrentSession,
  ) {
    super();
    this.own(
      server.onDidSwitch(() => {
        this.run = undefined;
      }),
      server.onDidConnect((client) => {
        client.on("session/event", ({ sessionId }) => {
          if (sessionId === this.run?.sessionId) void this.load();
        });
        client.on("session/lagged", ({ sessionId }) => {
          if (sessionId === this.run?.sessionId) void this.subscribe();
        });
        // A node's cost and approvals are events of its own session.
        client.on("session/changed", () => {
          if (this.isLive()) void this.load();
        });
        client.on("session/deleted", ({ sessionId }) => {
          if (sessionId === this.run?.sessionId) this.run = undefined;
        });
        void this.subscribe();
      }),
      // When the chat leaves the run's session, it ends the subscription that both were using.
      current.onDidUpdate((update) => {
        if (!update || update.type === "snapshot") void this.subscribe();
      }),
    );
  }

  async watch(run: Run): Promise<void> {
    const sessionId = this.run?.sessionId;
    this.run = run;
    this.changed.fire(run);
    await this.subscribe();
    if (sessionId && sessionId !== this.current.id) await this.server.request("session/unsubscribe", { sessionId });
  }

  private isLive(): boolean {
    return this.run !== undefined && ["running", "waiting"].includes(this.run.report?.status ?? "running");
  }

  private async subscribe(): Promise<void> {
    const sessionId = this.run?.sessionId;
    if (sessionId && sessionId !== this.current.id)
      await this.server.request("session/subscribe", { sessionId }).catch((error: unknown) => this.report(error));
    await this.load();
  }

  /** Keeps one request in flight, however many events arrive meanwhile. */
  private async load(): Promise<void> {
    this.isStale = true;
    if (this.isLoading) return;
    this.isLoading = true;
    try {
      while (this.isStale && this.run) {
        this.isStale = false;
        const asked = this.run;
        const { run: report } = await this.server.request("run/get", { sessionId: asked.sessionId });
        if (asked !== this.run) continue;
        this.run = { ...asked, report };
        this.changed.fire(this.run);
      }
    } catch (error) {
      this.report(error);
    } finally {
      this.isLoading = false;
    }
  }

  /** If the server has gone, the next connection loads again. */
  private report(error: unknown): void {
    if (this.server.status.kind === "connected") reportError(error);
  }
}
