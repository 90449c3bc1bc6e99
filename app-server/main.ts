// The one place where the parts are wired together.

import { PROTOCOL_VERSION } from "../shared/protocol/server";
import { codingAgent } from "./core/agent/coding-agent";
import { advance } from "./core/agent/loop";
import { approvalHandlers } from "./core/approvals/approval-methods";
import { dispatch, type Handlers, type StartServer } from "./core/server";
import type { Services } from "./core/services";
import { Feed } from "./core/sessions/feed";
import { inboxHandlers } from "./core/sessions/inbox";
import { SessionLog } from "./core/sessions/log";
import { Scheduler } from "./core/sessions/scheduler";
import { sessionHandlers } from "./core/sessions/session-methods";
import { recoverAll, tailStore } from "./core/sessions/tail";
import { builtInTools } from "./core/tools/built-in";
import { attachmentReader, mentionHandlers } from "./features/mentions";
import { isolate, reviewHandlers } from "./features/review";
import { setupHandlers, wakeTurnsWaitingForKeys } from "./features/setup";
import { localEnvironment } from "./platform/environment/local";
import { withLoginPath } from "./platform/environment/shell";
import { build, homeOf } from "./platform/installation";
import { Keys } from "./platform/models/keys";
import { Models } from "./platform/models/models";
import { withoutKeys } from "./platform/models/providers";
import { SettingsFiles } from "./platform/settings/settings-files";
import { openDatabase } from "./platform/store/database";
import { joinLocalHosts } from "./platform/store/hosts";
import { loadSqlite } from "./platform/store/sqlite";
import { Store } from "./platform/store/store";

const LOCAL_TENANT = "local";

export const startServer: StartServer = async ({ kind, variables, onTurnEnded }) => {
  const home = homeOf(variables);
  const openSqlite = await loadSqlite();
  const database = await openDatabase(openSqlite, home);
  const store = new Store(database, LOCAL_TENANT);
  const hosts = joinLocalHosts(openSqlite, home, kind);
  const log = new SessionLog(store, hosts);
  log.onChange(({ events }) => events.some(({ type }) => type === "turn.ended") && onTurnEnded?.());

  // A one-shot process is started from a shell, and has its PATH already.
  const inherited = kind === "daemon" ? withLoginPath(variables) : Promise.resolve(variables);
  let childVariables = inherited.then((all) => withoutKeys(all, {}));
  const local = localEnvironment(home, () => childVariables);
  const settings = new SettingsFiles(home, variables, local, (user) => {
    childVariables = inherited.then((all) => withoutKeys(all, user));
    scheduler.setSlots(user.maxConcurrentSessions);
  });
  const models = new Models(new Keys(variables, local), variables);
  const services: Services = {
    home,
    store,
    hosts,
    log,
    feed: new Feed(log),
    settings,
    models,
    environments: { local },
  };

  const agent = codingAgent(builtInTools);
  const scheduler = new Scheduler(services, (job) => advance(services, agent, job));

  let drain: () => void;
  const drained = new Promise<void>((resolve) => (drain = resolve)).then(() => scheduler.drain());
  const serverInfo = { name: "tiller", ...build, pid: process.pid };
  const handlers: Handlers = {
    initialize: async () => ({
      capabilities: {},
      protocolVersion: PROTOCOL_VERSION,
      serverInfo,
      settingsFile: settings.userFile,
    }),
    shutdown: async () => null,
    async "server/drain"() {
      drain();
      return {};
    },
    ...sessionHandlers(services, isolate),
    ...inboxHandlers(services, attachmentReader(services)),
    ...approvalHandlers(services),
    ...reviewHandlers(services),
    ...setupHandlers(services),
    ...mentionHandlers(services),
  };

  const stopTailing = await tailStore(services);
  await recoverAll(services);
  await wakeTurnsWaitingForKeys(services);

  async function close(): Promise<void> {
    await scheduler.stop();
    await local.close();
    await stopTailing();
    hosts.leave();
    // This process now counts as dead, so its turns end as those of any other one-shot process would.
    if (kind === "oneShot") await recoverAll(services);
    await database.destroy();
  }
  let closing: Promise<void> | undefined;

  return {
    request: (method, params, peer) => dispatch(handlers, method, params, peer),
    isBusy: () => scheduler.isBusy(),
    idle: () => scheduler.idle(),
    drained,
    close: () => (closing ??= close()),
  };
};
