// Builds the backend of each kind of space: the operator's, a tenant's hosted folder, and a tenant's paired machine.

import { TillerError } from "../../../shared/protocol/errors";
import type { Backend } from "../../core/backend";
import { QUEUED } from "../../core/sessions/lease";
import type { AttachedEditors } from "../../platform/environment/editors";
import { homeOf, privateFolder, privateHome } from "../../platform/installation";
import { localMachine, type LocalMachine } from "../../platform/local-machine";
import { FileCache } from "../../platform/settings/file-cache";
import type { Hosts } from "../../platform/store/hosts";
import { LOCAL_TENANT, Store } from "../../platform/store/store";
import { confinedEnvironment } from "../confined/environment";
import type { Cluster } from "../database/cluster";
import { Channels } from "./channels";
import { clusterEditors } from "./editors";
import { RemoteMachine } from "./remote-machine";
import { TenantSettings } from "./tenant-settings";

/** Where a tenant's hosted folder appears inside the sandbox. It is the same on every worker node. */
const HOSTED_HOME = "/workspace";

export function hostsOf({ members, queue }: Cluster): Hosts {
  return {
    self: members.self,
    isAlive: (host) => host === QUEUED || members.isAlive(host),
    queue: {
      add: ({ db, tenant: space }, sessionId, entryId) => queue.addTurn(db, entryId, { space, sessionId }),
      wake: () => queue.wakeWorkerNodes(),
    },
  };
}

export class Backends {
  private readonly hosts: Hosts;
  /** The operator's machine. It is made for the first space that opens, which is the operator's. */
  private own: LocalMachine | undefined;

  constructor(
    private readonly cluster: Cluster,
    private readonly variables: NodeJS.ProcessEnv,
  ) {
    this.hosts = hostsOf(cluster);
  }

  async of(space: string): Promise<Backend> {
    const { cluster, hosts, variables } = this;
    const [tenant = "", machine] = space.split("/");
    const machineHome = machine && (await this.homeOf(tenant, machine));
    const store = new Store(cluster.postgres, space);
    const channels = new Channels(cluster, space);
    const [pubSub, editors] = await Promise.all([channels.pubSub(), clusterEditors(cluster, store, channels)]);
    this.own ??= localMachine({ variables, editors, folder: privateHome(variables) });
    const { own } = this;
    const remote = machine ? await RemoteMachine.connect(cluster.machinesOf(tenant), machine, channels) : undefined;

    const ofTenant = (home: string): LocalMachine => ({
      ...own,
      home,
      editors,
      files: new FileCache(),
      environment: withEditors(
        remote?.environment ?? this.hosted(tenant),
        remote ? remote.restrictEditors(editors) : editors,
      ),
      settings: new TenantSettings(own.settings, store, pubSub, home, () => cluster.tenants.capsOf(tenant)),
    });
    return {
      ...(space === LOCAL_TENANT ? own : ofTenant(machineHome || HOSTED_HOME)),
      store,
      hosts,
      close: async () => channels.close(),
      cluster: {
        pubSub,
        isTenant: space !== LOCAL_TENANT,
        aroundRunner: (runner, run) => remote?.aroundRunner(runner, run) ?? run(),
        requestLeader: () => cluster.queue.requestLeader(space),
      },
    };
  }

  private hosted(tenant: string): Backend["environment"] {
    const { variables } = this;
    return confinedEnvironment({
      home: privateFolder(homeOf(variables), "tenants", tenant),
      mountHomeAt: HOSTED_HOME,
      folders: [],
      readable: [],
      network: variables.TILLER_TENANT_NETWORK === "1",
    });
  }

  private async homeOf(tenant: string, name: string): Promise<string> {
    const machine = await this.cluster.machinesOf(tenant).get(name);
    if (machine) return machine.home;
    throw new TillerError("notFound", `No machine named "${name}" has been paired. machine/list has those that are.`);
  }
}

function withEditors(environment: Backend["environment"], editors: AttachedEditors): Backend["environment"] {
  return {
    ...environment,
    askEditors: (call) => editors.ask(call),
  };
}
