import type * as vscode from "vscode";
import type { Machine } from "../../shared/features/machines/protocol";
import { isKind, TillerError } from "../../shared/protocol/errors";
import { DisposableStore } from "../disposable-store";
import { Server, type Route } from "../server/server";
import { t } from "../words";
import { setContext } from "../workspace";
import { teamRoute } from "./route";

const STORED = "team";

interface Choice {
  address: string;
  machine?: string;
}

/** The server and machine that the user has chosen for this workspace. No setting holds them, so no project can. */
export class Team extends DisposableStore {
  /** The server itself, for machines and jobs. The chat has its own connection, to a machine. */
  hub: Server | undefined;
  private readonly changed = this.emitter();
  /** Of the choice, or of the hub's status. */
  readonly onDidChange = this.changed.event;

  private choice: Choice | undefined;

  constructor(
    private readonly context: vscode.ExtensionContext,
    private readonly server: Server,
    private readonly daemon: Route,
    private readonly log: vscode.LogOutputChannel,
  ) {
    super();
    this.own({ dispose: () => this.hub?.dispose() });
    this.choice = context.workspaceState.get(STORED);
    this.replaceHub();
    server.route = this.chatRoute();
  }

  get address(): string | undefined {
    return this.choice?.address;
  }

  /** With none, the chat works on the user's own daemon. */
  get machine(): string | undefined {
    return this.choice?.machine;
  }

  requireHub(): Server {
    if (this.hub) return this.hub;
    throw new Error(t('This window has no server. Run "Tiller: Connect to Server" first.'));
  }

  /** Null where the server is not a team's, and so can only run jobs. */
  async machines(): Promise<Machine[] | null> {
    const client = await this.requireHub().client();
    const { settingsFile } = await client.request("initialize", {});
    try {
      return (await client.request("machine/list", {})).items;
    } catch (error) {
      // Only a tenant has no settings file.
      if (settingsFile && isKind(error, "unavailable")) return null;
      throw error;
    }
  }

  /** Nothing changes unless the server has taken the token. */
  async connect(address: string, token: string): Promise<void> {
    (await teamRoute(address, undefined, async () => token).open()).close();
    await this.context.secrets.store(this.secretName(address), token);
    if (this.address && this.address !== address) await this.context.secrets.delete(this.secretName(this.address));
    await this.choose({ address, machine: address === this.address ? this.machine : undefined }, true);
  }

  async disconnect(): Promise<void> {
    if (this.address) await this.context.secrets.delete(this.secretName(this.address));
    await this.choose(undefined, true);
  }

  async workOn(machine: string | undefined): Promise<void> {
    if (this.choice && machine !== this.machine) await this.choose({ ...this.choice, machine }, false);
  }

  private async choose(choice: Choice | undefined, isNewHub: boolean): Promise<void> {
    this.choice = choice;
    if (isNewHub) this.replaceHub();
    const route = this.chatRoute();
    if (route !== this.server.route) this.server.moveTo(route);
    this.hub?.connect();
    this.changed.fire();
    await this.context.workspaceState.update(STORED, choice);
  }

  private replaceHub(): void {
    this.hub?.dispose();
    this.hub = this.choice && new Server(this.routeTo({ address: this.choice.address }), this.log);
    this.hub?.onDidChangeStatus(() => this.changed.fire());
    setContext({ hasTeam: Boolean(this.hub) });
  }

  private chatRoute(): Route {
    return this.choice?.machine ? this.routeTo(this.choice) : this.daemon;
  }

  private routeTo({ address, machine }: Choice): Route {
    return teamRoute(address, machine, async () => {
      const token = await this.context.secrets.get(this.secretName(address));
      if (token) return token;
      throw new TillerError("forbidden", t("This editor no longer has the token for {0}.", address));
    });
  }

  /** One for each workspace, as two may be different tenants of one server. */
  private secretName(address: string): string {
    return `serverToken ${address} ${this.context.storageUri?.path ?? ""}`;
  }
}
