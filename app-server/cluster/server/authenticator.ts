// Admits a connection to a space by its token, and ends the connection when the token is revoked.

import { Name } from "../../../shared/features/machines/protocol";
import { TillerError } from "../../../shared/protocol/errors";
import type { Authenticator, Connection, MachineSocket } from "../../core/server";
import { PeriodicTask } from "../../platform/periodic-task";
import type { Cluster } from "../database/cluster";
import type { Token } from "../database/tenants";
import { serveMachine } from "./machine-link";
import { withTenantOverrides } from "./overrides";
import type { Spaces } from "./spaces";

const CHECK_MS = 1000;

export class TokenAuthenticator implements Authenticator {
  /** Maps the function that ends each connection to the id of its token. */
  private readonly admitted = new Map<() => void, string>();
  private readonly requests = new Set<Promise<unknown>>();
  private readonly links = new Map<MachineSocket, Promise<void>>();
  private readonly checks = new PeriodicTask("check the tokens", () => this.endRevoked());

  constructor(
    private readonly cluster: Cluster,
    private readonly spaces: Spaces,
  ) {
    this.checks.every(CHECK_MS);
  }

  async admit(secret: string, machine: string | null): Promise<Connection> {
    const { id, tenant } = await this.require(secret, ["user"]);
    if (machine !== null && !Name.safeParse(machine).success)
      throw new TillerError("notFound", "That is not a valid machine name.");
    const { space, leave } = await this.spaces.enter(machine ? `${tenant}/${machine}` : tenant);
    const server = withTenantOverrides(space, this.cluster.machinesOf(tenant), machine);
    const { revoked, forget } = this.watch(id);
    const request: Connection["server"]["request"] = (...call) => {
      const answer = server.request(...call).finally(() => this.requests.delete(answer));
      this.requests.add(answer);
      return answer;
    };
    const disconnect = (): void => {
      forget();
      leave();
    };
    return { server: { ...server, request }, revoked, leave: disconnect };
  }

  async admitMachine(secret: string): Promise<(socket: MachineSocket) => void> {
    const token = await this.require(secret, ["machine", "pairing"]);
    const parts = { cluster: this.cluster, spaces: this.spaces, watch: (id: string) => this.watch(id) };
    return (socket) => {
      const serving = serveMachine(parts, token, socket).finally(() => this.links.delete(socket));
      this.links.set(socket, serving);
    };
  }

  /** Resolves when the requests under way are answered. */
  async drain(): Promise<void> {
    await Promise.allSettled(this.requests);
  }

  async close(): Promise<void> {
    await this.checks.stop();
    for (const socket of this.links.keys()) socket.close(1001, "The server is leaving.");
    await Promise.allSettled(this.links.values());
  }

  private async require(secret: string, kinds: Token["kind"][]): Promise<Token> {
    const token = await this.cluster.tenants.find(secret);
    if (token && kinds.includes(token.kind)) return token;
    throw new TillerError("authentication", "The token is wrong, or has been revoked or used up. Ask for a new one.");
  }

  private watch(id: string): { revoked: Promise<void>; forget: () => void } {
    let endConnection = (): void => undefined;
    const revoked = new Promise<void>((resolve) => (endConnection = resolve));
    this.admitted.set(endConnection, id);
    return { revoked, forget: () => void this.admitted.delete(endConnection) };
  }

  private async endRevoked(): Promise<void> {
    const admitted = [...this.admitted];
    if (!admitted.length) return;
    const valid = await this.cluster.tenants.stillValid(admitted.map(([, id]) => id));
    for (const [endConnection, id] of admitted) if (!valid.has(id)) endConnection();
  }
}
