import type { Server, Socket } from "node:net";
import { tillersPorts, type Listener } from "./listeners";
import type { SocketsInside } from "./sockets";

/** PostgreSQL, MySQL, SQL Server, Redis, MongoDB, RabbitMQ, Elasticsearch, Kafka and memcached. No dev server wants these. */
const SERVICE_PORTS = [5432, 3306, 1433, 6379, 27017, 5672, 9200, 9092, 11211];
const MAX_PORTS = 200;
const PORT_IN_USE = /^.*(EADDRINUSE|address already in use|port \d+ is (already )?in use).*$/gim;

interface PortsNow {
  /** The machine's. */
  listeners: Listener[];
  /** Leaves out the ports that no command has used and that no rule allows. */
  isMakingWay: boolean;
  isAllowed: (port: number) => boolean;
  /** Ports of Tiller's that lead to this session's servers in an earlier sandbox. */
  sessionsOwn: number[];
  takenInside: number[];
}

/**
 * A database's client uses no proxy. So each port that the machine listens on gets a listener inside the sandbox too,
 * which hands its connections to `onConnection`.
 *
 * The kernel does not let two programs listen on one port. So these listeners make way while a server may be starting,
 * and for good once a command has complained that their port is in use.
 */
export class HostPorts {
  private readonly forwarded = new Map<number, Server[]>();
  /** Commands have connected to these, so they never make way. */
  private readonly used = new Set(SERVICE_PORTS);
  private readonly givenUp = new Set<number>();
  private tillers = { inodes: "", ports: new Set<number>() };

  constructor(
    private readonly sockets: SocketsInside,
    private readonly onConnection: (port: number, client: Socket) => Promise<boolean>,
  ) {}

  async update({ listeners, isMakingWay, isAllowed, sessionsOwn, takenInside }: PortsNow): Promise<void> {
    const inodes = String(listeners.map(({ inode }) => inode));
    if (inodes !== this.tillers.inodes) this.tillers = { inodes, ports: tillersPorts(listeners) };
    const wanted = [...new Set(listeners.map(({ port }) => port))]
      .filter((port) => (!this.tillers.ports.has(port) || sessionsOwn.includes(port)) && !this.givenUp.has(port))
      .filter((port) => !isMakingWay || this.used.has(port) || isAllowed(port))
      .sort((a, b) => a - b)
      .slice(0, MAX_PORTS);
    for (const port of this.forwarded.keys()) if (!wanted.includes(port)) this.release(port);
    const missing = wanted.filter((port) => !this.forwarded.has(port) && !takenInside.includes(port));
    await Promise.all(missing.map((port) => this.open(port)));
  }

  /** Whether the listener on this port inside is one of these. */
  holds(port: number): boolean {
    return Boolean(this.forwarded.get(port)?.length);
  }

  /** Gives up the ports that `output` complains of. Returns "unnamed" if it complains without naming one. */
  giveUpFor(output: string): number[] | "unnamed" {
    const complaints = output.match(PORT_IN_USE) ?? [];
    const numbers = complaints.flatMap((line) => line.replace(/(\d+\.){3}\d+/g, "").match(/\b\d{4,5}\b/g) ?? []);
    const ports = [...new Set(numbers.map(Number))].filter((port) => this.holds(port));
    for (const port of ports) {
      this.givenUp.add(port);
      this.release(port);
    }
    const holdsUnused = [...this.forwarded.keys()].some((port) => this.holds(port) && !this.used.has(port));
    return complaints.length && !numbers.length && holdsUnused ? "unnamed" : ports;
  }

  close(): void {
    for (const port of this.forwarded.keys()) this.release(port);
  }

  private async open(port: number): Promise<void> {
    const opened = await Promise.all(["127.0.0.1", "::1"].map((address) => this.sockets.listen(address, port)));
    const servers = opened.flatMap((server) => server ?? []);
    this.forwarded.set(port, servers);
    const accept = async (client: Socket): Promise<void> => {
      if (await this.onConnection(port, client)) this.used.add(port);
    };
    for (const server of servers) server.on("connection", (client) => void accept(client));
  }

  private release(port: number): void {
    for (const server of this.forwarded.get(port) ?? []) server.close();
    this.forwarded.delete(port);
  }
}
