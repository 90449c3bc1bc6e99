import { once } from "node:events";
import { Agent, request, type ClientRequest, type ClientRequestArgs, type OutgoingHttpHeaders } from "node:http";
import { connect, isIP, type LookupFunction, type Socket } from "node:net";
import type { Duplex } from "node:stream";
import { connect as connectSecurely, createSecureContext, type SecureContext } from "node:tls";
import type { Route } from "../../../network";
import { usersAuthorities } from "./certificates";
import type { Gate } from "./gate";
import {
  connectViaParentProxy,
  proxyAuthHeader,
  resolveParentProxy,
  selectParentProxyUrl,
  shouldBypassParentProxy,
} from "./proxy-library";
import type { HostVerdict } from "./policy";
import { LOCALHOST, portOf, targetOf, type Target } from "./target";

const IDLE_MS = 4000;

/** A target that the gate has admitted. */
export interface Admitted extends Target {
  verdict: HostVerdict;
  /** Set if the target is not reached at its address, as with a server inside a sandbox. */
  open?: () => Promise<Socket>;
}

export interface OutgoingRequest {
  url: URL;
  path: string;
  method: string | undefined;
  headers: OutgoingHttpHeaders;
}

interface Opening extends ClientRequestArgs {
  open: () => Promise<Socket>;
}

/** Keeps connections alive, and lets each request say how a new one is opened. */
class OpeningAgent extends Agent {
  override createConnection(
    options: ClientRequestArgs,
    done: (error: Error | null, socket: Duplex) => void,
  ): undefined {
    (options as Opening).open().then((socket) => done(null, socket), done as (error: Error) => void);
  }
}

/** The proxy's own connections. They go through the user's proxy if there is one, and always verify certificates. */
export class Upstream {
  private readonly plainAgent = new OpeningAgent({ keepAlive: true, timeout: IDLE_MS });
  private readonly secureAgent = new OpeningAgent({ keepAlive: true, timeout: IDLE_MS });
  private secureContext: SecureContext | undefined;

  constructor(
    private readonly gate: Gate,
    private readonly variables: NodeJS.ProcessEnv,
    public route: Route,
  ) {}

  async connect(target: Admitted): Promise<Socket> {
    if (target.open) return target.open();
    const proxy = this.proxyFor(target, true);
    if (proxy) return connectViaParentProxy(proxy, target.host, target.port);
    return connectTo(target, await this.gate.addressesOf(target, target.verdict));
  }

  async request(target: Admitted, { url, path, method, headers }: OutgoingRequest): Promise<ClientRequest> {
    const isSecure = url.protocol === "https:";
    const proxy = this.proxyFor(target, isSecure);
    // Many proxies allow no tunnel to a port of plain HTTP.
    if (proxy && !isSecure) {
      const login = proxyAuthHeader(proxy);
      const hop = { host: proxy.hostname.replace(/[[\]]/g, ""), port: portOf(proxy) };
      const open = async (): Promise<Socket> => this.secured(await connectTo(hop), hop, proxy);
      const all = { ...headers, host: url.host, ...(login && { "proxy-authorization": login }) };
      return request({
        ...hop,
        method,
        path: url.origin + path,
        headers: all,
        agent: this.plainAgent,
        open,
      } as Opening);
    }
    // The addresses are checked for each request, even if a connection is still open.
    const addresses = proxy || target.open ? undefined : await this.gate.addressesOf(target, target.verdict);
    const open = async (): Promise<Socket> =>
      this.secured(await (addresses ? connectTo(target, addresses) : this.connect(target)), target, url);
    const agent = isSecure ? this.secureAgent : this.plainAgent;
    const { port } = target;
    // The agent keeps connections by host, and the session's server may have the same port as another program.
    const host = target.open ? `own.${LOCALHOST}.invalid` : target.host;
    return request({ host, port, method, path, headers: { ...headers, host: url.host }, agent, open } as Opening);
  }

  close(): void {
    this.plainAgent.destroy();
    this.secureAgent.destroy();
  }

  private secured(socket: Socket, { host }: Target, { protocol }: URL): Socket {
    if (protocol !== "https:") return socket;
    this.secureContext ??= createSecureContext({ ca: usersAuthorities(this.variables, this.route.caFiles) });
    const { secureContext } = this;
    return connectSecurely({ socket, host, servername: isIP(host) ? undefined : host, secureContext });
  }

  private proxyFor({ host, port }: Target, isHttps: boolean): URL | undefined {
    const { httpProxy: http, httpsProxy: https, noProxy } = this.route;
    const parent = resolveParentProxy({ http, https, noProxy });
    if (!parent || targetOf(host, port).host === LOCALHOST || shouldBypassParentProxy(parent, host)) return undefined;
    return selectParentProxyUrl(parent, { isHttps });
  }
}

/** With `addresses`, the name is not resolved again, so it cannot come to mean another machine. */
export async function connectTo({ host, port }: Target, addresses?: string[]): Promise<Socket> {
  const known = addresses?.map((address) => ({ address, family: isIP(address) }));
  const lookup: LookupFunction | undefined = known && ((_host, _options, done) => process.nextTick(done, null, known));
  const socket = connect({ host, port, lookup, autoSelectFamily: true, noDelay: true });
  await once(socket, "connect");
  return socket;
}

/** Joins two connections. Each may stop sending before the other does. */
export function splice(one: Socket, other: Socket): void {
  for (const [from, to] of [
    [one, other],
    [other, one],
  ] as const) {
    from.allowHalfOpen = true;
    from.on("error", () => to.destroy()).on("close", () => to.destroySoon());
    if (from.destroyed) to.destroy();
    else from.pipe(to);
  }
}
