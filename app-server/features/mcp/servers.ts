import { TillerError } from "../../../shared/protocol/errors";
import type { Services } from "../../core/services";
import { McpServer, type Declaration } from "./server";

/** The servers of every folder. Sessions of one folder share them. */
export class Servers {
  private readonly known = new Map<string, { declared: string; server: McpServer }>();
  private readonly listeners = new Set<() => void>();

  constructor(
    private readonly services: Services,
    private readonly variables: () => Promise<NodeJS.ProcessEnv>,
  ) {}

  /** A server whose declaration has changed, or whose folder has lost its trust, is closed here. */
  async of(roots: string[]): Promise<McpServer[]> {
    const { workspaces, environments, home } = this.services;
    const declarations = new Map<string, Declaration>();
    for (const { file: source, folder, settings, withheld } of await workspaces.layers(environments.local, roots)) {
      for (const [name, config] of Object.entries((withheld ?? settings).mcpServers ?? {})) {
        // A folder that is not trusted cannot even displace one of the user's own.
        if (!withheld || !declarations.has(name))
          declarations.set(name, { name, source, config, cwd: folder ?? roots[0] ?? home, isTrusted: !withheld });
      }
    }
    return [...declarations.values()].map((declaration) => {
      const [key, declared] = [JSON.stringify([declaration.cwd, declaration.name]), JSON.stringify(declaration)];
      const earlier = this.known.get(key);
      if (earlier?.declared === declared) return earlier.server;
      void earlier?.server.close();
      const server = new McpServer(declaration, this.services, this.variables, () =>
        [...this.listeners].forEach((listener) => listener()),
      );
      this.known.set(key, { declared, server });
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
    return () => void this.listeners.delete(listener);
  }

  async close(): Promise<void> {
    await Promise.all([...this.known.values()].map(({ server }) => server.close()));
  }
}
