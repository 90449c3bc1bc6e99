// The one place where the parts are wired together.

import { join } from "node:path";
import { TillerError } from "../shared/protocol/errors";
import type { SessionKind } from "../shared/protocol/events";
import { proposalMethods } from "../shared/protocol/proposal";
import { PROTOCOL_VERSION } from "../shared/protocol/server";
import type { SessionState } from "../shared/protocol/session";
import { foldersOf } from "../shared/state/session";
import { codingAgent } from "./core/agent/coding-agent";
import { advance } from "./core/agent/loop";
import { readSlashCommand } from "./core/agent/slash-commands";
import { commandsOf, type Agent } from "./core/agent/step";
import { approvalHandlers } from "./core/approvals/approval-methods";
import { contextHandlers } from "./core/context/compact-methods";
import { FileWork } from "./core/files/file-work";
import { dispatch, lazyHandlers, type Handlers, type StartServer } from "./core/server";
import type { Services } from "./core/services";
import { BackgroundCommands } from "./core/sessions/background";
import { Feed } from "./core/sessions/feed";
import { inboxHandlers } from "./core/sessions/inbox";
import { Loans } from "./core/sessions/loans";
import { SessionLog } from "./core/sessions/log";
import { Scheduler } from "./core/sessions/scheduler";
import { sessionHandlers } from "./core/sessions/session-methods";
import { recoverAll, tailStore } from "./core/sessions/tail";
import { agents } from "./features/agents";
import { buddy } from "./features/buddy";
import { archiveStale, centerHandlers, nameSessions } from "./features/center";
import { checkpoints } from "./features/checkpoints";
import { dreams } from "./features/dream";
import { editorHandlers, languageServers } from "./features/editor";
import { evals } from "./features/eval";
import { goalHandlers, goals } from "./features/goals";
import { hooks } from "./features/hooks";
import { initiatives } from "./features/initiative";
import { lentTools } from "./features/lent-tools";
import { library } from "./features/library";
import { mcp } from "./features/mcp";
import { memories } from "./features/memory";
import { mentionHandlers, readAttachments } from "./features/mentions";
import { reviewHandlers } from "./features/review";
import { router } from "./features/router";
import { ruleHandlers, rules } from "./features/rules";
import { setupHandlers, wakeTurnsWaitingForKeys } from "./features/setup";
import { speculation } from "./features/speculation";
import { studio } from "./features/studio";
import { sessionTree } from "./features/tree";
import { triggers } from "./features/triggers";
import { watchdog } from "./features/watchdog";
import { web } from "./features/web";
import { isolator, worktreeHandlers, worktreeUpkeep } from "./features/worktrees";
import { Editors } from "./platform/environment/editors";
import { localEnvironment } from "./platform/environment/local";
import { foldersUpFrom, workspaceAt } from "./platform/environment/paths";
import { withLoginPath } from "./platform/environment/shell";
import { build, homeOf, privateFolder } from "./platform/installation";
import { Keys } from "./platform/models/keys";
import { Models } from "./platform/models/models";
import { withoutKeys } from "./platform/models/providers";
import { Network } from "./platform/network";
import { serverLog } from "./platform/server-log";
import { FileCache } from "./platform/settings/file-cache";
import { parseSettings } from "./platform/settings/formats";
import { SettingsFiles } from "./platform/settings/settings-files";
import { WorkspaceSettings } from "./platform/settings/workspace-settings";
import { openDatabase } from "./platform/store/database";
import { joinLocalHosts } from "./platform/store/hosts";
import { loadSqlite } from "./platform/store/sqlite";
import { Store } from "./platform/store/store";

const LOCAL_TENANT = "local";

export const startServer: StartServer = async (options) => {
  const { kind, variables, tenant = LOCAL_TENANT, onTurnEnded } = options;
  const home = homeOf(variables);
  const place = options.store ?? { folder: home, file: join(home, "tiller.db") };
  const { settings: given, warnings } = options.settings
    ? parseSettings("The SDK's options", JSON.stringify(options.settings))
    : { settings: {}, warnings: [] };
  if (warnings[0]) throw new TillerError("invalidParams", warnings[0].replace(/, line 1| \S+ is ignored\.$/g, ""));
  const openSqlite = await loadSqlite();
  const database = await openDatabase(openSqlite, place);
  const store = new Store(database.db, tenant);
  const hosts = joinLocalHosts(openSqlite, place.folder, kind);
  const log = new SessionLog(store, hosts);
  log.onChange(({ events }) => events.some(({ type }) => type === "turn.ended") && onTurnEnded?.());

  // A one-shot process is started from a shell, and has its PATH already.
  const inherited = kind === "daemon" ? withLoginPath(variables) : Promise.resolve(variables);
  let childVariables = inherited.then((all) => withoutKeys(all, {}));
  const editors = new Editors();
  const local = localEnvironment(privateFolder(place.folder), editors, () => childVariables);
  const environments = { local };
  const files = new FileCache();
  const settings = new SettingsFiles(home, variables, local, files, given, (user) => {
    childVariables = inherited.then((all) => withoutKeys(all, user));
    scheduler.setSlots(user.maxConcurrentSessions, user.maxConcurrentAgents);
  });
  const network = new Network(variables);
  const services: Services = {
    ...{ home, store, hosts, log, files, settings, network, environments },
    feed: new Feed(log),
    loans: new Loans(),
    proposalChecks: new Map(),
    fileWork: new FileWork(),
    background: new BackgroundCommands({ log, hosts, environments }),
    workspaces: new WorkspaceSettings(settings, files, (folder) => store.trust.holds(foldersUpFrom(folder))),
    models: new Models(new Keys(variables, local), network, variables),
  };

  const mcpServers = mcp(services, () => childVariables);
  const isolate = isolator(services);
  const [saved, tree, delegation] = [checkpoints(services), sessionTree(services, isolate), agents(services, isolate)];
  const memory = memories(services);
  const [dream, companion] = [dreams(services, isolate, memory), buddy(services)];
  const page = studio(services, isolate);
  const trials = evals(services);
  const guesses = speculation(services, isolate);
  const outside = triggers(services, guesses.speculate, options.door);
  const unasked = initiatives(services, isolate, trials.evaluator, options.door);
  const routing = router(services, isolate, { onTriggerChange: outside.announce, otherNeeds: unasked.needs });
  const guard = watchdog(services, options, {
    isQueued: (sessionId) => scheduler.isQueued(sessionId),
    hasRunningSources: () => outside.hasRunningSources(),
  });
  const agent = codingAgent([
    ...[guard.ability, worktreeUpkeep, web, languageServers, mcpServers.ability, library(services)],
    ...[goals, trials.command, delegation.ability, rules, memory.ability, dream.ability, companion.ability],
    ...[...page.abilities, routing.ability, unasked.ability, lentTools],
    // A user's own /checkpoint or /session comes first, and a checkpoint covers what a hook does.
    ...[saved.ability, hooks, tree.ability],
  ]);
  const specialists: Partial<Record<SessionKind, Agent>> = {
    ...routing.agents,
    watchdog: guard.agent,
    // It has nothing that could act outside its worktree: no web, MCP, hooks, memory or agents.
    speculation: codingAgent([worktreeUpkeep, goals, rules, saved.ability, guesses.ability]),
    eval: codingAgent([library(services), delegation.ability, rules, memory.readOnly, trials.ability]),
  };
  const agentOf = ({ kind, trial }: SessionState): Agent => specialists[trial ? "eval" : kind] ?? agent;
  nameSessions(services);
  const scheduler = new Scheduler(services, (job) => advance(services, agentOf(job.state()), job));
  const inbox = inboxHandlers(services, async (state, text, attachments) => ({
    attachments: await readAttachments(services, state, attachments),
    ...readSlashCommand(
      text,
      // What such an agent is told may come from anyone.
      state.agent?.standsAlone
        ? []
        : await commandsOf(agentOf(state), environments[state.environment], foldersOf(state), state.sessionId),
    ),
  }));

  async function idle(): Promise<void> {
    do await Promise.all([outside.idle(), scheduler.idle()]);
    while (outside.isBusy() || scheduler.isBusy());
    await Promise.all([guesses.idle(), unasked.idle()]);
  }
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
    "server/idle": () => idle().then(() => ({})),
    async "session/equip"({ sessionId, ...loan }, peer) {
      await log.state(sessionId);
      services.loans.lend(sessionId, loan, peer);
      return {};
    },
    async "command/list"(workspace) {
      const commands = await commandsOf(agent, local, await workspaceAt(local, workspace));
      return { items: commands.map(({ name, description, argumentHint }) => ({ name, description, argumentHint })) };
    },
    ...inbox,
    ...sessionHandlers(services, isolate, () => archiveStale(services)),
    ...contextHandlers(services, inbox["turn/start"]),
    ...approvalHandlers(services),
    ...reviewHandlers(services),
    ...worktreeHandlers(services),
    ...saved.handlers,
    ...tree.handlers,
    ...delegation.handlers,
    ...goalHandlers(services),
    ...trials.handlers,
    ...lazyHandlers(proposalMethods, async () => (await import("./core/proposals/methods")).proposalHandlers(services)),
    ...{ ...memory.handlers, ...dream.handlers, ...companion.handlers, ...ruleHandlers(services) },
    ...page.handlers,
    ...{ ...routing.handlers, ...outside.handlers, ...guard.handlers, ...unasked.handlers },
    ...centerHandlers(services),
    ...setupHandlers(services),
    ...mentionHandlers(services),
    ...editorHandlers(services, editors),
    ...mcpServers.handlers,
  };

  await log.repairIndex();
  await trials.sweep();
  const stopTailing = await tailStore(services);
  await recoverAll(services);
  await wakeTurnsWaitingForKeys(services);
  await guard.reportRestart().catch((error: unknown) => serverLog("Cannot report the daemon's restart", error));
  outside.start(guard.wake);
  unasked.start();

  async function close(): Promise<void> {
    services.background.isClosing = true;
    await trials.close();
    await Promise.all([unasked.close(), guard.close(), outside.close(), scheduler.stop()]);
    await guesses.idle();
    await Promise.all([local.close(), mcpServers.close(), stopTailing()]);
    hosts.leave();
    // This process now counts as dead, so its turns end as those of any other one-shot process would.
    if (kind === "oneShot") await recoverAll(services);
    await database.close();
  }
  let closing: Promise<void> | undefined;

  return {
    request: (method, params, peer) => dispatch(handlers, method, params, peer, () => Boolean(closing)),
    isBusy: () => scheduler.isBusy() || outside.isBusy() || outside.hasRunningSources() || unasked.isBusy(),
    idle,
    drained,
    close: () => (closing ??= close()),
  };
};
