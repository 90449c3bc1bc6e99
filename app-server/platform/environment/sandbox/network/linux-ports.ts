import type { Socket } from "node:net";
import { KeyedMutex } from "../../../../../shared/util/keyed-mutex";
import { serverLog } from "../../../server-log";
import type { Sandbox } from "../sandbox";
import type { Gate } from "./gate";
import { HostPorts } from "./host-ports";
import { listenersOf, RecentListeners, type Listener } from "./listeners";
import type { HttpProxy } from "./proxy";
import { PublishedPorts } from "./published-ports";
import type { SocketsInside } from "./sockets";
import { LOCALHOST } from "./target";
import { connectTo, splice } from "./upstream";

const WATCH_EVERY_MS = 200;
/** How long a command in the background may take to open its port. */
const SERVER_START_MS = 15_000;

interface Parts {
  sandbox: Sandbox;
  sockets: SocketsInside;
  gate: Gate;
  proxy: HttpProxy;
  proxyPort: number;
  /** The machine's ports that lead to the session's servers in its other sandboxes. */
  sessionsOwn: () => number[];
  tellUser: (text: string) => void;
}

/** Keeps a sandbox's loopback and the machine's in step, in both directions. */
export class LinuxPorts {
  readonly published: PublishedPorts;
  private readonly hostPorts: HostPorts;
  private readonly inside: RecentListeners;
  private readonly updates = new KeyedMutex();
  private servers: Listener[] = [];
  /** The time until which a server may be starting. Zero once the forwarded ports are back. */
  private makingWayUntil = 0;
  private makesWayForNext = false;
  private timer: NodeJS.Timeout | undefined;
  private isClosed = false;

  constructor(private readonly parts: Parts) {
    const { sockets, gate, tellUser } = parts;
    this.inside = new RecentListeners(parts.sandbox.pid);
    this.hostPorts = new HostPorts(sockets, (port, client) => this.accept(port, client));
    this.published = new PublishedPorts(sockets, (port, hostPort) => {
      const text = `Port ${port} is taken on this machine, so the sandbox's server on that port is at http://localhost:${hostPort} for the browser.`;
      gate.note(`${text} Commands and the Browser tool still reach it on port ${port}.`);
      tellUser(text);
    });
  }

  /** `listeners` are the machine's. */
  beforeCommand(listeners: Listener[], isBackground: boolean): Promise<void> {
    return this.inTurn(async () => {
      await this.findServers();
      if (isBackground) this.makingWayUntil = Date.now() + SERVER_START_MS;
      const isMakingWay = this.makesWayForNext || Date.now() < this.makingWayUntil;
      this.makesWayForNext = false;
      await this.forward(listeners, isMakingWay);
    });
  }

  /** Called when a command has ended or moved to the background. */
  afterCommand(): Promise<void> {
    return this.inTurn(() => this.watch());
  }

  /** Makes way if a command's output says that its port was in use. */
  readComplaints(output: string): void {
    const ports = this.hostPorts.giveUpFor(output);
    if (!ports.length) return;
    this.makesWayForNext ||= ports === "unnamed";
    const which = ports === "unnamed" ? "That port may have been" : `Port ${ports.join(", ")} was`;
    this.parts.gate.note(
      `${which} in use because the sandbox forwarded it to a program of the user's. It is free in the sandbox now, so run the command again.`,
    );
  }

  close(): Promise<void> {
    this.isClosed = true;
    clearTimeout(this.timer);
    return this.updates.run("", async () => {
      this.hostPorts.close();
      await this.published.update([]);
    });
  }

  private inTurn(work: () => Promise<void>): Promise<void> {
    return this.updates
      .run("", async () => (this.isClosed ? undefined : work()))
      .catch((error: unknown) => serverLog("Cannot forward a sandbox's ports", error));
  }

  /** Only what outlives a command is published, so a test's ports never take the user's. */
  private async watch(): Promise<void> {
    clearTimeout(this.timer);
    const { isBusy } = this.parts.sandbox;
    const wasMakingWay = this.makingWayUntil > 0;
    await this.findServers();
    await this.published.update(this.servers);
    if (!isBusy || Date.now() > this.makingWayUntil) this.makingWayUntil = 0;
    if (!isBusy) return;
    if (wasMakingWay && !this.makingWayUntil) await this.forward(await listenersOf("self"), false);
    this.timer = setTimeout(() => void this.inTurn(() => this.watch()), WATCH_EVERY_MS).unref();
  }

  private async findServers(): Promise<void> {
    const { sandbox, proxyPort } = this.parts;
    const all = sandbox.isBusy ? await this.inside.get() : [];
    const servers = all.filter(({ port }) => port !== proxyPort && !this.hostPorts.holds(port));
    const hasNew = servers.some(({ inode }) => !this.servers.some((known) => known.inode === inode));
    if (hasNew) this.makingWayUntil = Math.min(this.makingWayUntil, Date.now() - 1);
    this.servers = servers;
  }

  private forward(listeners: Listener[], isMakingWay: boolean): Promise<void> {
    const { gate, sessionsOwn, proxyPort } = this.parts;
    return this.hostPorts.update({
      listeners,
      isMakingWay,
      isAllowed: (port) => ["allow", "download"].includes(gate.verdictOn({ host: LOCALHOST, port }).behavior),
      sessionsOwn: sessionsOwn(),
      takenInside: [proxyPort, ...this.servers.map(({ port }) => port)],
    });
  }

  private async accept(port: number, client: Socket): Promise<boolean> {
    const { proxy, sessionsOwn } = this.parts;
    if (!sessionsOwn().includes(port)) return proxy.acceptFor({ host: LOCALHOST, port }, client);
    client.on("error", () => client.destroy());
    await connectTo({ host: "127.0.0.1", port }).then(
      (server) => splice(client, server),
      () => client.destroy(),
    );
    return false;
  }
}
