// The WebSocket to a server, dialled again whenever it breaks.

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
/** The jitter keeps a server that comes back from meeting all its machines at once. */
const SHORT_BACKOFF = { baseMs: 250, capMs: 2000, jitter: 0.5 };
const LONG_BACKOFF = { ...SHORT_BACKOFF, capMs: 10_000 };
const SHORT_WAITS = 60;

const PAIR_AGAIN = "Get a new code, and pass it with --code.";
const LAST_WORDS: Record<number, string | undefined> = {
  [MACHINE_CLOSES.revoked]: `The server has revoked this machine. ${PAIR_AGAIN}`,
  [MACHINE_CLOSES.replaced]: "Another daemon has connected as this machine, and replaced this one.",
  [MACHINE_CLOSES.version]: "The server's version of Tiller does not fit this machine's. Install the same on both.",
};

interface LinkOptions {
  url: string;
  hello: MachineHello;
  /** A token, or a pairing code. */
  bearer: string;
  onWelcome(welcome: MachineWelcome): void;
  onMessage(message: ToCallee): void;
  /** Once for each new reason. */
  onTrouble(reason: string): void;
}

export class Link {
  private socket: WebSocket | undefined;
  private isWelcome = false;
  private isClosed = false;
  private bearer: string;
  /** Each poll asks for its answer again, and a large one would pile up behind itself. */
  private readonly leaving = new Set<string>();

  constructor(private readonly options: LinkOptions) {
    this.bearer = options.bearer;
  }

  /** Fails when trying again would not help. */
  async run(): Promise<void> {
    for (let [failures, told] = [0, ""]; !this.isClosed; failures++) {
      const reason = await this.connection();
      if (this.isWelcome) [failures, told, this.isWelcome] = [0, "", false];
      if (this.isClosed) return;
      if (reason !== told) this.options.onTrouble((told = reason));
      await sleep(backoffDelay(failures, failures > SHORT_WAITS ? LONG_BACKOFF : SHORT_BACKOFF));
    }
  }

  /** With no connection the message is dropped, and the caller asks again. */
  send(message: ToCaller): void {
    const key = `${message.type} ${message.id}`;
    if (!this.isWelcome || this.isClosed || this.leaving.has(key)) return;
    this.leaving.add(key);
    this.socket?.send(encode(message), () => this.leaving.delete(key));
  }

  close(): void {
    this.isClosed = true;
    this.socket?.terminate();
  }

  /** Resolves with why it ended. */
  private connection(): Promise<string> {
    const socket = (this.socket = new WebSocket(this.options.url + MACHINE_PATH, {
      headers: { authorization: `Bearer ${this.bearer}` },
      ...{ handshakeTimeout: HANDSHAKE_MS, maxPayload: MAX_MACHINE_FRAME_BYTES, perMessageDeflate: false },
    }));
    this.leaving.clear();
    return new Promise((resolve, reject) => {
      let reason: string | undefined;
      const drop = (why: string): void => ((reason ??= why), socket.terminate());
      const giveUp = (error: Error): void => (reject(error), this.close());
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
          if (!this.hear(data)) drop("it sent what this version cannot read");
        } catch (error) {
          giveUp(error as Error);
        }
      });
      socket.on("error", (error: NodeJS.ErrnoException) => (reason ??= error.message || error.code));
      socket.on("close", (code) => {
        const lastWords = LAST_WORDS[code];
        if (lastWords) giveUp(new TillerError("forbidden", lastWords));
        else resolve(reason ?? "the connection was closed");
      });
    });
  }

  /** Returns whether the frame could be read. */
  private hear(frame: Buffer): boolean {
    const value = parsed(frame);
    if (this.isWelcome) {
      const { data: message } = ToCallee.safeParse(value);
      if (message) this.options.onMessage(message);
      return Boolean(message);
    }
    const { data: welcome } = MachineWelcome.safeParse(value);
    if (!welcome) return false;
    this.bearer = welcome.token ?? this.bearer;
    this.options.onWelcome(welcome);
    return (this.isWelcome = true);
  }

  /** Any byte is a sign of life, since a pong may wait behind a large frame. */
  private watch(socket: WebSocket, wire: Socket, drop: (why: string) => void): void {
    let [read, silent] = [wire.bytesRead, 0];
    const timer = setInterval(() => {
      [read, silent] = [wire.bytesRead, wire.bytesRead === read || !this.isWelcome ? silent + 1 : 0];
      if (silent < MAX_SILENT_PINGS) socket.ping();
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
