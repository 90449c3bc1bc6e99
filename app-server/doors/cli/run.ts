import type { Client } from "../../../shared/client/client";
import { runTurn } from "../../../shared/client/run-turn";
import type { TurnObserver, TurnResult } from "../../../shared/client/turn-collector";
import type { PermissionMode } from "../../../shared/protocol/approval";
import { isKind, messageOf, problemOf, TillerError } from "../../../shared/protocol/errors";
import type { Effort } from "../../../shared/protocol/model";
import type { Attachment } from "../../../shared/protocol/turn";
import { NO_USAGE } from "../../../shared/state/session";
import type { StartServer } from "../../core/server";
import { settingsFromVariables } from "../../platform/settings/variables";
import { toldToEnd } from "../lifetime";
import { withClient } from "./open";
import { readPipedInput } from "./piped-input";
import { askOnTerminal, printProgress } from "./terminal";

export interface RunOptions {
  session?: string;
  json?: boolean;
  jsonl?: boolean;
  stdin?: boolean;
  model?: string;
  effort?: Effort;
  permissionMode?: PermissionMode;
  worktree?: boolean;
  attach?: boolean;
}

const JSON_LINES: TurnObserver = {
  onText: (text, kind) => printLine({ type: "delta", kind, text }),
  onEvent: printLine,
};

export async function run(startServer: StartServer, prompt: string | undefined, options: RunOptions): Promise<number> {
  const stop = new AbortController();
  process.stdout.once("error", () => stop.abort());
  let sessionId = options.session ?? "";
  const reading = readMessage(prompt, options);
  reading.catch(() => undefined); // It is awaited once the server is up.

  const result = await withClient(startServer, options, async ({ client }) => {
    const message = await reading;
    void toldToEnd().then(() => stop.abort());
    sessionId = await openSession(client, options);
    const { warnings, needsTrust } = await client.request("session/defaults", { cwd: process.cwd() });
    for (const warning of warnings) console.error(`tiller: ${warning}`);
    if (needsTrust) console.error("tiller: This folder's allow rules, hooks and MCP servers wait for `tiller trust`.");
    const turn = await runTurn(client, {
      ...{ sessionId, ...message, signal: stop.signal },
      approve: (approval) => askOnTerminal(approval, stop),
      ...(options.jsonl ? JSON_LINES : !options.json && printProgress()),
    });
    if (options.worktree) await tidyWorktree(client, sessionId);
    return turn;
  }).catch((error: unknown): TurnResult => {
    return { sessionId, status: "failed", text: "", toolCalls: [], usage: NO_USAGE, error: problemOf(error) };
  });

  if (options.json) console.log(JSON.stringify(result));
  if (options.jsonl) printLine({ type: "result", ...result });
  if (result.error) console.error(`tiller: ${result.error.message}`);
  if (!options.json && !options.jsonl && sessionId)
    console.error(`Turn ${result.status}. Continue with --session ${sessionId}`);
  return Number(result.status !== "completed");
}

async function readMessage(
  prompt: string | undefined,
  { stdin }: RunOptions,
): Promise<{ text: string; attachments?: Attachment[] }> {
  const given = prompt === "-" ? undefined : prompt;
  const piped = await readPipedInput(stdin ?? given === undefined);
  const text = given ?? piped;
  if (!text.trim())
    throw new TillerError("invalidParams", 'The prompt is empty. Give one, as in: tiller run "fix the test"');
  return { text, attachments: given && piped.trim() ? [{ path: "standard input", text: piped }] : undefined };
}

function printLine(value: object): void {
  console.log(JSON.stringify(value));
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
