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
const SETTLE_MS = 200;

/** What the server says of initiative in this window's project, kept up to date. */
export class ProjectInitiative extends DisposableStore {
  status: InitiativeStatus | undefined;
  /** Why the status could not be read. */
  failure: string | undefined;

  private readonly changed = this.emitter();
  readonly onDidChange = this.changed.event;
  readonly loadSoon = this.settled(SETTLE_MS, () => void this.load());

  constructor(
    private readonly server: Server,
    setup: Setup,
    private readonly memory: vscode.Memento,
  ) {
    super();
    this.own(
      setup.onDidChange(this.loadSoon),
      server.onDidConnect((client) => {
        client.on("initiative/changed", this.loadSoon);
        // An action is running before it has a worker.
        client.on("session/changed", ({ session }) => session.metadata.actionId && this.loadSoon());
        return this.load();
      }),
    );
  }

  /** Before there is a connection, as it was when this window last had one. */
  get isOn(): boolean {
    return this.memory.get(WAS_ON, false);
  }

  async require(): Promise<InitiativeStatus> {
    return this.server.request("initiative/get", { cwd: requireFolder() });
  }

  async configure(changes: Partial<InitiativeOptions>): Promise<void> {
    await this.server.request("initiative/configure", { cwd: requireFolder(), ...changes });
    await this.load();
  }

  private async load(): Promise<void> {
    const [cwd, isLatest] = [projectFolder(), this.beginLoad()];
    if (!cwd || this.server.status.kind !== "connected") return;
    const [status, failure] = await this.server.request("initiative/get", { cwd, watch: true }).then(
      (fresh) => [fresh, undefined] as const,
      (error: unknown) => [this.status, messageOf(error)] as const,
    );
    // The news may have been of another project.
    if (!isLatest() || isDeepStrictEqual([status, failure], [this.status, this.failure])) return;
    [this.status, this.failure] = [status, failure];
    if (status) {
      const { enabled, muted } = status.options;
      if (enabled !== this.isOn) void this.memory.update(WAS_ON, enabled);
      setContext({ hasInitiative: enabled, isMuted: muted });
    }
    this.changed.fire();
  }
}
