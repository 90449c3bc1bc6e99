// The sandbox library's own proxy is not used. Once it reads a connection's TLS it ignores the user's upstream proxy,
// and it passes on unread whatever is not TLS, which would let a command send anything to a registry.

import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { Socket } from "node:net";
import { pipeline } from "node:stream/promises";
import { TLSSocket } from "node:tls";
import { messageOf } from "../../../../../shared/protocol/errors";
import { contextToServe } from "./certificates";
import { Refusal, type Gate } from "./gate";
import { canonicalizeHost, isValidHost, stripHopByHop } from "./proxy-library";
import { nameOf, portOf, type Target } from "./target";
import { splice, type Admitted, type OutgoingRequest, type Upstream } from "./upstream";

const TLS_HANDSHAKE = 0x16;
/** Go's registry redirects to this for large modules. The host itself is no registry, as anyone can have a bucket there. */
const REGISTRY_STORAGE = "https://storage.googleapis.com/proxy-golang-org-prod/";

/** How a browser's proxy differs from a command's. */
export interface ProxyHooks {
  admit(target: Target, byGate: () => Promise<Admitted>): Promise<Admitted>;
  /** The client's connection is then closed, as a page would take the proxy's explanation for the server's answer. */
  onFailure(target: Target, error: unknown): void;
}

/**
 * The way out of one sandbox, or of one session's browser. A host that the user has allowed gets a plain tunnel. A registry's connections are read,
 * so that only downloads pass.
 */
export class HttpProxy {
  private readonly server = createServer({ requestTimeout: 0, keepAliveTimeout: 0 });
  private readonly clients = new Set<Socket>();
  /** The registry to which each connection that is being read leads. */
  private readonly registries = new WeakMap<Socket, { target: Admitted; origin: string }>();
  private readonly tunnels = new WeakMap<Socket, Target>();

  constructor(
    private readonly gate: Gate,
    private readonly upstream: Upstream,
    private readonly hooks?: ProxyHooks,
  ) {
    this.server.on("connect", (request: IncomingMessage, client: Socket, head: Buffer) => {
      this.tunnel(request, client, head).catch((error: unknown) => {
        this.report(`https://${request.url}`, error);
        const { status, text } = failureOf(error);
        client.end(`HTTP/1.1 ${status}\r\nContent-Length: ${Buffer.byteLength(text)}\r\n\r\n${text}`);
        client.resume();
      });
    });
    this.server.on("request", (request, response) => {
      this.forward(request, response).catch((error: unknown) => {
        // A client that has given a request up is no failure of the host's.
        if (!response.destroyed) this.report(request.url ?? "", error);
        if (response.headersSent || hooks) return void response.destroy();
        const { status, text } = failureOf(error);
        response.writeHead(parseInt(status), { "content-type": "text/plain" }).end(text);
      });
    });
  }

  /** Takes a connection from a client that knows that it speaks to a proxy. */
  accept(client: Socket): void {
    this.server.emit("connection", this.track(client));
  }

  /** Takes a connection from a client that believes that it has reached `target`. Resolves with whether it got through. */
  async acceptFor(target: Target, client: Socket): Promise<boolean> {
    this.track(client);
    try {
      const admitted = await this.admit(target);
      if (admitted.verdict.behavior === "download") await this.read(admitted, client);
      else splice(client, await this.upstream.connect(admitted));
      return true;
    } catch {
      // The gate has noted a refusal. Any other failure reaches the client as it would outside.
      client.destroy();
      return false;
    }
  }

  async admit({ host: given, port }: Target): Promise<Admitted> {
    const host = isValidHost(given) ? canonicalizeHost(given) : undefined;
    if (!host) throw new Refusal("That is not a valid host.");
    const byGate = async (): Promise<Admitted> => ({ host, port, verdict: await this.gate.admit({ host, port }) });
    return this.hooks ? this.hooks.admit({ host, port }, byGate) : byGate();
  }

  /** A tunnel is admitted once, and may outlast the rule or the mode that admitted it. */
  async closeRefusedTunnels(): Promise<void> {
    const checks = [...this.clients].map(async (client) => {
      const target = this.tunnels.get(client);
      if (target) await this.admit(target).catch(() => client.destroy());
    });
    await Promise.all(checks);
  }

  close(): void {
    for (const client of this.clients) client.destroy();
    this.upstream.close();
  }

  private track(client: Socket): Socket {
    client.allowHalfOpen = true;
    this.clients.add(client);
    return client
      .setNoDelay()
      .on("error", () => client.destroy())
      .once("close", () => this.clients.delete(client));
  }

  private report(address: string, error: unknown): void {
    if (URL.canParse(address)) this.hooks?.onFailure(targetIn(new URL(address)), error);
  }

  private async tunnel(request: IncomingMessage, client: Socket, head: Buffer): Promise<void> {
    if (this.registries.has(client)) throw new Refusal("A registry takes only GET and HEAD.");
    const target = await this.admit(targetIn(new URL(`https://${request.url}`)));
    const server = target.verdict.behavior === "allow" ? await this.upstream.connect(target) : undefined;
    client.write("HTTP/1.1 200 Connection Established\r\n\r\n");
    this.tunnels.set(client, target);
    if (head.length) client.unshift(head);
    if (server) splice(client, server);
    else await this.read(target, client).catch(() => client.destroy());
  }

  private async read(target: Admitted, client: Socket): Promise<void> {
    await once(client, "readable");
    const start = client.read() as Buffer | null;
    if (!start) return void client.destroy();
    client.unshift(start);
    const isSecure = start[0] === TLS_HANDSHAKE;
    const socket = isSecure
      ? new TLSSocket(client, {
          isServer: true,
          secureContext: contextToServe(target.host),
          ALPNProtocols: ["http/1.1"],
        })
      : client;
    const host = nameOf(target).replace(/:\d+$/, "");
    this.registries.set(socket, { target, origin: `${isSecure ? "https" : "http"}://${host}:${target.port}` });
    this.server.emit(
      "connection",
      socket.on("error", () => client.destroy()),
    );
    socket.resume();
  }

  private async forward(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { method, url: written = "/" } = request;
    const registry = this.registries.get(request.socket);
    // The address and the Host header come from the target that was admitted, whatever the request itself claims.
    const url = new URL(registry?.origin ?? written);
    const path = written.replace(/^\w+:\/\/[^/?]*\/?/, "/");
    const target = registry?.target ?? (await this.admit(targetIn(url)));
    const isDownload = target.verdict.behavior === "download";
    const isChunked = Boolean(request.headers["transfer-encoding"]);
    const hasBody = isChunked || Number(request.headers["content-length"]) > 0;
    if (isDownload && (hasBody || (method !== "GET" && method !== "HEAD"))) {
      const reason = `a registry takes only GET and HEAD without a body, and this was a ${method}. If it is needed, run the command with outside_sandbox: true, which asks the user`;
      throw this.gate.refuse(target, reason);
    }
    const headers = { ...stripHopByHop(request.headers), ...(isChunked && { "transfer-encoding": "chunked" }) };
    let answer = await this.send(target, { url, path, method, headers }, response, hasBody ? request : undefined);
    const { location = "" } = answer.headers;
    if (isDownload && URL.canParse(location) && new URL(location).href.startsWith(REGISTRY_STORAGE)) {
      const stored = new URL(location);
      const storage = { ...targetIn(stored), verdict: target.verdict };
      const download = { url: stored, path: stored.pathname + stored.search, method, headers: {} };
      // If a rule restricts that host, the client follows the redirect itself, and meets the rule.
      if (!this.gate.verdictOn(storage).rule) {
        answer.resume();
        answer = await this.send(storage, download, response);
      }
    }
    response.writeHead(answer.statusCode ?? 502, stripHopByHop(answer.headers));
    // A stream of events is open once its headers have come, though its first event may take minutes.
    if (!answer.headers["content-length"]) response.flushHeaders();
    await pipeline(answer, response);
  }

  private async send(
    target: Admitted,
    outgoing: OutgoingRequest,
    response: ServerResponse,
    body?: IncomingMessage,
  ): Promise<IncomingMessage> {
    const request = await this.upstream.request(target, outgoing);
    response.once("close", () => void (response.writableFinished || request.destroy()));
    const answered = new Promise<IncomingMessage>((resolve, reject) =>
      request.on("response", resolve).on("error", reject),
    );
    if (body) body.pipe(request);
    else request.end();
    return answered;
  }
}

function targetIn(url: URL): Target {
  return { host: url.hostname, port: portOf(url) };
}

function failureOf(error: unknown): { status: string; text: string } {
  return error instanceof Refusal
    ? { status: "403 Refused by the sandbox", text: `${error.message}\n` }
    : { status: "502 Bad Gateway", text: `The sandbox's proxy could not connect: ${messageOf(error)}\n` };
}
