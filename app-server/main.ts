// The one place where the parts are wired together.

import type { SessionKind } from "../shared/protocol/events";
import { proposalMethods } from "../shared/protocol/proposal";
import { PROTOCOL_VERSION } from "../shared/protocol/server";
import type { SessionState } from "../shared/protocol/session";
import { foldersOf } from "../shared/state/session";
import { codingAgent } from "./core/agent/coding-agent";
import { advance } from "./core/agent/loop";
import { RecentConversations } from "./core/agent/recent-conversations";
import { Reservations } from "./core/agent/reservations";
import { helpCommand, readSlashCommand } from "./core/agent/slash-commands";
import { commandsOf, type Ability, type Agent } from "./core/agent/step";
import { approvalHandlers } from "./core/approvals/approval-methods";
import type { Assembly } from "./core/assembly";
import { contextHandlers } from "./core/context/compact-methods";
import { laptopSite } from "./core/local-backend";
import { dispatch, lazyHandlers, type ServerOptions, type StartServer } from "./core/server";
import type { Services } from "./core/services";
import { BackgroundCommands } from "./core/sessions/background";
import { Feed } from "./core/sessions/feed";
import { inboxHandlers } from "./core/sessions/inbox";
import { withSecretsLearned } from "./core/sessions/learn-secrets";
import { Loans } from "./core/sessions/client-resources";
import { SessionLog } from "./core/sessions/log";
import { Scheduler } from "./core/sessions/scheduler";
import { sessionHandlers } from "./core/sessions/session-methods";
import { recoverAll, tailStore } from "./core/sessions/tail";
import type { Site } from "./core/backend";
import { agents } from "./features/agents/delegation";
import { buddy } from "./features/context/buddy";
import { archiveStale, centerHandlers, nameSessions } from "./features/sessions/center";
import { checkpoints } from "./features/workspace/checkpoints";
import { dreams } from "./features/context/dream";
import { editorHandlers, languageServers } from "./features/tools/editor";
import { evals } from "./features/automation/eval";
import { discountDowntime, goalHandlers, goals } from "./features/sessions/goals";
import { hooks } from "./features/tools/hooks";
import { initiatives } from "./features/automation/initiative";
import { lentTools } from "./features/tools/client-tools";
import { library } from "./features/context/skills";
import { mcp } from "./features/tools/mcp";
import { memories } from "./features/context/memory";
import { mentionHandlers, readAttachments } from "./features/context/mentions";
import { jobCheckouts, jobHandlers } from "./features/workspace/remote-jobs";
import { revealCommand, revealHandlers } from "./features/workspace/reveal";
import { reviewHandlers } from "./features/workspace/review";
import { router } from "./features/agents/router";
import { ruleHandlers, rules } from "./features/context/rules";
import { setupHandlers, wakeTurnsWaitingForKeys } from "./features/sessions/setup";
import { speculation } from "./features/automation/speculation";
import { spendPauses } from "./features/automation/spend";
import { studio } from "./features/agents/graphs";
import { joinTeam, withoutMachines } from "./cluster/server";
import { sessionTree } from "./features/sessions/tree";
import { triggers } from "./features/automation/triggers";
import { watchdog } from "./features/agents/watchdog";
import { web } from "./features/tools/web";
import { completeWorktree, isolator, tidyWorktrees, worktreeHandlers, worktreeUpkeep } from "./features/workspace/worktrees";
import { foldersUpFrom, workspaceAt } from "./platform/environment/paths";
import { build } from "./platform/installation";
import { Models } from "./platform/models/models";
import { Network } from "./platform/network";
import { OneAtATime } from "./platform/one-at-a-time";
import { Secrets } from "./platform/secrets/secrets";
import { maskInServerLog, serverLog } from "./platform/server-log";
import { WorkspaceSettings } from "./platform/settings/workspace-settings";

export const startServer: StartServer = async (options) =>
  options.door === "worker" || (options.variables.TILLER_DATABASE_URL && !options.store)
    ? joinTeam(assemble, options)
    : assemble(await laptopSite(options), options);

async function assemble(site: Site, options: ServerOptions): Promise<Assembly> {
  const { kind, variables, onTurnEnded } = options;
  const { home, store, hosts, team, files, settings, editors, environment: local } = site;
  const secrets = new Secrets(variables, site.keys);
  settings.onChange((user) => secrets.learnSettings(user));
  const stopMaskingServerLog = maskInServerLog(() => secrets.masker());
  const log = new SessionLog(store, hosts, (revealed) => secrets.masker(revealed));
  log.onChange(({ events }) => events.some(({ type }) => type === "turn.ended") && onTurnEnded?.());
  settings.onChange((user) => scheduler.setSlots(user.maxConcurrentSessions, user.maxConcurrentAgents));

  const environments = { local };
  const network = new Network(variables);
  const services: Services = {
    ...{ home, store, hosts, team, log, files, settings, network, environments },
    secrets,
    upkeep: site.upkeep,
    feed: new Feed(log, team?.neighbours),
    conversations: new RecentConversations(store),
    reservations: new Reservations(store, hosts),
    loans: new Loans(),
    proposalChecks: new Map(),
    fileWork: new OneAtATime(),
    background: new BackgroundCommands({ log, hosts, environments, secrets }),
    workspaces: new WorkspaceSettings(settings, files, (folder) => store.trust.holds(foldersUpFrom(folder))),
    models: new Models(site.keys, network, variables),
  };

  const mcpServers = mcp(services, site.childVariables);
  const isolate = isolator(services);
  log.addReaction(completeWorktree);
  const [saved, tree, delegation] = [checkpoints(services), sessionTree(services, isolate), agents(services, isolate)];
  const memory = memories(services);
  const [dream, companion] = [dreams(services, isolate, memory), buddy(services)];
  const page = studio(services, isolate);
  const trials = evals(services);
  const guesses = speculation(services, isolate);
  const outside = triggers(services, guesses.speculate, options.door);
  const unasked = initiatives(services, isolate, trials.evaluator, options.door);
  const pauses = spendPauses(services, outside.takeUpKept);
  const routing = router(services, isolate, {
    onTriggerChange: outside.announce,
    otherNeeds: async () => [...(await unasked.needs()), ...(await pauses.needs())],
  });
  const guard = watchdog(services, options, {
    isQueued: (sessionId) => scheduler.isQueued(sessionId) || services.reservations.isWaiting(sessionId),
    hasRunningSources: () => outside.hasRunningSources(),
  });
  // These two act from this process's own host.
  const onThisHost = (ability: Ability): Ability => (team?.isTenant ? {} : ability);
  const agent = codingAgent([
    ...[jobCheckouts, guard.ability, worktreeUpkeep, onThisHost(web), languageServers],
    ...[onThisHost(mcpServers.ability), library(services)],
    ...[goals, trials.command, delegation.ability, rules, memory.ability, dream.ability, companion.ability],
    ...[...page.abilities, routing.ability, unasked.ability, lentTools],
    // A user's own /checkpoint, /session or /help comes first, and a checkpoint covers what a hook does.
    ...[saved.ability, hooks, tree.ability, revealCommand, { commands: () => [helpCommand] }],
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
  const scheduler = new Scheduler(services, (job) => {
    const run = (): Promise<void> => advance(services, agentOf(job.state()), job);
    return team ? team.aroundJob(job, run) : run();
  });
  const inbox = inboxHandlers(services, async (state, text, attachments) => ({
    attachments: await readAttachments(services, state, attachments),
    ...readSlashCommand(
      text,
      // What such an agent is told may come from anyone.
      state.agent?.standsAlone || !text.trimStart().startsWith("/")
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
  const handlers = withSecretsLearned(services, {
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
      secrets.learnSettings(loan);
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
    ...pauses.handlers,
    ...trials.handlers,
    ...jobHandlers(services),
    ...lazyHandlers(proposalMethods, async () => (await import("./core/proposals/methods")).proposalHandlers(services)),
    ...{ ...memory.handlers, ...dream.handlers, ...companion.handlers, ...ruleHandlers(services) },
    ...page.handlers,
    ...{ ...routing.handlers, ...outside.handlers, ...guard.handlers, ...unasked.handlers },
    ...centerHandlers(services),
    ...setupHandlers(services),
    ...mentionHandlers(services),
    ...revealHandlers(services),
    ...editorHandlers(services, editors),
    ...mcpServers.handlers,
    ...withoutMachines,
  });

  await log.repairIndex();
  if (!team?.isTenant) {
    await trials.sweep();
    await tidyWorktrees(services).catch((error: unknown) => serverLog("Cannot tidy the worktrees", error));
  }
  const stopTailing = await tailStore(services);
  await discountDowntime(services).catch((error: unknown) => serverLog("Cannot correct the goals' time", error));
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
    // Its turns end as those of any other one-shot process would.
    await site.close(async () => (kind === "oneShot" ? recoverAll(services) : undefined));
    stopMaskingServerLog();
  }
  let closing: Promise<void> | undefined;

  return {
    ...{ services, scheduler, handlers, keepSources: (isOver) => outside.keep(isOver) },
    request: (name, params, peer, overrides) =>
      dispatch(
        (method) => overrides?.[method] ?? handlers[method],
        name,
        params,
        peer,
        () => Boolean(closing),
      ),
    isBusy: () => scheduler.isBusy() || outside.isBusy() || outside.hasRunningSources() || unasked.isBusy(),
    idle,
    drained,
    close: () => (closing ??= close()),
  };
}
