import { isDeepStrictEqual } from "node:util";
import { TillerError } from "../../../../shared/protocol/errors";
import type { Services } from "../../../core/services";
import type { Layer } from "../../../platform/settings/workspace-settings";
import { McpServer, type Declaration } from "./server";

/** The `source` of a server that a client has added. */
const FROM_CLIENT = "the client";

interface Known {
  declaration: Declaration;
  /** The server's configuration as JSON, if a client has added it. */
  clientConfig?: string;
  server: McpServer;
}

/** The servers of every folder. Sessions of one folder share them. */
export class McpServers {
  private readonly known = new Map<string, Known>();
  private closing: Promise<unknown> = Promise.resolve();
  private readonly listeners = new Set<() => void>();

  constructor(
    private readonly services: Services,
    private readonly variables: () => Promise<NodeJS.ProcessEnv>,
  ) {
    services.clientTools.onRemove(() => this.closeDisconnected());
  }

  /**
   * The servers for these folders and this session. One whose declaration has changed or gone, or whose folder is no
   * longer trusted, is closed here.
   */
  async of(roots: string[], sessionId = ""): Promise<McpServer[]> {
    const { workspaces, environment, home } = this.services;
    const declarations = new Map<string, Declaration>();
    const layers = await workspaces.layers(environment, roots);
    await this.closeRemoved(layers, roots);
    for (const { file: source, folder, settings, withheld } of layers) {
      for (const [name, config] of Object.entries((withheld ?? settings).mcpServers ?? {})) {
        // An untrusted folder cannot even override one of the user's own servers.
        if (!withheld || !declarations.has(name))
          declarations.set(name, { name, source, config, cwd: folder ?? roots[0] ?? home, isTrusted: !withheld });
      }
    }
    for (const [name, config] of Object.entries(this.services.clientTools.of(sessionId)?.mcpServers ?? {}))
      declarations.set(name, {
        name,
        source: FROM_CLIENT,
        config,
        isLiteral: true,
        cwd: roots[0] ?? home,
        isTrusted: true,
      });
    return [...declarations.values()].map((declaration) => {
      // Two clients may add different servers under one name.
      const clientConfig = declaration.source === FROM_CLIENT ? JSON.stringify(declaration.config) : undefined;
      const key = JSON.stringify([declaration.cwd, declaration.name, clientConfig]);
      const earlier = this.known.get(key);
      if (earlier && isDeepStrictEqual(earlier.declaration, declaration)) return earlier.server;
      void earlier?.server.close();
      const server = new McpServer(declaration, this.services, this.variables, () =>
        [...this.listeners].forEach((listener) => listener()),
      );
      this.known.set(key, { declaration, clientConfig, server });
      return server;
    });
  }

  async named(roots: string[], name: string): Promise<McpServer> {
    const server = (await this.of(roots)).find((candidate) => candidate.name === name);
    if (server) return server;
    throw new TillerError("notFound", `There is no MCP server "${name}" for that folder. List them with mcp/list.`);
  }

  onChange(listener: () => void): () => void {
    this.listeners.add(listener);
    return () => {
      this.listeners.delete(listener);
    };
  }

  async close(): Promise<void> {
    await Promise.all([this.closing, ...[...this.known.values()].map(({ server }) => server.close())]);
  }

  /** Closes the servers that these layers no longer declare. Those of other folders are left alone. */
  private closeRemoved(layers: Layer[], roots: string[]): Promise<unknown> {
    return this.closeThose(({ clientConfig, declaration: { name, source, cwd } }) => {
      const own = layers.filter(({ file }) => file === source);
      const isDeclared = own.some(({ settings, withheld }) => (withheld ?? settings).mcpServers?.[name]);
      return !clientConfig && !isDeclared && (own.length > 0 || roots.includes(cwd));
    });
  }

  private closeDisconnected(): void {
    const configs = this.services.clientTools.all().flatMap(({ mcpServers = {} }) => Object.values(mcpServers));
    const remaining = new Set(configs.map((config) => JSON.stringify(config)));
    void this.closeThose(({ clientConfig }) => clientConfig !== undefined && !remaining.has(clientConfig));
  }

  private closeThose(isGone: (known: Known) => boolean): Promise<unknown> {
    const gone = [...this.known].filter(([, known]) => isGone(known));
    for (const [key] of gone) this.known.delete(key);
    const closed = Promise.allSettled(gone.map(([, { server }]) => server.close()));
    this.closing = Promise.all([this.closing, closed]).then(() => undefined);
    return closed;
  }
}
