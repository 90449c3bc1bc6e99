import type { Client } from "../../../shared/client/client";
import { runTurn } from "../../../shared/client/run-turn";
import type { TurnResult } from "../../../shared/client/turn-collector";
import type { PermissionMode } from "../../../shared/protocol/approval";
import { isKind, messageOf, problemOf } from "../../../shared/protocol/errors";
import type { Effort } from "../../../shared/protocol/model";
import { NO_USAGE } from "../../../shared/state/session";
import type { StartServer } from "../../core/server";
import { settingsFromVariables } from "../../platform/settings/variables";
import { toldToEnd } from "../lifetime";
import { withClient } from "./open";
import { askOnTerminal, printProgress } from "./terminal";

export interface RunOptions {
  session?: string;
  json?: boolean;
  model?: string;
  effort?: Effort;
  permissionMode?: PermissionMode;
  worktree?: boolean;
  attach?: boolean;
}

export async function run(startServer: StartServer, text: string, options: RunOptions): Promise<number> {
  const stop = new AbortController();
  void toldToEnd().then(() => stop.abort());
  let sessionId = options.session ?? "";

  const result = await withClient(startServer, options, async ({ client }) => {
    sessionId = await openSession(client, options);
    const { warnings, needsTrust } = await client.request("session/defaults", { cwd: process.cwd() });
    for (const warning of warnings) console.error(`tiller: ${warning}`);
    if (needsTrust) console.error("tiller: This folder's allow rules, hooks and MCP servers wait for `tiller trust`.");
    const turn = await runTurn(client, {
      ...{ sessionId, text, signal: stop.signal },
      approve: (approval) => askOnTerminal(approval, stop),
      ...(!options.json && printProgress()),
    });
    if (options.worktree) await tidyWorktree(client, sessionId);
    return turn;
  }).catch((error: unknown): TurnResult => {
    return { sessionId, status: "failed", text: "", toolCalls: [], usage: NO_USAGE, error: problemOf(error) };
  });

  if (options.json) console.log(JSON.stringify(result));
  if (result.error) console.error(`tiller: ${result.error.message}`);
  if (!options.json && sessionId) console.error(`Turn ${result.status}. Continue with --session ${sessionId}`);
  return Number(result.status !== "completed");
}

async function tidyWorktree(client: Client, sessionId: string): Promise<void> {
  try {
    const { work } = await client.request("worktree/remove", { sessionId });
    const { workDir } = (await client.request("session/get", { sessionId })).state;
    if (work.length) console.error(`The worktree ${workDir} has ${work.join("; ")}.`);
  } catch (error) {
    if (!isKind(error, "noWorktree", "turnRunning")) console.error(`tiller: The worktree stays. ${messageOf(error)}`);
  }
}

async function openSession(client: Client, options: RunOptions): Promise<string> {
  const { session: sessionId, worktree: autoWorktree } = options;
  // The variables hold for a session that is resumed too, and the daemon does not see this shell's.
  const inherited = settingsFromVariables(process.env);
  const { model = inherited.model, permissionMode = inherited.permissionMode, effort } = options;
  const chosen = { model, permissionMode, effort };
  try {
    return (await client.request("session/create", { cwd: process.cwd(), sessionId, autoWorktree, ...chosen }))
      .sessionId;
  } catch (error) {
    if (!sessionId || !isKind(error, "alreadyExists")) throw error;
    if (Object.values(chosen).some(Boolean)) await client.request("session/update", { sessionId, ...chosen });
    return sessionId;
  }
}
