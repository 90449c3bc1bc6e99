import { Server, Socket } from "node:net";
import { join } from "node:path";
import { installFolder } from "../../../installation";
import type { NodeInside, Sandbox } from "../sandbox";

/** A browser opens its connections in bursts, and should not wait for a new process for each. */
const KEPT_AFTER_CONNECTING_MS = 30_000;
const ANSWER_TIMEOUT_MS = 20_000;
const PROCESS_ENDED = Symbol("process ended");

export interface SocketRequest {
  id: number;
  action: "listen" | "connect";
  address: string;
  port: number;
}

const bySandbox = new WeakMap<Sandbox, SocketsInside>();

/** A sandbox has one channel for sockets, so all its users share one of these. */
export function socketsIn(sandbox: Sandbox): SocketsInside {
  const sockets = bySandbox.get(sandbox) ?? new SocketsInside(sandbox);
  bySandbox.set(sandbox, sockets);
  return sockets;
}

/**
 * Gives the server sockets on a sandbox's loopback. A socket stays in the network in which it was made, so the process
 * that makes them runs only while more are wanted.
 */
export class SocketsInside {
  private process: Promise<NodeInside> | undefined;
  private readonly waiting = new Map<number, (handle?: unknown) => void>();
  private lastId = 0;
  private timer: NodeJS.Timeout | undefined;

  constructor(private readonly sandbox: Sandbox) {}

  /** Undefined if the port is taken, or is one that only root may use. */
  async listen(address: string, port: number): Promise<Server | undefined> {
    const handle = await this.request({ action: "listen", address, port }, 0);
    return handle instanceof Server ? handle.on("error", () => undefined).unref() : undefined;
  }

  async connect(address: string, port: number): Promise<Socket | undefined> {
    const handle = await this.request({ action: "connect", address, port }, KEPT_AFTER_CONNECTING_MS);
    return handle instanceof Socket ? handle : undefined;
  }

  /** A process that was ended may have left an acknowledgement unread, on which Node makes the next one fail. */
  private async request(request: Omit<SocketRequest, "id">, keptMs: number): Promise<unknown> {
    const handle = await this.requestOnce(request, keptMs);
    return handle === PROCESS_ENDED ? this.requestOnce(request, keptMs) : handle;
  }

  private async requestOnce(request: Omit<SocketRequest, "id">, keptMs: number): Promise<unknown> {
    clearTimeout(this.timer);
    const id = ++this.lastId;
    const answered = new Promise((resolve) => this.waiting.set(id, resolve));
    const giveUp = (): void => this.waiting.get(id)?.();
    const timeout = setTimeout(giveUp, ANSWER_TIMEOUT_MS).unref();
    this.process ??= this.start();
    this.process.then(({ channel }) => channel.send({ id, ...request }, (error) => error && giveUp()), giveUp);
    const handle = await answered;
    clearTimeout(timeout);
    this.waiting.delete(id);
    if (!this.waiting.size) this.timer = setTimeout(() => this.stop(), keptMs).unref();
    return handle;
  }

  private start(): Promise<NodeInside> {
    const onMessage = (message: unknown, handle: unknown): void => {
      const answer = this.waiting.get(Number((message as { id?: unknown } | null)?.id));
      if (answer) answer(handle);
      else if (handle instanceof Server) handle.close();
      else if (handle instanceof Socket) handle.destroy();
    };
    const starting = this.sandbox.startNode(join(installFolder, "socket-process.cjs"));
    // A command may end the process, as `pkill node` does. The next request then starts another.
    const onEnd = (): void => {
      if (this.process !== starting) return;
      this.process = undefined;
      for (const answer of this.waiting.values()) answer(PROCESS_ENDED);
    };
    starting.then(async ({ channel, exited }) => {
      channel.on("message", onMessage);
      await exited;
      channel.off("message", onMessage);
      onEnd();
    }, onEnd);
    return starting;
  }

  private stop(): void {
    this.process?.then((inside) => inside.stop()).catch(() => undefined);
    this.process = undefined;
  }
}
