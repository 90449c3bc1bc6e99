import { once } from "node:events";
import { createServer, type AddressInfo, type Server, type Socket } from "node:net";
import { listenersOf, type Listener } from "./listeners";
import type { SocketsInside } from "./sockets";
import { splice } from "./upstream";

const MAX_PORTS = 32;

/** Offers a sandbox's servers on the machine's loopback, so that the user's browser can reach them. */
export class PublishedPorts {
  /** By the port inside. */
  private readonly published = new Map<number, { server: Server; address: string }>();
  /** The number that each port had on the machine. A server that restarts gets it again, so an open page still works. */
  private readonly numbers = new Map<number, number>();

  constructor(
    private readonly sockets: SocketsInside,
    private readonly onMoved: (port: number, hostPort: number) => void,
  ) {}

  get hostPorts(): number[] {
    return [...this.published.keys()].flatMap((port) => this.numbers.get(port) ?? []);
  }

  hostPortOf(port: number): number | undefined {
    return this.published.has(port) ? this.numbers.get(port) : undefined;
  }

  async update(inside: Listener[]): Promise<void> {
    for (const [port, { server, address }] of this.published) {
      if (inside.some((listener) => listener.port === port && listener.address === address)) continue;
      server.close();
      this.published.delete(port);
    }
    for (const listener of inside)
      if (!this.published.has(listener.port) && this.published.size < MAX_PORTS) await this.publish(listener);
  }

  private async publish({ address, port }: Listener): Promise<void> {
    const server = createServer(
      { allowHalfOpen: true, noDelay: true },
      (client) => void this.bridge(client, address, port),
    );
    const earlier = this.numbers.get(port);
    // A port that is taken only for IPv6 could be bound, but `localhost` would then lead to the other program.
    const taken = (await listenersOf("self")).map((listener) => listener.port);
    const listen = (number: number): Promise<unknown> => once(server.listen(number, "127.0.0.1"), "listening");
    const wanted = earlier ?? port;
    await listen(taken.includes(wanted) ? 0 : wanted).catch(() => listen(0));
    const hostPort = (server.address() as AddressInfo).port;
    this.published.set(port, { server: server.on("error", () => undefined).unref(), address });
    this.numbers.set(port, hostPort);
    if (hostPort !== wanted) this.onMoved(port, hostPort);
  }

  private async bridge(client: Socket, address: string, port: number): Promise<void> {
    client.on("error", () => client.destroy());
    const inside = await this.sockets.connect(address, port);
    if (inside) splice(client, inside.setNoDelay());
    else client.destroy();
  }
}
