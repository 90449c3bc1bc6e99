// What each kind of space stands on.

import { TillerError } from "../../../shared/protocol/errors";
import { QUEUED } from "../../core/sessions/lease";
import type { Site } from "../../core/backend";
import type { Cluster } from "../database/cluster";
import { confinedEnvironment } from "../confined/environment";
import type { AttachedEditors } from "../../platform/environment/editors";
import { homeOf, privateFolder, privateHome } from "../../platform/installation";
import { ownMachine, type OwnMachine } from "../../platform/local-machine";
import { FileCache } from "../../platform/settings/file-cache";
import type { Hosts } from "../../platform/store/hosts";
import { LOCAL_TENANT, Store } from "../../platform/store/store";
import { Channels } from "./channels";
import { teamEditors } from "./editors";
import { LentMachine } from "./remote-machine";
import { TenantSettings } from "./tenant-settings";

/** Where a tenant's hosted folder appears, on every worker alike. */
const HOSTED_HOME = "/workspace";

export function hostsOf({ members, jobs }: Cluster): Hosts {
  return {
    self: members.self,
    isAlive: (host) => host === QUEUED || members.isAlive(host),
    queue: {
      add: ({ db, tenant: space }, sessionId, job) => jobs.addTurn(db, job, { space, sessionId }),
      wake: () => jobs.wakeWorkers(),
    },
  };
}

export class Sites {
  private readonly hosts: Hosts;
  /** The operator's, whose space opens first. */
  private own: OwnMachine | undefined;

  constructor(
    private readonly cluster: Cluster,
    private readonly variables: NodeJS.ProcessEnv,
  ) {
    this.hosts = hostsOf(cluster);
  }

  async of(space: string): Promise<Site> {
    const { cluster, hosts, variables } = this;
    const [tenant = "", machine] = space.split("/");
    const lentHome = machine && (await this.homeOf(tenant, machine));
    const store = new Store(cluster.postgres, space);
    const channels = new Channels(cluster, space);
    const [neighbours, editors] = await Promise.all([channels.neighbours(), teamEditors(cluster, store, channels)]);
    const own = (this.own ??= ownMachine({ variables, editors, folder: privateHome(variables) }));
    const lent = machine ? await LentMachine.reach(cluster.machinesOf(tenant), machine, channels) : undefined;

    const ofTenant = (home: string): OwnMachine => ({
      ...{ ...own, home, editors, files: new FileCache() },
      environment: withEditors(lent?.environment ?? this.hosted(tenant), lent ? lent.limit(editors) : editors),
      settings: new TenantSettings(own.settings, store, neighbours, home, () => cluster.tenants.capsOf(tenant)),
    });
    return {
      ...(space === LOCAL_TENANT ? own : ofTenant(lentHome || HOSTED_HOME)),
      ...{ store, hosts, close: async () => channels.close() },
      team: {
        ...{ neighbours, isTenant: space !== LOCAL_TENANT },
        aroundJob: (job, run) => lent?.aroundJob(job, run) ?? run(),
        askForKeeper: () => cluster.jobs.addKeeper(space),
      },
    };
  }

  private hosted(tenant: string): Site["environment"] {
    const { variables } = this;
    return confinedEnvironment({
      ...{ home: privateFolder(homeOf(variables), "tenants", tenant), mountHomeAt: HOSTED_HOME },
      ...{ folders: [], readable: [], network: variables.TILLER_TENANT_NETWORK === "1" },
    });
  }

  private async homeOf(tenant: string, name: string): Promise<string> {
    const machine = await this.cluster.machinesOf(tenant).get(name);
    if (machine) return machine.home;
    throw new TillerError("notFound", `No machine named "${name}" has been paired. machine/list has those that are.`);
  }
}

function withEditors(environment: Site["environment"], editors: AttachedEditors): Site["environment"] {
  return {
    ...environment,
    describe: async () => ({
      ...(await environment.describe()),
      hasLanguageServers: await editors.hasLanguageServers(),
    }),
    askEditors: (call) => editors.ask(call),
  };
}
