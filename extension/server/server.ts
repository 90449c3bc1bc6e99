import type * as vscode from "vscode";
import type { Client } from "../../shared/client/client";
import { isKind, messageOf } from "../../shared/protocol/errors";
import type { Method, Params, Result } from "../../shared/protocol/methods";
import { backoffDelay } from "../../shared/util/backoff";
import { DisposableStore } from "../disposable-store";
import { t } from "../words";

export type ServerStatus =
  | { kind: "connecting"; note?: string }
  | { kind: "connected" }
  | { kind: "down"; reason: string; isRefused?: boolean; isStoreDamaged?: boolean };

export interface OpenConnection {
  client: Client;
  /** Resolves when the server has gone. After `close` it never does. */
  lost: Promise<void>;
  close: () => void;
}

export interface Route {
  /** Missing for the user's own daemon. */
  team?: { url: string; host: string };
  open(): Promise<OpenConnection>;
}

const MAX_RESTARTS = 5;
const RESTART_WINDOW_MS = 60_000;
const REDIAL_BACKOFF = { baseMs: 250, capMs: 5000 };

/** A way to the daemon or to a team's server. It connects on first use, and again when the connection is lost. */
export class Server extends DisposableStore {
  status: ServerStatus = { kind: "connecting" };
  private readonly statusChanged = this.emitter();
  private readonly connected = this.emitter<Client>();
  private readonly moved = this.emitter();
  private readonly damageFound = this.emitter();
  readonly onDidChangeStatus = this.statusChanged.event;
  /** Each connection has a new client, without the listeners and subscriptions of the last. */
  readonly onDidConnect = this.connected.event;
  /** The route has changed, and the sessions with it. */
  readonly onDidMove = this.moved.event;
  /** The server runs, and a request has met a damaged part of its store. */
  readonly onDidFindDamage = this.damageFound.event;

  private connection: Promise<OpenConnection> | undefined;
  /** Counts the times it has let go, so that an attempt from before can tell. */
  private era = 0;
  private losses: number[] = [];
  private redials = 0;
  private redial: NodeJS.Timeout | undefined;

  constructor(
    public route: Route,
    private readonly log: vscode.LogOutputChannel,
    /** Runs on each connection before any other request. */
    private readonly prepare?: (client: Client, route: Route) => Promise<void>,
  ) {
    super();
    this.own({ dispose: () => this.letGo() });
  }

  async request<M extends Method>(method: M, params: Params<M>): Promise<Result<M>> {
    return (await this.client()).request(method, params).catch((error: unknown) => {
      if (isKind(error, "storeDamaged")) this.damageFound.fire();
      throw error;
    });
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

  moveTo(route: Route): void {
    this.letGo();
    [this.route, this.status] = [route, { kind: "connecting" }];
    this.moved.fire();
    this.connect();
  }

  private letGo(): void {
    this.era++;
    clearTimeout(this.redial);
    void this.connection?.then(({ close }) => close(), ignore);
    [this.connection, this.losses, this.redials] = [undefined, [], 0];
  }

  private async open(): Promise<OpenConnection> {
    const { route, era } = this;
    clearTimeout(this.redial);
    // Between redials the reason stays on show.
    if (!this.redials)
      this.setStatus({ kind: "connecting", note: route.team && t("Connecting to {0}…", route.team.host) });
    let connection: OpenConnection | undefined;
    try {
      connection = await route.open();
      await this.prepare?.(connection.client, route);
    } catch (error) {
      connection?.close();
      if (era === this.era) this.fail(error);
      throw error;
    }
    if (era !== this.era) return connection;
    this.redials = 0;
    void connection.lost.then(() => era === this.era && this.restart());
    this.setStatus({ kind: "connected" });
    this.connected.fire(connection.client);
    return connection;
  }

  private fail(error: unknown): void {
    this.connection = undefined;
    if (isKind(error, "storeDamaged")) {
      this.log.error(error.message);
      const reason = t("The file that holds your sessions is damaged. You can restore a backup, or start anew.");
      return this.setStatus({ kind: "down", reason, isStoreDamaged: true });
    }
    if (!this.route.team) return this.goDown(t("Tiller's server did not start. {0}", messageOf(error)));
    if (isKind(error, "forbidden")) return this.goDown(error.message, true);
    this.redialSoon();
    this.goDown(t("{0} Tiller keeps trying.", messageOf(error)));
  }

  private restart(): void {
    this.connection = undefined;
    if (this.route.team) {
      this.redialSoon();
      return this.setStatus({ kind: "connecting", note: t("Connecting to {0}…", this.route.team.host) });
    }
    this.losses = [...this.losses, Date.now()].filter((at) => at > Date.now() - RESTART_WINDOW_MS);
    if (this.losses.length > MAX_RESTARTS)
      return this.goDown(t("Tiller's server keeps stopping. Its log may say why."));
    this.log.warn("The server has gone. Starting it again.");
    this.connect();
  }

  /** With no end, as a laptop may be off the network for days. */
  private redialSoon(): void {
    this.redial = setTimeout(() => this.connect(), backoffDelay(this.redials++, REDIAL_BACKOFF));
  }

  private goDown(reason: string, isRefused = false): void {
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
