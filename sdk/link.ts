// The SDK's connection to a server that runs in a thread of this process.

import { once } from "node:events";
import { MessageChannel, Worker, type MessagePort } from "node:worker_threads";
import { createMessageConnection, PortMessageReader, PortMessageWriter } from "vscode-jsonrpc/node";
import { Client } from "../shared/client/client";
import type { Handshake, ThreadOptions } from "../shared/client/thread";
import { TillerError, type ErrorKind } from "../shared/protocol/errors";

let thread: Worker | undefined;
const links = new Set<Link>();

/**
 * The connection keeps the process alive only inside `during`. When the script has nothing left to do, the server
 * shuts down cleanly.
 */
export class Link {
  readonly client: Client;
  /** Rejects once the server has gone. */
  readonly lost: Promise<never>;
  private users = 0;
  private messageCount = 0;

  private constructor(private readonly port: MessagePort) {
    const connection = createMessageConnection(new PortMessageReader(port), new PortMessageWriter(port));
    this.client = new Client(connection);
    this.lost = once(port, "close").then(() => {
      links.delete(this);
      setImmediate(() => connection.dispose());
      throw closed();
    });
    this.lost.catch(() => undefined);
    connection.listen();
    port.on("message", () => this.messageCount++).setMaxListeners(0);
    port.unref();
    links.add(this);
  }

  static async open(options: Partial<ThreadOptions>): Promise<Link> {
    const { port1: port, port2 } = new MessageChannel();
    const variables = { ...process.env, ...options.variables };
    thread ??= startThread();
    thread.postMessage({ port: port2, options: { ...options, variables } }, [port2]);
    const [handshake] = (await Promise.race([once(port, "message"), once(port, "close")])) as [Partial<Handshake>?];
    if (handshake?.isReady) return new Link(port);
    const { kind = "internal", message = "Tiller's server did not start." } =
      handshake?.isReady === false ? handshake : {};
    throw new TillerError(kind as ErrorKind, message);
  }

  /** Runs `work`, and keeps the process alive until it ends. Rejects if the server closes first. */
  async during<T>(work: (client: Client) => Promise<T>): Promise<T> {
    if (!links.has(this)) throw closed();
    if (this.users === 0) this.port.ref();
    this.users++;
    let onClose = (): void => undefined;
    const gone = new Promise<never>((_, reject) => {
      onClose = () => reject(closed());
      this.port.once("close", onClose);
    });
    try {
      return await Promise.race([work(this.client), gone]);
    } finally {
      this.port.off("close", onClose);
      this.users--;
      if (this.users === 0) this.port.unref();
    }
  }

  /**
   * Waits for background agents, and then closes, unless a message arrived meanwhile that may give the script more to
   * do.
   */
  async closeIfDone(): Promise<void> {
    const messageCount = this.messageCount;
    await this.during((client) => client.request("server/idle", {})).catch(() => undefined);
    // One message is the response to `server/idle`. After more, an empty task makes Node emit `beforeExit` again.
    if (this.messageCount <= messageCount + 1) await this.close();
    else setImmediate(() => undefined);
  }

  /** Ends the turns under way, the background commands and the MCP servers. */
  async close(): Promise<void> {
    await this.during(() => {
      this.port.postMessage(null);
      return this.lost;
    }).catch(() => undefined);
  }
}

function closed(): TillerError {
  return new TillerError("closed", "The server has been closed. Create a new SDK instance or runtime.");
}

function startThread(): Worker {
  const started = new Worker(new URL("../server/tiller.cjs", import.meta.url), { execArgv: [] });
  started
    .on("error", (error) => console.error("Tiller's server failed:", error))
    .on("exit", () => {
      thread = undefined;
    });
  started.unref();
  return started;
}

process.on("beforeExit", () => links.forEach((link) => void link.closeIfDone()));
