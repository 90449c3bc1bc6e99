import { mkdtempSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { TillerError } from "../../shared/protocol/errors";
import { Link } from "../link";
import type { ModelRegistry } from "../providers";
import { ClientTools } from "../tools";
import { removeFolder } from "./remove-folder";
import type { RuntimeServices, SessionStore } from "./services";

export interface Tenant {
  link: Link;
  clientTools: ClientTools;
}

const MAX_IDLE_TENANTS = 8;

/** A server for each tenant, which sees only that tenant's part of the store. */
export class Tenants {
  private readonly open = new Map<string, { tenant: Promise<Tenant>; runs: number }>();
  private scratch: SessionStore | undefined;
  private isClosed = false;

  constructor(
    private readonly models: ModelRegistry,
    private readonly services: RuntimeServices,
    private readonly maxConcurrentSessions: number,
  ) {}

  async use<T>(tenantId: string, work: (tenant: Tenant) => Promise<T>): Promise<T> {
    if (this.isClosed) throw new TillerError("closed", "The runtime has been closed.");
    const entry = this.open.get(tenantId) ?? { tenant: this.start(tenantId), runs: 0 };
    // Inserting the entry again keeps the map in order of last use, so that the longest idle tenants close first.
    this.open.delete(tenantId);
    this.open.set(tenantId, entry);
    entry.runs++;
    try {
      const tenant = await entry.tenant.catch((error: unknown) => {
        this.open.delete(tenantId);
        throw error;
      });
      return await tenant.link.during(() => work(tenant));
    } finally {
      entry.runs--;
      const idle = [...this.open].flatMap(([id, { runs }]) => (runs ? [] : id));
      await Promise.all(idle.slice(0, -MAX_IDLE_TENANTS).map((id) => this.end(id)));
    }
  }

  async close(): Promise<void> {
    this.isClosed = true;
    await Promise.all([...this.open.keys()].map((id) => this.end(id)));
    this.dropScratch();
  }

  private async start(tenant: string): Promise<Tenant> {
    const store = (await this.services.get("sessions"))?.store ?? this.scratchStore();
    if (store.isClosed) throw new TillerError("closed", "The storage has been closed.");
    const { file, folder } = store;
    const { providers } = this.models;
    const settings = {
      maxConcurrentSessions: this.maxConcurrentSessions,
      providers: Object.fromEntries(
        providers.map(({ id, api, baseUrl, headers }) => [serverNameOf(id), { api, baseUrl, headers }]),
      ),
    };
    // Nothing of the user's own set-up reaches a runtime.
    const variables = { TILLER_HOME: folder, TILLER_MODEL: undefined, TILLER_PERMISSION_MODE: undefined };
    const link = await Link.open({ tenant, store: { file, folder }, settings, variables });
    store.users.add(link);
    link.lost.catch(() => store.users.delete(link));
    for (const provider of providers)
      await link.during((client) =>
        client.request("credentials/set", { provider: serverNameOf(provider.id), apiKey: provider.key() || null }),
      );
    return { link, clientTools: new ClientTools(link.client) };
  }

  private async end(tenantId: string): Promise<void> {
    const entry = this.open.get(tenantId);
    this.open.delete(tenantId);
    const tenant = await entry?.tenant.catch(() => undefined);
    await tenant?.link.close();
  }

  /** A temporary store, for a runtime that has no `sessions` service. */
  private scratchStore(): SessionStore {
    if (this.scratch) return this.scratch;
    const folder = mkdtempSync(join(tmpdir(), "tiller-runtime-"));
    process.once("exit", this.dropScratch);
    this.scratch = { folder, file: join(folder, "tiller.db"), users: new Set(), isClosed: false };
    return this.scratch;
  }

  private readonly dropScratch = (): void => {
    process.off("exit", this.dropScratch);
    if (this.scratch) removeFolder(this.scratch.folder);
  };
}

/**
 * The prefix keeps a runtime's providers apart from the built-in ones, whose address and key come from the environment.
 */
export function serverNameOf(providerId: string): string {
  return `runtime-${providerId}`;
}
