// A connection that reconnects by itself when its socket closes.

import { isKind, TillerError } from "../protocol/errors";
import type { Method, Payload } from "../protocol/methods";
import { backoffDelay } from "../util/backoff";
import type { Connection } from "./client";

export interface SocketConnection {
  connection: Connection;
  closed: Promise<void>;
  close(): void;
}

export interface ReconnectOptions {
  /** Rejects with `unavailable` where trying again may help. */
  dial(): Promise<SocketConnection>;
  onChange?: (isConnected: boolean) => void;
}

const BACKOFF = { baseMs: 100, capMs: 5000 };
const GIVE_UP_AFTER_MS = 10 * 60_000;

/** These requests are safe to repeat, so they are sent again if the socket closed before their response. */
const REPEATABLE: Method[] = [
  "session/subscribe",
  "session/get",
  "approval/resolve",
  "blob/read",
  "job/upload",
  "job/status",
  "job/artifact",
];

/**
 * After it reconnects, it emits `session/lagged` for each subscribed session, so that `followSession` resumes from its
 * cursor.
 */
export class ReconnectingConnection implements Connection {
  /** Rejects when the connection has given up reconnecting. */
  readonly lost: Promise<never>;
  private socket: Promise<SocketConnection>;
  private isClosed = false;
  private readonly notificationHandlers = new Map<string, (payload: unknown) => void>();
  private readonly requestHandlers = new Map<string, (params: never) => Promise<unknown>>();
  private readonly followed = new Set<string>();

  private constructor(
    private current: SocketConnection,
    private readonly options: ReconnectOptions,
  ) {
    this.socket = Promise.resolve(current);
    this.lost = this.reconnectWhenClosed();
    this.lost.catch(() => undefined);
  }

  /** The first attempt is not retried, so that a wrong address is reported at once. */
  static async open(options: ReconnectOptions): Promise<ReconnectingConnection> {
    return new ReconnectingConnection(await options.dial(), options);
  }

  async sendRequest(method: string, params: unknown): Promise<unknown> {
    const { sessionId = "", messageId } = (params ?? {}) as { sessionId?: string; messageId?: string };
    if (method === "session/unsubscribe") this.followed.delete(sessionId);
    for (;;) {
      const socket = await this.socket;
      try {
        const result = await socket.connection.sendRequest(method, params);
        if (method === "session/subscribe") this.followed.add(sessionId);
        return result;
      } catch (error) {
        // Only an error from the server has `data`. Any other error means that the socket broke.
        const { data } = error as { data?: { kind?: string } };
        if (data && data.kind !== "closed") throw error;
        socket.close();
        await socket.closed;
        const isRepeatable = REPEATABLE.includes(method as Method) || (method === "turn/start" && messageId);
        if (this.isClosed || !isRepeatable)
          throw new TillerError(
            "unavailable",
            `The connection broke during ${method}, which may or may not have been done.`,
          );
      }
    }
  }

  onNotification(method: string, handler: (payload: unknown) => void): void {
    this.notificationHandlers.set(method, handler);
    this.current.connection.onNotification(method, handler);
  }

  onRequest(method: string, handler: (params: never) => Promise<unknown>): void {
    this.requestHandlers.set(method, handler);
    this.current.connection.onRequest(method, handler);
  }

  close(): void {
    this.isClosed = true;
    this.current.close();
  }

  private async reconnectWhenClosed(): Promise<never> {
    for (;;) {
      await this.current.closed;
      this.socket = this.redial();
      await this.socket;
      this.options.onChange?.(true);
      for (const sessionId of [...this.followed]) {
        this.followed.delete(sessionId);
        this.notificationHandlers.get("session/lagged")?.({ sessionId } satisfies Payload<"session/lagged">);
      }
    }
  }

  private async redial(): Promise<SocketConnection> {
    const until = Date.now() + GIVE_UP_AFTER_MS;
    if (!this.isClosed) this.options.onChange?.(false);
    for (let retry = 0; !this.isClosed; retry++) {
      await new Promise((resolve) => setTimeout(resolve, backoffDelay(retry, BACKOFF)));
      try {
        this.current = await this.options.dial();
      } catch (error) {
        if (isKind(error, "unavailable") && Date.now() < until) continue;
        throw error;
      }
      for (const [method, handler] of this.notificationHandlers)
        this.current.connection.onNotification(method, handler);
      for (const [method, handler] of this.requestHandlers) this.current.connection.onRequest(method, handler);
      if (!(this.isClosed as boolean)) return this.current;
      this.current.close();
    }
    throw new TillerError("closed", "The connection has been closed.");
  }
}
