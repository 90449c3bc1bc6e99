import { KeyedMutex } from "../../shared/util/keyed-mutex";
import { foldersUpFrom } from "../platform/environment/paths";
import { Models } from "../platform/models/models";
import { Network } from "../platform/network";
import { Secrets } from "../platform/secrets/secrets";
import { WorkspaceSettings } from "../platform/settings/workspace-settings";
import { agentOf } from "./agent/coding-agent";
import { RecentConversations } from "./agent/recent-conversations";
import { Reservations } from "./agent/reservations";
import type { Backend } from "./backend";
import type { FeatureHost } from "./feature-host";
import type { ServerOptions } from "./server";
import type { Services } from "./services";
import { BackgroundCommands } from "./sessions/background";
import { ClientTools } from "./sessions/client-tools";
import { Feed } from "./sessions/feed";
import { SessionLog } from "./sessions/log";
import { Scheduler } from "./sessions/scheduler";

export function createServices(backend: Backend, { variables }: ServerOptions, features: FeatureHost): Services {
  const { home, store, hosts, cluster, files, settings, keys, upkeep, environment } = backend;
  const network = new Network(variables);
  const secrets = new Secrets(variables, keys);
  void backend.loginVariables?.then((all) => secrets.learnNamed(all));
  const log = new SessionLog(store, hosts, {
    maskerOf: (revealed) => secrets.masker(revealed),
    reactions: () => features.all("react"),
    beforeEnd: features.turn.onEnd,
  });
  const feed = new Feed(log, cluster?.pubSub);
  const background = new BackgroundCommands({ log, hosts, environment, secrets });
  const scheduler = new Scheduler({ store, log, hosts, feed, features }, async (runner) => {
    const { advance } = await import("./agent/loop");
    const run = (): Promise<void> => advance(services, agentOf(features, runner.state()), runner);
    return cluster ? cluster.aroundRunner(runner, run) : run();
  });

  settings.onChange((user) => {
    secrets.learnSettings(user);
    scheduler.setSlots(user.maxConcurrentSessions, user.maxConcurrentAgents);
  });

  const services: Services = {
    home,
    store,
    upkeep,
    hosts,
    cluster,
    features,
    log,
    scheduler,
    feed,
    conversations: new RecentConversations(store),
    background,
    reservations: new Reservations(store, hosts),
    clientTools: new ClientTools(),
    locks: new KeyedMutex(),
    files,
    settings,
    workspaces: new WorkspaceSettings(settings, files, (folder) => store.trust.isTrusted(foldersUpFrom(folder))),
    secrets,
    network,
    models: new Models(keys, network, variables, store.documents),
    environment,
  };
  return services;
}
