// Carries messages between a cluster's processes, over LISTEN and NOTIFY. Messages arrive in order, and any may be
// lost.

import { setTimeout as sleep } from "node:timers/promises";
import pg from "pg";
import { KeyedMutex } from "../../../shared/util/keyed-mutex";
import { shortHash } from "../../platform/hash";
import { serverLog } from "../../platform/server-log";
import { decode, encode } from "../relay/messages";

/** PostgreSQL limits a notification to less than 8,000 bytes, so longer text is sent in chunks. */
const CHUNK_CHARACTERS = 7900;
const RECONNECT_MS = 250;
const PING_MS = 10_000;

type Listener = (message: never) => void;

export class Bus {
  private readonly listeners = new Map<string, Set<Listener>>();
  private readonly unsent = new Map<string, unknown[]>();
  private readonly queryMutex = new KeyedMutex();
  private chunks: string[] = [];
  private client: pg.Client | undefined;
  private sending: Promise<void> | undefined;
  private isClosed = false;
  private readonly pings = setInterval(() => void this.run("select 1"), PING_MS).unref();

  constructor(private readonly config: pg.ClientConfig) {}

  async connect(): Promise<void> {
    const client = new pg.Client(this.config)
      .on("error", () => undefined) // An "end" event follows, which reconnects.
      .on("notification", ({ channel, payload = "" }) => this.onNotification(channel, payload));
    await client.connect();
    this.client = client;
    this.chunks = [];
    client.once("end", () => void this.reconnect());
    // Messages need not survive a crash, so commits do not wait for the disk.
    await this.run(["set synchronous_commit = off", ...[...this.listeners.keys()].map(listenTo)].join(";"));
  }

  publish(topic: string, message: unknown): void {
    const channel = channelOf(topic);
    const queued = this.unsent.get(channel);
    if (queued) queued.push(message);
    else this.unsent.set(channel, [message]);
    this.sending ??= this.send();
  }

  /** Resolves once the subscription is active, with a function that unsubscribes. */
  async listen(topic: string, listener: Listener): Promise<() => void> {
    const channel = channelOf(topic);
    const listeners = this.listeners.get(channel) ?? new Set();
    this.listeners.set(channel, listeners.add(listener));
    await this.run(listenTo(channel));
    return () => {
      if (!listeners.delete(listener) || listeners.size) return;
      this.listeners.delete(channel);
      void this.run(`un${listenTo(channel)}`);
    };
  }

  async close(): Promise<void> {
    this.isClosed = true;
    clearInterval(this.pings);
    await this.sending;
    await this.client?.end();
  }

  /**
   * Messages that gather during one round trip go out together in the next. Each chunk starts with the number of chunks
   * that follow it. The chunks share a transaction, so no other sender's come between them.
   */
  private async send(): Promise<void> {
    await new Promise(setImmediate);
    while (this.unsent.size) {
      const channels: string[] = [];
      const payloads: string[] = [];
      for (const [channel, messages] of this.unsent) {
        const text = Buffer.from(encode(messages)).toString("base64");
        const count = Math.ceil(text.length / CHUNK_CHARACTERS);
        for (let index = 0; index < count; index++) {
          const start = index * CHUNK_CHARACTERS;
          channels.push(channel);
          payloads.push(`${count - index - 1} ${text.slice(start, start + CHUNK_CHARACTERS)}`);
        }
      }
      this.unsent.clear();
      await this.run("select count(pg_notify(c, p)) from unnest($1::text[], $2::text[]) as n(c, p)", [
        channels,
        payloads,
      ]);
    }
    this.sending = undefined;
  }

  private onNotification(channel: string, payload: string): void {
    const [left, chunk = ""] = payload.split(" ");
    this.chunks.push(chunk);
    if (left !== "0") return;
    const text = Buffer.from(this.chunks.splice(0).join(""), "base64").toString();
    for (const message of decode(text) as never[]) {
      for (const listener of this.listeners.get(channel) ?? []) {
        try {
          listener(message);
        } catch (error) {
          serverLog("Cannot handle a message from another process", error);
        }
      }
    }
  }

  private async run(text: string, values?: unknown[]): Promise<void> {
    await this.queryMutex.run("", async () => {
      const { client } = this;
      await client?.query(text, values).catch(() => void client.end());
    });
  }

  private async reconnect(): Promise<void> {
    this.client = undefined;
    while (!this.isClosed && !this.client) await sleep(RECONNECT_MS).then(() => this.connect().catch(() => undefined));
  }
}

/** A channel's name is an identifier of at most 63 bytes. */
function channelOf(topic: string): string {
  return `tiller_${shortHash(topic, 32)}`;
}

function listenTo(channel: string): string {
  return `listen ${channel}`;
}
