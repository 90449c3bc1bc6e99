import type * as vscode from "vscode";
import type { Client } from "../../shared/client/client";
import { isKind, messageOf } from "../../shared/protocol/errors";
import type { Method, Params, Result } from "../../shared/protocol/methods";
import { backoffDelay } from "../../shared/util/backoff";
import { DisposableStore } from "../disposable-store";
import { t, translateMessage } from "../l10n";

export type ServerStatus =
  | { kind: "connecting"; note?: string }
  | { kind: "connected" }
  | { kind: "down"; reason: string; isRefused?: boolean; isStoreDamaged?: boolean };

export interface OpenConnection {
  client: Client;
  /** Resolves when the connection is lost. It never resolves after `close`. */
  lost: Promise<void>;
  close: () => void;
}

/** Where a server is, and how to open a connection to it. */
export interface Endpoint {
  /** Missing for the user's own daemon. */
  teamServer?: { url: string; host: string };
  open(): Promise<OpenConnection>;
}

const MAX_RESTARTS = 5;
const RESTART_WINDOW_MS = 60_000;
const RETRY_BACKOFF = { baseMs: 250, capMs: 5000 };

/** A client of the daemon or of a team server. It connects on first use, and reconnects when the connection is lost. */
export class Server extends DisposableStore {
  status: ServerStatus = { kind: "connecting" };
  private readonly statusChanged = this.emitter();
  private readonly connected = this.emitter<Client>();
  private readonly switched = this.emitter();
  private readonly damageFound = this.emitter();
  readonly onDidChangeStatus = this.statusChanged.event;
  /** Each connection has a new client, without the listeners and subscriptions of the last. */
  readonly onDidConnect = this.connected.event;
  /** Fires when the endpoint has changed, so that the sessions are different ones too. */
  readonly onDidSwitch = this.switched.event;
  /** Fires when a request to a running server has hit a damaged part of its store. */
  readonly onDidFindDamage = this.damageFound.event;

  private connection: Promise<OpenConnection> | undefined;
  /** Rises with each disconnect, so that an attempt to connect can tell that it is out of date. */
  private generation = 0;
  /** The times at which the daemon was lost recently. */
  private losses: number[] = [];
  private retries = 0;
  private retryTimer: NodeJS.Timeout | undefined;

  constructor(
    public endpoint: Endpoint,
    private readonly log: vscode.LogOutputChannel,
    /** Runs on each connection before any other request. */
    private readonly prepare?: (client: Client, endpoint: Endpoint) => Promise<void>,
  ) {
    super();
    this.own({ dispose: () => this.disconnect() });
  }

  get isConnected(): boolean {
    return this.status.kind === "connected";
  }

  async request<M extends Method>(method: M, params: Params<M>): Promise<Result<M>> {
    return (await this.client()).request(method, params).catch((error: unknown) => {
      if (isKind(error, "storeDamaged")) this.damageFound.fire();
      if (error instanceof Error) error.message = translateMessage(error.message);
      throw error;
    });
  }

  async client(): Promise<Client> {
    this.connection ??= this.open();
    return (await this.connection).client;
  }

  /** Never throws. A failure shows in `status`. */
  connect(): void {
    this.client().catch(ignore);
  }

  /** For a view that is being drawn, which should not start a failing server again and again. */
  connectUnlessDown(): void {
    if (this.status.kind !== "down") this.connect();
  }

  switchTo(endpoint: Endpoint): void {
    this.disconnect();
    this.endpoint = endpoint;
    this.status = { kind: "connecting" };
    this.switched.fire();
    this.connect();
  }

  private disconnect(): void {
    this.generation++;
    clearTimeout(this.retryTimer);
    void this.connection?.then(({ close }) => close(), ignore);
    this.connection = undefined;
    this.losses = [];
    this.retries = 0;
  }

  private async open(): Promise<OpenConnection> {
    const { endpoint, generation } = this;
    clearTimeout(this.retryTimer);
    // During retries the status keeps showing why the last attempt failed.
    if (!this.retries)
      this.setStatus({
        kind: "connecting",
        note: endpoint.teamServer && t("Connecting to {0}…", endpoint.teamServer.host),
      });
    let connection: OpenConnection | undefined;
    try {
      connection = await endpoint.open();
      await this.prepare?.(connection.client, endpoint);
    } catch (error) {
      connection?.close();
      if (generation === this.generation) this.fail(error);
      throw error;
    }
    if (generation !== this.generation) return connection;
    this.retries = 0;
    void connection.lost.then(() => {
      if (generation === this.generation) this.restart();
    });
    this.setStatus({ kind: "connected" });
    this.connected.fire(connection.client);
    return connection;
  }

  private fail(error: unknown): void {
    this.connection = undefined;
    if (isKind(error, "storeDamaged")) {
      this.log.error(error.message);
      const reason = t("The file that holds your sessions is damaged. You can restore a backup, or start fresh.");
      return this.setStatus({ kind: "down", reason, isStoreDamaged: true });
    }
    const message = translateMessage(messageOf(error));
    if (!this.endpoint.teamServer) return this.markDown(t("Tiller's server did not start. {0}", message));
    if (isKind(error, "forbidden")) return this.markDown(message, true);
    this.scheduleRetry();
    this.markDown(t("{0} Tiller keeps trying.", message));
  }

  private restart(): void {
    this.connection = undefined;
    if (this.endpoint.teamServer) {
      this.scheduleRetry();
      return this.setStatus({ kind: "connecting", note: t("Connecting to {0}…", this.endpoint.teamServer.host) });
    }
    this.losses = [...this.losses, Date.now()].filter((at) => at > Date.now() - RESTART_WINDOW_MS);
    if (this.losses.length > MAX_RESTARTS)
      return this.markDown(t("Tiller's server keeps stopping. Its log may say why."));
    this.log.warn("The server has gone. Starting it again.");
    this.connect();
  }

  /** There is no limit on retries, because a laptop may be offline for days. */
  private scheduleRetry(): void {
    this.retryTimer = setTimeout(() => this.connect(), backoffDelay(this.retries++, RETRY_BACKOFF));
  }

  private markDown(reason: string, isRefused = false): void {
    if (this.status.kind === "down" && this.status.reason === reason) return;
    this.log.error(reason);
    this.setStatus({ kind: "down", reason, isRefused });
  }

  private setStatus(status: ServerStatus): void {
    this.status = status;
    this.statusChanged.fire();
  }
}

function ignore(): void {}
