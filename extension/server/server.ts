import type * as vscode from "vscode";
import type { Client } from "../../shared/client/client";
import { messageOf } from "../../shared/protocol/errors";
import type { Method, Params, Result } from "../../shared/protocol/methods";
import { Owner } from "../owner";
import { openConnection, startDaemon, type OpenConnection } from "./daemon";
import { DaemonLog } from "./daemon-log";

export type ServerStatus = { kind: "connecting" | "connected" } | { kind: "down"; reason: string };

const MAX_RESTARTS = 5;
const RESTART_WINDOW_MS = 60_000;

/** The window's way to the daemon. It connects on first use, and again when the daemon has died or handed over. */
export class Server extends Owner {
  status: ServerStatus = { kind: "connecting" };
  private readonly statusChanged = this.emitter();
  private readonly connected = this.emitter<Client>();
  readonly onDidChangeStatus = this.statusChanged.event;
  /** Each connection has a new client, without the listeners and subscriptions of the last. */
  readonly onDidConnect = this.connected.event;

  private readonly daemonLog: DaemonLog;
  private connection: Promise<OpenConnection> | undefined;
  private losses: number[] = [];

  constructor(
    private readonly launcher: string,
    private readonly log: vscode.LogOutputChannel,
    /** Runs on each connection before any other request. */
    private readonly prepare: (client: Client) => Promise<void>,
  ) {
    super();
    this.daemonLog = new DaemonLog(log);
    this.own({ dispose: () => void this.connection?.then(({ close }) => close(), ignore) }, this.daemonLog);
  }

  async request<M extends Method>(method: M, params: Params<M>): Promise<Result<M>> {
    return (await this.client()).request(method, params);
  }

  async client(): Promise<Client> {
    return (await (this.connection ??= this.open())).client;
  }

  /** A failure shows in `status`. */
  connect(): void {
    this.client().catch(ignore);
  }

  /** For a view that is being drawn, which should not start a failing server again and again. */
  connectUnlessDown(): void {
    if (this.status.kind !== "down") this.connect();
  }

  private async open(): Promise<OpenConnection> {
    this.setStatus({ kind: "connecting" });
    let connection: OpenConnection | undefined;
    try {
      const { socket, log, pid } = await startDaemon(this.launcher);
      this.daemonLog.follow(log);
      connection = await openConnection(socket, this.log);
      await this.prepare(connection.client);
      this.log.info(`Connected to the server, process ${pid}.`);
    } catch (error) {
      connection?.close();
      this.connection = undefined;
      this.goDown(`Tiller's server did not start. ${messageOf(error)}`);
      throw error;
    }
    void connection.lost.then(() => this.restart());
    this.setStatus({ kind: "connected" });
    this.connected.fire(connection.client);
    return connection;
  }

  private restart(): void {
    this.connection = undefined;
    this.losses = [...this.losses, Date.now()].filter((at) => at > Date.now() - RESTART_WINDOW_MS);
    if (this.losses.length > MAX_RESTARTS) return this.goDown("Tiller's server keeps stopping. Its log may say why.");
    this.log.warn("The server has gone. Starting it again.");
    this.connect();
  }

  private goDown(reason: string): void {
    this.log.error(reason);
    this.setStatus({ kind: "down", reason });
  }

  private setStatus(status: ServerStatus): void {
    this.status = status;
    this.statusChanged.fire();
  }
}

function ignore(): void {}
