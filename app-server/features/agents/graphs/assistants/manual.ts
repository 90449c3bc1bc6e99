// The pages that the assistants can look things up in.

import agents from "../../../../../docs/agents.md";
import approvals from "../../../../../docs/approvals.md";
import browser from "../../../../../docs/browser.md";
import chat from "../../../../../docs/chat.md";
import checkpoints from "../../../../../docs/checkpoints.md";
import cli from "../../../../../docs/cli.md";
import clients from "../../../../../docs/clients.md";
import commands from "../../../../../docs/commands.md";
import context from "../../../../../docs/context.md";
import dashboard from "../../../../../docs/dashboard.md";
import editors from "../../../../../docs/editors.md";
import evaluation from "../../../../../docs/eval.md";
import extending from "../../../../../docs/extending.md";
import files from "../../../../../docs/files.md";
import glossary from "../../../../../docs/glossary.md";
import goals from "../../../../../docs/goals.md";
import graphs from "../../../../../docs/graphs.md";
import initiativeSdk from "../../../../../docs/initiative-sdk.md";
import initiative from "../../../../../docs/initiative.md";
import inlineEdit from "../../../../../docs/inline-edit.md";
import installing from "../../../../../docs/installing.md";
import languageServers from "../../../../../docs/language-servers.md";
import landing from "../../../../../docs/landing.md";
import limits from "../../../../../docs/limits.md";
import machines from "../../../../../docs/machines.md";
import memory from "../../../../../docs/memory.md";
import catalogue from "../../../../../docs/model-catalogue.md";
import models from "../../../../../docs/models.md";
import protocol from "../../../../../docs/protocol.md";
import remoteJobs from "../../../../../docs/remote-jobs.md";
import review from "../../../../../docs/review.md";
import router from "../../../../../docs/router.md";
import sandboxNetwork from "../../../../../docs/sandbox-network.md";
import sandbox from "../../../../../docs/sandbox.md";
import sdk from "../../../../../docs/sdk.md";
import secrets from "../../../../../docs/secrets.md";
import security from "../../../../../docs/security.md";
import sessions from "../../../../../docs/sessions.md";
import settings from "../../../../../docs/settings.md";
import setup from "../../../../../docs/setup.md";
import team from "../../../../../docs/team-server.md";
import tools from "../../../../../docs/tools.md";
import sources from "../../../../../docs/trigger-sources.md";
import triggers from "../../../../../docs/triggers.md";
import watchdog from "../../../../../docs/watchdog.md";
import web from "../../../../../docs/web.md";
import worktreeSetup from "../../../../../docs/worktree-setup.md";
import worktrees from "../../../../../docs/worktrees.md";

export const MANUAL = {
  agents,
  approvals,
  browser,
  chat,
  checkpoints,
  cli,
  clients,
  commands,
  context,
  dashboard,
  editors,
  eval: evaluation,
  extending,
  files,
  glossary,
  goals,
  graphs,
  initiative,
  "initiative-sdk": initiativeSdk,
  "inline-edit": inlineEdit,
  installing,
  "language-servers": languageServers,
  landing,
  limits,
  machines,
  memory,
  "model-catalogue": catalogue,
  models,
  protocol,
  "remote-jobs": remoteJobs,
  review,
  router,
  sandbox,
  "sandbox-network": sandboxNetwork,
  sdk,
  secrets,
  security,
  sessions,
  settings,
  setup,
  "team-server": team,
  tools,
  triggers,
  "trigger-sources": sources,
  watchdog,
  web,
  "worktree-setup": worktreeSetup,
  worktrees,
};
