import type { Link } from "../link";

export interface SessionStore {
  file: string;
  folder: string;
  /** The connections whose servers have the store open. */
  users: Set<Link>;
  isClosed: boolean;
}

export interface SessionService {
  readonly store: SessionStore;
}

export interface WorkspaceService {
  /** Throws if the tenant has no such workspace. */
  pathOf(workspaceId: string, tenantId: string): string | Promise<string>;
}

interface Known {
  sessions: SessionService;
  workspace: WorkspaceService;
}

export type ServiceName = keyof Known;

/** Each service is created once, when it is first needed. */
export class RuntimeServices {
  private readonly made = new Map<ServiceName, Promise<unknown>>();

  constructor(
    private readonly factories: { [Name in ServiceName]?: { factory(): Known[Name] | Promise<Known[Name]> } } = {},
  ) {}

  has(name: ServiceName): boolean {
    return Boolean(this.factories[name]);
  }

  async get<Name extends ServiceName>(name: Name): Promise<Known[Name] | undefined> {
    if (!this.made.has(name)) this.made.set(name, Promise.resolve(this.factories[name]?.factory()));
    return (await this.made.get(name)?.catch((error: unknown) => {
      this.made.delete(name);
      throw error;
    })) as Known[Name] | undefined;
  }
}
