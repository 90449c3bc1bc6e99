// The way to a server in a thread of this process.

import { once } from "node:events";
import { MessageChannel, Worker, type MessagePort } from "node:worker_threads";
import { createMessageConnection, PortMessageReader, PortMessageWriter } from "vscode-jsonrpc/node";
import { Client } from "../shared/client/client";
import type { Greeting, ThreadOptions } from "../shared/client/thread";
import { TillerError, type ErrorKind } from "../shared/protocol/errors";

let thread: Worker | undefined;
const links = new Set<Link>();

/** It keeps the process alive only `during` work. When the script has nothing left to do, the server closes in order. */
export class Link {
  readonly client: Client;
  /** Rejects once the server has gone. */
  readonly lost: Promise<never>;
  private users = 0;
  private heard = 0;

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
    port.on("message", () => this.heard++).setMaxListeners(0);
    port.unref();
    links.add(this);
  }

  static async open(options: Partial<ThreadOptions>): Promise<Link> {
    const { port1: port, port2 } = new MessageChannel();
    const variables = { ...process.env, ...options.variables };
    (thread ??= startThread()).postMessage({ port: port2, options: { ...options, variables } }, [port2]);
    const [greeting] = (await Promise.race([once(port, "message"), once(port, "close")])) as [Partial<Greeting>?];
    if (greeting?.isReady) return new Link(port);
    const { kind = "internal", message = "Tiller's server did not start." } =
      greeting?.isReady === false ? greeting : {};
    throw new TillerError(kind as ErrorKind, message);
  }

  async during<T>(work: (client: Client) => Promise<T>): Promise<T> {
    if (!links.has(this)) throw closed();
    if (!this.users++) this.port.ref();
    let onClose = (): void => undefined;
    const gone = new Promise<never>((_, reject) => this.port.once("close", (onClose = () => reject(closed()))));
    try {
      return await Promise.race([work(this.client), gone]);
    } finally {
      this.port.off("close", onClose);
      if (!--this.users) this.port.unref();
    }
  }

  /** Agents in the background are work too. If anything was heard meanwhile, the script may have more to do. */
  async closeIfDone(): Promise<void> {
    const heard = this.heard;
    await this.during((client) => client.request("server/idle", {})).catch(() => undefined);
    if (this.heard <= heard + 1) await this.close();
    else setImmediate(() => undefined); // So that the process asks again.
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
  return new TillerError("closed", "The server has been closed. Create another.");
}

function startThread(): Worker {
  const started = new Worker(new URL("../server/tiller.cjs", import.meta.url), { execArgv: [] });
  started
    .on("error", (error) => console.error("Tiller's server failed:", error))
    .on("exit", () => (thread = undefined));
  started.unref();
  return started;
}

process.on("beforeExit", () => links.forEach((link) => void link.closeIfDone()));
