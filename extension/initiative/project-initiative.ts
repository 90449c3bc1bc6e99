import { isDeepStrictEqual } from "node:util";
import type * as vscode from "vscode";
import type { InitiativeStatus } from "../../shared/features/initiative/protocol";
import type { InitiativeOptions } from "../../shared/features/initiative/settings";
import { messageOf } from "../../shared/protocol/errors";
import { DisposableStore } from "../disposable-store";
import type { Server } from "../server/server";
import type { Setup } from "../setup/setup";
import { projectFolder, requireFolder, setContext } from "../workspace";

const WAS_ON = "initiativeWasOn";
const THROTTLE_MS = 200;

/** Keeps an up-to-date copy of initiative's status for this window's project. */
export class ProjectInitiative extends DisposableStore {
  status: InitiativeStatus | undefined;
  /** Why the status could not be read. */
  failure: string | undefined;

  private readonly changed = this.emitter();
  readonly onDidChange = this.changed.event;
  readonly loadSoon = this.throttled(THROTTLE_MS, () => void this.load());

  constructor(
    private readonly server: Server,
    setup: Setup,
    private readonly workspaceState: vscode.Memento,
  ) {
    super();
    this.own(
      setup.onDidChange(this.loadSoon),
      server.onDidConnect((client) => {
        client.on("initiative/changed", this.loadSoon);
        // An action is marked as running before its worker exists, so the worker's session needs another load.
        client.on("session/changed", ({ session }) => {
          if (session.metadata.actionId) this.loadSoon();
        });
        return this.load();
      }),
    );
  }

  /** Until the window has connected, this is the value from its last connection. */
  get isOn(): boolean {
    return this.workspaceState.get(WAS_ON, false);
  }

  async require(): Promise<InitiativeStatus> {
    return this.server.request("initiative/get", { cwd: requireFolder() });
  }

  async configure(changes: Partial<InitiativeOptions>): Promise<void> {
    await this.server.request("initiative/configure", { cwd: requireFolder(), ...changes });
    await this.load();
  }

  private async load(): Promise<void> {
    const cwd = projectFolder();
    const isLatest = this.beginLoad();
    if (!cwd || this.server.status.kind !== "connected") return;
    const { status, failure } = await this.server.request("initiative/get", { cwd, watch: true }).then(
      (fresh) => ({ status: fresh, failure: undefined }),
      (error: unknown) => ({ status: this.status, failure: messageOf(error) }),
    );
    // The status may be unchanged, because the notification may have been about another project.
    if (!isLatest() || isDeepStrictEqual([status, failure], [this.status, this.failure])) return;
    this.status = status;
    this.failure = failure;
    if (status) {
      const { enabled, muted } = status.options;
      if (enabled !== this.isOn) void this.workspaceState.update(WAS_ON, enabled);
      setContext({ hasInitiative: enabled, isMuted: muted });
    }
    this.changed.fire();
  }
}
