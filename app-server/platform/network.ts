import { readFileSync } from "node:fs";
import { homedir } from "node:os";
import { messageOf, TillerError } from "../../shared/protocol/errors";
import type { Params } from "../../shared/protocol/methods";
import type { NetworkSettings } from "./settings/schema";

export interface Route {
  httpProxy: string;
  httpsProxy: string;
  noProxy: string;
  caFiles: string[];
  systemCertificates: boolean;
}

const LOOPBACK = ["localhost", "127.0.0.1", "[::1]"];

/**
 * Routes outgoing requests through a proxy, and adds certificate authorities. Certificate verification is never off.
 */
export class Network {
  fromEditor: Params<"network/set"> = {};
  private last: { key: string; fetch: Promise<typeof fetch> } | undefined;

  constructor(private readonly variables: NodeJS.ProcessEnv) {}

  /** Undefined if neither a proxy nor further certificates are needed, so that any `fetch` will do. */
  async fetchFor(settings: NetworkSettings = {}): Promise<typeof fetch | undefined> {
    const route = this.routeFor(settings);
    if (!route.httpsProxy && !route.httpProxy && !settings.caFile && !route.systemCertificates) return undefined;
    const key = JSON.stringify(route);
    if (this.last?.key !== key) this.last = { key, fetch: fetchAlong(route) };
    return this.last.fetch.catch((error: unknown) => {
      this.last = undefined;
      throw new TillerError(
        "invalidSettings",
        `The network settings cannot be used (${messageOf(error)}). Correct them.`,
      );
    });
  }

  routeFor({ proxy = this.fromEditor.proxy, noProxy = this.fromEditor.noProxy, caFile }: NetworkSettings): Route {
    const variable = (name: string): string => this.variables[name.toLowerCase()] || this.variables[name] || "";
    const withScheme = (address: string): string =>
      !address || address.includes("://") ? address : `http://${address}`;
    const httpProxy = proxy ?? withScheme(variable("HTTP_PROXY"));
    const httpsProxy = proxy ?? (withScheme(variable("HTTPS_PROXY")) || httpProxy);
    // A proxy on another machine cannot reach this one's own servers.
    const isRemote = !LOOPBACK.some((host) => httpsProxy.includes(`//${host}`));
    const direct = noProxy?.length ? noProxy : variable("NO_PROXY").split(",");
    return {
      httpProxy,
      httpsProxy,
      systemCertificates: Boolean(this.fromEditor.systemCertificates),
      noProxy: direct.includes("*") ? "*" : [...direct, ...(isRemote ? LOOPBACK : [])].join(","),
      caFiles: [caFile?.replace(/^~/, homedir), this.variables.NODE_EXTRA_CA_CERTS].flatMap((file) => file || []),
    };
  }
}

async function fetchAlong({ caFiles, systemCertificates, ...proxies }: Route): Promise<typeof fetch> {
  const [undici, tls] = await Promise.all([import("undici"), import("node:tls")]);
  // Node has this from 22.15, as every supported editor does.
  const { getCACertificates } = tls as { getCACertificates?: (kind: "system") => string[] };
  const system = (systemCertificates && getCACertificates?.("system")) || [];
  const ca = [...tls.rootCertificates, ...system, ...caFiles.map((file) => readFileSync(file, "utf8"))];
  const secure = { secureContext: tls.createSecureContext({ ca }) };
  const dispatcher = new undici.EnvHttpProxyAgent({
    ...proxies,
    proxyTunnel: false,
    connect: secure,
    requestTls: secure,
    proxyTls: secure,
    headersTimeout: 0, // Each caller has its own timeouts.
    bodyTimeout: 0,
  });
  return ((url: string, init?: object) => undici.fetch(url, { ...init, dispatcher })) as unknown as typeof fetch;
}
