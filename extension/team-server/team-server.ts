import type * as vscode from "vscode";
import type { Machine } from "../../shared/features/machines/protocol";
import { isKind, TillerError } from "../../shared/protocol/errors";
import { DisposableStore } from "../disposable-store";
import { Server, type Endpoint } from "../server/server";
import { t } from "../l10n";
import { setContext } from "../workspace";
import { teamServerEndpoint } from "./endpoint";

const STORED = "team";

interface Choice {
  address: string;
  machine?: string;
}

/**
 * The team server and machine that the user has chosen for this workspace. They are not settings, so a project's files
 * cannot set them.
 */
export class TeamServer extends DisposableStore {
  /** The connection for listing machines and running jobs. The chat has its own connection, to a machine. */
  connection: Server | undefined;
  private readonly changed = this.emitter();
  /** Fires when the chosen server or machine changes, or the status of `connection` does. */
  readonly onDidChange = this.changed.event;

  private choice: Choice | undefined;

  constructor(
    private readonly context: vscode.ExtensionContext,
    private readonly server: Server,
    private readonly daemon: Endpoint,
    private readonly log: vscode.LogOutputChannel,
  ) {
    super();
    this.own({ dispose: () => this.connection?.dispose() });
    this.choice = context.workspaceState.get(STORED);
    this.replaceConnection();
    server.endpoint = this.chatEndpoint();
  }

  get address(): string | undefined {
    return this.choice?.address;
  }

  /** Undefined if the chat works on the user's own daemon. */
  get machine(): string | undefined {
    return this.choice?.machine;
  }

  requireConnection(): Server {
    if (this.connection) return this.connection;
    throw new Error(t('This window has no server. Run "Tiller: Connect to Server" first.'));
  }

  /** Returns null for a server that is not a team server, and so can only run jobs. */
  async machines(): Promise<Machine[] | null> {
    const client = await this.requireConnection().client();
    const { settingsFile } = await client.request("initialize", {});
    try {
      return (await client.request("machine/list", {})).items;
    } catch (error) {
      // A team server gives its tenants no settings file, so a server that names one is not a team server.
      if (settingsFile && isKind(error, "unavailable")) return null;
      throw error;
    }
  }

  /** Saves nothing unless the server accepts the token. */
  async connect(address: string, token: string): Promise<void> {
    const probe = await teamServerEndpoint(address, undefined, async () => token).open();
    probe.close();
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

  private async choose(choice: Choice | undefined, isNewServer: boolean): Promise<void> {
    this.choice = choice;
    if (isNewServer) this.replaceConnection();
    const endpoint = this.chatEndpoint();
    if (endpoint !== this.server.endpoint) this.server.switchTo(endpoint);
    this.connection?.connect();
    this.changed.fire();
    await this.context.workspaceState.update(STORED, choice);
  }

  private replaceConnection(): void {
    this.connection?.dispose();
    this.connection = this.choice && new Server(this.endpointFor({ address: this.choice.address }), this.log);
    this.connection?.onDidChangeStatus(() => this.changed.fire());
    setContext({ hasTeam: Boolean(this.connection) });
  }

  private chatEndpoint(): Endpoint {
    return this.choice?.machine ? this.endpointFor(this.choice) : this.daemon;
  }

  private endpointFor({ address, machine }: Choice): Endpoint {
    return teamServerEndpoint(address, machine, async () => {
      const token = await this.context.secrets.get(this.secretName(address));
      if (token) return token;
      throw new TillerError("forbidden", t("This editor no longer has the token for {0}.", address));
    });
  }

  /** Each workspace has its own token, because two workspaces may be different tenants of one server. */
  private secretName(address: string): string {
    return `serverToken ${address} ${this.context.storageUri?.path ?? ""}`;
  }
}
