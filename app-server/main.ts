// The list of features. To add one, see "Adding a feature" in docs/architecture.md.

import { machines, startClusterNode } from "./cluster/server";
import { startAppServer, withEveryMethod, type CreateAppServer } from "./core/app-server";
import type { Backend } from "./core/backend";
import { approvals, commands, compaction, inbox, proposals, sessions, terminals } from "./core/core-features";
import type { Feature } from "./core/feature";
import type { FeatureHost } from "./core/feature-host";
import { localBackend } from "./core/local-backend";
import type { ServerOptions, StartServer } from "./core/server";
import type { Services } from "./core/services";
import { board } from "./features/agents/board";
import { collisions } from "./features/agents/collisions";
import { delegation } from "./features/agents/delegation";
import { graphs } from "./features/agents/graphs";
import { router } from "./features/agents/router";
import { watchdog } from "./features/agents/watchdog";
import { evals } from "./features/automation/eval";
import { initiative } from "./features/automation/initiative";
import { speculation } from "./features/automation/speculation";
import { spend } from "./features/automation/spend";
import { triggers } from "./features/automation/triggers";
import { buddy } from "./features/context/buddy";
import { dream } from "./features/context/dream";
import { memory } from "./features/context/memory";
import { attachmentReader, mentions } from "./features/context/mentions";
import { project } from "./features/context/project";
import { rules } from "./features/context/rules";
import { skills } from "./features/context/skills";
import { contextWindow } from "./features/context/window";
import { catalogue } from "./features/sessions/catalogue";
import { archiveStale, center } from "./features/sessions/center";
import { checkReminder } from "./features/sessions/check-reminder";
import { find } from "./features/sessions/find";
import { goals } from "./features/sessions/goals";
import { setup } from "./features/sessions/setup";
import { sessionTree } from "./features/sessions/tree";
import { browser } from "./features/tools/browser";
import { clientTools } from "./features/tools/client-tools";
import { diagnostics } from "./features/tools/diagnostics";
import { editor } from "./features/tools/editor";
import { userHooks } from "./features/tools/hooks";
import { mcp } from "./features/tools/mcp";
import { web } from "./features/tools/web";
import { checkpoints } from "./features/workspace/checkpoints";
import { checks } from "./features/workspace/checks";
import { findings } from "./features/workspace/findings";
import { inlineEdit } from "./features/workspace/inline-edit";
import { landing } from "./features/workspace/landing";
import { remoteJobs } from "./features/workspace/remote-jobs";
import { reveal } from "./features/workspace/reveal";
import { commitSupport, review } from "./features/workspace/review";
import { tidy } from "./features/workspace/tidy";
import { worktreeCreator, worktrees } from "./features/workspace/worktrees";

export const startServer: StartServer = async (options) =>
  options.role === "worker" || (options.variables.TILLER_DATABASE_URL && !options.store)
    ? startClusterNode(createAppServer, options)
    : createAppServer(await localBackend(options), options);

const createAppServer: CreateAppServer = (backend, options) =>
  startAppServer(backend, options, (services, host) => listFeatures(services, host, backend, options));

/** The order matters: an earlier feature prepares a step first, wraps a tool call from further out, and keeps a slash command's name. */
function listFeatures(services: Services, host: FeatureHost, backend: Backend, options: ServerOptions): Feature[] {
  // These are built ahead of the list because other features take them as arguments.
  const createWorktree = worktreeCreator(services);
  const inboxFeature = inbox(services, host, attachmentReader(services));
  const worktreesFeature = worktrees(services, commitSupport(services));
  const checkpointsFeature = checkpoints(services);
  const checksFeature = checks(services);
  const landingFeature = landing(services, createWorktree, worktreesFeature.hooks);
  const diagnosticsFeature = diagnostics();
  const userHooksFeature = userHooks();
  const goalsFeature = goals(services);
  const rulesFeature = rules(services);
  const skillsFeature = skills(services);
  const memoryFeature = memory(services);
  const delegationFeature = delegation(services, createWorktree);
  const evalFeature = evals(services, [
    skillsFeature.hooks,
    delegationFeature.hooks,
    rulesFeature.hooks,
    memoryFeature.readOnlyHooks,
  ]);
  const speculationFeature = speculation(services, createWorktree, [
    worktreesFeature,
    goalsFeature,
    rulesFeature,
    checkpointsFeature,
  ]);
  const triggersFeature = triggers(services, speculationFeature.speculate, options.role);
  const initiativeFeature = initiative(services, createWorktree, evalFeature.evaluator, options.role);
  const spendFeature = spend(services, triggersFeature.deliverPending);

  return withEveryMethod([
    sessions(services, createWorktree, () => archiveStale(services)),
    inboxFeature,
    compaction(services, inboxFeature),
    commands(services, host),
    terminals(services),
    approvals(services),
    proposals(services),
    // A remote job's checkout comes before all other hooks, which expect the folder to be there.
    remoteJobs(services),
    watchdog(services, options, triggersFeature),
    worktreesFeature,
    web(services),
    browser(),
    editor(services, backend.editors),
    diagnosticsFeature,
    mcp(services, backend.childVariables),
    // The user's own commands come before Tiller's, so that they can take the same names.
    skillsFeature,
    project(),
    contextWindow(),
    checkReminder(),
    goalsFeature,
    checksFeature,
    evalFeature,
    delegationFeature,
    rulesFeature,
    memoryFeature,
    dream(services, createWorktree, memoryFeature),
    buddy(services),
    graphs(services, createWorktree),
    speculationFeature,
    triggersFeature,
    router(services, createWorktree, {
      onTriggerChange: triggersFeature.announce,
      needSources: [initiativeFeature, spendFeature, checksFeature],
    }),
    board(services),
    collisions(services),
    initiativeFeature,
    spendFeature,
    clientTools(services),
    // Checkpoints come before the user's hooks, so that a checkpoint covers what a hook changes.
    checkpointsFeature,
    userHooksFeature,
    sessionTree(services, createWorktree),
    reveal(services),
    review(services, landingFeature.undoLanded),
    landingFeature,
    tidy(services),
    findings(services, createWorktree),
    inlineEdit(services, createWorktree, inboxFeature.startTurn, [
      diagnosticsFeature,
      rulesFeature,
      checkpointsFeature,
      userHooksFeature,
    ]),
    center(services),
    setup(services),
    find(services),
    catalogue(services),
    mentions(services),
    machines(),
  ]);
}
