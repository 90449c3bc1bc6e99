// A machine's WebSocket to a server, which reconnects whenever it breaks.

import type { Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { WebSocket } from "ws";
import {
  MACHINE_CLOSES,
  MACHINE_PATH,
  MachineWelcome,
  MAX_MACHINE_FRAME_BYTES,
  type MachineHello,
} from "../../../shared/features/machines/protocol";
import { TillerError } from "../../../shared/protocol/errors";
import { backoffDelay } from "../../../shared/util/backoff";
import { decode, encode, ToCallee, type ToCaller } from "../relay/messages";

const PING_MS = 1500;
const MAX_SILENT_PINGS = 4;
const HANDSHAKE_MS = 10_000;
/** The jitter keeps all machines from reconnecting at once when a server comes back. */
const SHORT_BACKOFF = { baseMs: 250, capMs: 2000, jitter: 0.5 };
const LONG_BACKOFF = { ...SHORT_BACKOFF, capMs: 10_000 };
const SHORT_WAITS = 60;

const PAIR_AGAIN = "Get a new code, and pass it with --code.";
/** The close codes after which reconnecting would not help, each with its message. */
const FATAL_CLOSE_MESSAGES: Record<number, string | undefined> = {
  [MACHINE_CLOSES.revoked]: `The server has revoked this machine. ${PAIR_AGAIN}`,
  [MACHINE_CLOSES.replaced]: "Another daemon has connected as this machine, and replaced this one.",
  [MACHINE_CLOSES.version]: "The server's version of Tiller does not match this machine's. Install the same on both.",
};

interface LinkOptions {
  url: string;
  hello: MachineHello;
  /** A token, or a pairing code. */
  bearer: string;
  onWelcome(welcome: MachineWelcome): void;
  onMessage(message: ToCallee): void;
  /** Called when the connection fails, once for each new reason. */
  onConnectionError(reason: string): void;
}

export class ServerLink {
  private socket: WebSocket | undefined;
  private isWelcomed = false;
  private isClosed = false;
  private bearer: string;
  /**
   * The messages that are still being sent. Each poll asks for its answer again, so copies of a large one would pile
   * up.
   */
  private readonly sending = new Set<string>();

  constructor(private readonly options: LinkOptions) {
    this.bearer = options.bearer;
  }

  /** Stays connected until `close`. Rejects when trying again would not help. */
  async run(): Promise<void> {
    let lastReason = "";
    for (let failures = 0; !this.isClosed; failures++) {
      const reason = await this.connection();
      if (this.isWelcomed) {
        failures = 0;
        lastReason = "";
        this.isWelcomed = false;
      }
      if (this.isClosed) return;
      if (reason !== lastReason) this.options.onConnectionError(reason);
      lastReason = reason;
      await sleep(backoffDelay(failures, failures > SHORT_WAITS ? LONG_BACKOFF : SHORT_BACKOFF));
    }
  }

  /** With no connection the message is dropped, and the caller asks again. */
  send(message: ToCaller): void {
    const key = `${message.type} ${message.id}`;
    if (!this.isWelcomed || this.isClosed || this.sending.has(key)) return;
    this.sending.add(key);
    this.socket?.send(encode(message), () => this.sending.delete(key));
  }

  close(): void {
    this.isClosed = true;
    this.socket?.terminate();
  }

  /** Makes one connection, and resolves with the reason why it ended. */
  private connection(): Promise<string> {
    const socket = new WebSocket(this.options.url + MACHINE_PATH, {
      headers: { authorization: `Bearer ${this.bearer}` },
      handshakeTimeout: HANDSHAKE_MS,
      maxPayload: MAX_MACHINE_FRAME_BYTES,
      perMessageDeflate: false,
    });
    this.socket = socket;
    this.sending.clear();
    return new Promise((resolve, reject) => {
      let reason: string | undefined;
      const drop = (why: string): void => {
        reason ??= why;
        socket.terminate();
      };
      const giveUp = (error: Error): void => {
        reject(error);
        this.close();
      };
      socket.on("unexpected-response", (_, { statusCode }) => {
        if (statusCode !== 401) return drop(`it answered with HTTP ${statusCode}`);
        const refused = "The server refused this machine: its code is wrong, used or too old, or it was revoked.";
        giveUp(new TillerError("forbidden", `${refused} ${PAIR_AGAIN}`));
      });
      socket.on("upgrade", ({ socket: wire }) => socket.once("open", () => this.watch(socket, wire, drop)));
      socket.on("open", () => socket.send(JSON.stringify(this.options.hello)));
      socket.on("message", (data: Buffer) => {
        if (reason || this.isClosed) return;
        try {
          if (!this.receive(data)) drop("it sent what this version cannot read");
        } catch (error) {
          giveUp(error as Error);
        }
      });
      socket.on("error", (error: NodeJS.ErrnoException) => (reason ??= error.message || error.code));
      socket.on("close", (code) => {
        const fatalMessage = FATAL_CLOSE_MESSAGES[code];
        if (fatalMessage) giveUp(new TillerError("forbidden", fatalMessage));
        else resolve(reason ?? "the connection was closed");
      });
    });
  }

  /** Returns whether the frame could be read. */
  private receive(frame: Buffer): boolean {
    const value = parsed(frame);
    if (this.isWelcomed) {
      const { data: message } = ToCallee.safeParse(value);
      if (message) this.options.onMessage(message);
      return Boolean(message);
    }
    const { data: welcome } = MachineWelcome.safeParse(value);
    if (!welcome) return false;
    this.bearer = welcome.token ?? this.bearer;
    this.options.onWelcome(welcome);
    this.isWelcomed = true;
    return true;
  }

  /**
   * Drops a connection that has gone silent. Any byte counts as a sign of life, since a pong may wait behind a large
   * frame.
   */
  private watch(socket: WebSocket, wire: Socket, drop: (why: string) => void): void {
    let bytesRead = wire.bytesRead;
    let silentPings = 0;
    const timer = setInterval(() => {
      const isSilent = wire.bytesRead === bytesRead || !this.isWelcomed;
      silentPings = isSilent ? silentPings + 1 : 0;
      bytesRead = wire.bytesRead;
      if (silentPings < MAX_SILENT_PINGS) socket.ping();
      else drop("it has gone silent");
    }, PING_MS);
    socket.once("close", () => clearInterval(timer));
  }
}

function parsed(frame: Buffer): unknown {
  try {
    return decode(frame.toString());
  } catch {
    return undefined;
  }
}
