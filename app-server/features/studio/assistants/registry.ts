// What Tiller can do, from the sources that the product itself is made of: its methods, commands and manual.

import agents from "../../../../docs/agents.md";
import approvals from "../../../../docs/approvals.md";
import chat from "../../../../docs/chat.md";
import checkpoints from "../../../../docs/checkpoints.md";
import cli from "../../../../docs/cli.md";
import clients from "../../../../docs/clients.md";
import context from "../../../../docs/context.md";
import editors from "../../../../docs/editors.md";
import evaluation from "../../../../docs/eval.md";
import extending from "../../../../docs/extending.md";
import goals from "../../../../docs/goals.md";
import graphs from "../../../../docs/graphs.md";
import initiative from "../../../../docs/initiative.md";
import installing from "../../../../docs/installing.md";
import limits from "../../../../docs/limits.md";
import machines from "../../../../docs/machines.md";
import memory from "../../../../docs/memory.md";
import models from "../../../../docs/models.md";
import protocol from "../../../../docs/protocol.md";
import remoteJobs from "../../../../docs/remote-jobs.md";
import review from "../../../../docs/review.md";
import router from "../../../../docs/router.md";
import sdk from "../../../../docs/sdk.md";
import security from "../../../../docs/security.md";
import sessions from "../../../../docs/sessions.md";
import settings from "../../../../docs/settings.md";
import team from "../../../../docs/team-server.md";
import tools from "../../../../docs/tools.md";
import sources from "../../../../docs/trigger-sources.md";
import triggers from "../../../../docs/triggers.md";
import worktrees from "../../../../docs/worktrees.md";
import { methods } from "../../../../shared/protocol/methods";
import type { SlashCommandInfo } from "../../../../shared/protocol/command";
import { loadSqlite } from "../../../platform/store/sqlite";
import { TextIndex } from "../../../platform/store/text-index";

const MANUAL = {
  agents,
  approvals,
  chat,
  checkpoints,
  cli,
  clients,
  context,
  editors,
  eval: evaluation,
  extending,
  goals,
  graphs,
  initiative,
  installing,
  limits,
  machines,
  memory,
  models,
  protocol,
  "remote-jobs": remoteJobs,
  review,
  router,
  sdk,
  security,
  sessions,
  settings,
  "team-server": team,
  tools,
  triggers,
  "trigger-sources": sources,
  worktrees,
};
const MAX_SECTIONS = 4;
const MAX_LINES = 6;

let fixed: Promise<((query: string) => string[])[]> | undefined;

export async function lookUp(query: string, commands: SlashCommandInfo[]): Promise<string> {
  fixed ??= Promise.all([
    searchOf(sections(), MAX_SECTIONS),
    searchOf(
      Object.entries(methods).map(([name, { summary }]) => `Protocol method ${name}: ${summary}`),
      MAX_LINES,
    ),
  ]);
  const found = (await fixed).flatMap((search) => search(query));
  const slashes = commands.map(({ name, description }) => `/${name}: ${description}`);
  return [...found, `The chat's commands:\n${slashes.join("\n")}`].join("\n\n");
}

function sections(): string[] {
  return Object.entries(MANUAL).flatMap(([page, text]) =>
    text.split(/^(?=## )/m).map((section) => `From docs/${page}.md:\n${section.replace(/ {2,}\|/g, " |").trim()}`),
  );
}

async function searchOf(texts: string[], limit: number): Promise<(query: string) => string[]> {
  const index = new TextIndex(await loadSqlite());
  index.update(
    [],
    texts.map((text, id) => ({ id, text })),
  );
  return (query) => index.search(query, limit).flatMap(({ id }) => texts[id] ?? []);
}
