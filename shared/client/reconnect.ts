// One connection that outlasts the wires beneath it.

import { isKind, TillerError } from "../protocol/errors";
import type { Method, Payload } from "../protocol/methods";
import { backoffDelay } from "../util/backoff";
import type { Connection } from "./client";

export interface Wire {
  connection: Connection;
  closed: Promise<void>;
  close(): void;
}

export interface ReconnectOptions {
  /** Rejects with `unavailable` where trying again may help. */
  dial(): Promise<Wire>;
  onChange?: (isConnected: boolean) => void;
}

const BACKOFF = { baseMs: 100, capMs: 5000 };
const PATIENCE_MS = 10 * 60_000;

/** Sent again if the wire broke before the answer, since a repeat of these does no harm. */
const REPEATABLE: Method[] = [
  ...(["session/subscribe", "session/get", "approval/resolve", "blob/read"] as const),
  ...(["job/upload", "job/status", "job/artifact"] as const),
];

/** After a gap each followed session is told that it has lagged, so `followSession` goes on from its cursor. */
export class Reconnecting implements Connection {
  /** Rejects when it has given up. */
  readonly lost: Promise<never>;
  private wire: Promise<Wire>;
  private isClosed = false;
  private readonly notified = new Map<string, (payload: unknown) => void>();
  private readonly asked = new Map<string, (params: never) => Promise<unknown>>();
  private readonly followed = new Set<string>();

  private constructor(
    private current: Wire,
    private readonly options: ReconnectOptions,
  ) {
    this.wire = Promise.resolve(current);
    this.lost = this.keepUp();
    this.lost.catch(() => undefined);
  }

  /** The first dial is not repeated: a wrong address is told at once. */
  static async open(options: ReconnectOptions): Promise<Reconnecting> {
    return new Reconnecting(await options.dial(), options);
  }

  async sendRequest(method: string, params: unknown): Promise<unknown> {
    const { sessionId = "", messageId } = (params ?? {}) as { sessionId?: string; messageId?: string };
    if (method === "session/unsubscribe") this.followed.delete(sessionId);
    for (;;) {
      const wire = await this.wire;
      try {
        const result = await wire.connection.sendRequest(method, params);
        if (method === "session/subscribe") this.followed.add(sessionId);
        return result;
      } catch (error) {
        // Only the server's own refusals have data.
        const { data } = error as { data?: { kind?: string } };
        if (data && data.kind !== "closed") throw error;
        wire.close();
        await wire.closed;
        if (this.isClosed || !(REPEATABLE.includes(method as Method) || (method === "turn/start" && messageId)))
          throw new TillerError(
            "unavailable",
            `The connection broke during ${method}, which may or may not have been done.`,
          );
      }
    }
  }

  onNotification(method: string, handler: (payload: unknown) => void): void {
    this.notified.set(method, handler);
    this.current.connection.onNotification(method, handler);
  }

  onRequest(method: string, handler: (params: never) => Promise<unknown>): void {
    this.asked.set(method, handler);
    this.current.connection.onRequest(method, handler);
  }

  close(): void {
    this.isClosed = true;
    this.current.close();
  }

  private async keepUp(): Promise<never> {
    for (;;) {
      await this.current.closed;
      await (this.wire = this.redial());
      this.options.onChange?.(true);
      for (const sessionId of [...this.followed]) {
        this.followed.delete(sessionId);
        this.notified.get("session/lagged")?.({ sessionId } satisfies Payload<"session/lagged">);
      }
    }
  }

  private async redial(): Promise<Wire> {
    const until = Date.now() + PATIENCE_MS;
    if (!this.isClosed) this.options.onChange?.(false);
    for (let retry = 0; !this.isClosed; retry++) {
      await new Promise((resolve) => setTimeout(resolve, backoffDelay(retry, BACKOFF)));
      try {
        this.current = await this.options.dial();
      } catch (error) {
        if (isKind(error, "unavailable") && Date.now() < until) continue;
        throw error;
      }
      for (const [method, handler] of this.notified) this.current.connection.onNotification(method, handler);
      for (const [method, handler] of this.asked) this.current.connection.onRequest(method, handler);
      if (!(this.isClosed as boolean)) return this.current;
      this.current.close();
    }
    throw new TillerError("closed", "The connection has been closed.");
  }
}
