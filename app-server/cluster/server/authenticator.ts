// From a token to a space. A connection lasts as long as its token does.

import { Name } from "../../../shared/features/machines/protocol";
import { TillerError } from "../../../shared/protocol/errors";
import type { Authenticator, Connection, MachineSocket } from "../../core/server";
import { PeriodicTask } from "../../platform/periodic-task";
import type { Cluster } from "../database/cluster";
import type { Token } from "../database/tenants";
import { serveMachine } from "./machine-link";
import { scopedToTenant } from "./scope";
import type { Spaces } from "./spaces";

const CHECK_MS = 1000;

export class TokenAuthenticator implements Authenticator {
  /** How to cut each connection, with its token's id. */
  private readonly admitted = new Map<() => void, string>();
  private readonly requests = new Set<Promise<unknown>>();
  private readonly links = new Map<MachineSocket, Promise<void>>();
  private readonly checks = new PeriodicTask("check the tokens", () => this.cutRevoked());

  constructor(
    private readonly cluster: Cluster,
    private readonly spaces: Spaces,
  ) {
    this.checks.every(CHECK_MS);
  }

  async admit(secret: string, machine: string | null): Promise<Connection> {
    const { id, tenant } = await this.require(secret, ["user"]);
    if (machine !== null && !Name.safeParse(machine).success)
      throw new TillerError("notFound", "That is no machine's name.");
    const { space, leave } = await this.spaces.enter(machine ? `${tenant}/${machine}` : tenant);
    const server = scopedToTenant(space, this.cluster.machinesOf(tenant), machine);
    const { revoked, forget } = this.watch(id);
    const request: Connection["server"]["request"] = (...call) => {
      const answer = server.request(...call).finally(() => this.requests.delete(answer));
      this.requests.add(answer);
      return answer;
    };
    return { server: { ...server, request }, revoked, leave: () => (forget(), leave()) };
  }

  async admitMachine(secret: string): Promise<(line: MachineSocket) => void> {
    const token = await this.require(secret, ["machine", "pairing"]);
    const parts = { cluster: this.cluster, spaces: this.spaces, watch: (id: string) => this.watch(id) };
    return (line) =>
      void this.links.set(
        line,
        serveMachine(parts, token, line).finally(() => this.links.delete(line)),
      );
  }

  /** Resolves when the requests under way are answered. */
  async drain(): Promise<void> {
    await Promise.allSettled(this.requests);
  }

  async close(): Promise<void> {
    await this.checks.stop();
    for (const line of this.links.keys()) line.close(1001, "The server is leaving.");
    await Promise.allSettled(this.links.values());
  }

  private async require(secret: string, kinds: Token["kind"][]): Promise<Token> {
    const token = await this.cluster.tenants.find(secret);
    if (token && kinds.includes(token.kind)) return token;
    throw new TillerError("authentication", "The token is wrong, or has been revoked or used up. Ask for a new one.");
  }

  private watch(id: string): { revoked: Promise<void>; forget: () => void } {
    let cut: () => void;
    const revoked = new Promise<void>((resolve) => this.admitted.set((cut = resolve), id));
    return { revoked, forget: () => void this.admitted.delete(cut) };
  }

  private async cutRevoked(): Promise<void> {
    const admitted = [...this.admitted];
    if (!admitted.length) return;
    const valid = await this.cluster.tenants.stillValid(admitted.map(([, id]) => id));
    for (const [cut, id] of admitted) if (!valid.has(id)) cut();
  }
}
