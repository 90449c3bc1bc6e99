import type { Client } from "../../../shared/client/client";
import { runGoal, runTurn, type TurnWatch } from "../../../shared/client/run-turn";
import type { TurnObserver, TurnResult } from "../../../shared/client/turn-collector";
import { MAX_OBJECTIVE_CHARACTERS } from "../../../shared/features/goals/protocol";
import { describeGoalEnd } from "../../../shared/features/goals/state";
import { describeTrashed } from "../../../shared/features/worktrees/describe-trash";
import { isKind, messageOf, problemOf, TillerError } from "../../../shared/protocol/errors";
import type { Params } from "../../../shared/protocol/methods";
import type { Effort } from "../../../shared/protocol/model";
import type { PermissionMode } from "../../../shared/protocol/permissions";
import type { Attachment } from "../../../shared/protocol/turn-methods";
import { NO_USAGE } from "../../../shared/state/session";
import type { StartServer } from "../../core/server";
import { settingsFromVariables } from "../../platform/settings/variables";
import { terminationRequested } from "../lifetime";
import { withClient } from "./open";
import { readPipedInput } from "./piped-input";
import { note } from "./print";
import { approverOnTerminal, hasTerminal, printProgress } from "./terminal";

export interface RunOptions {
  session?: string;
  json?: boolean;
  jsonl?: boolean;
  stdin?: boolean;
  until?: string;
  maxTurns?: number;
  maxTokens?: number;
  maxUsd?: number;
  maxMinutes?: number;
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
  let sessionId = "";
  const reading = readMessage(prompt, options);
  reading.catch(() => undefined); // It is awaited once the server is up.

  const result = await withClient(startServer, options, async ({ client }) => {
    const message = await reading;
    const goalParams = goalParamsOf(message, options);
    void terminationRequested().then(() => stop.abort());
    sessionId = await openSession(client, options);
    const { warnings, needsTrust } = await client.request("session/defaults", { cwd: process.cwd() });
    for (const warning of warnings) note(`tiller: ${warning}`);
    if (needsTrust) note("tiller: This folder's allow rules, hooks and MCP servers wait for `tiller trust`.");
    const watch: TurnWatch = {
      sessionId,
      signal: stop.signal,
      approve: approverOnTerminal(stop),
      ...(options.jsonl ? JSON_LINES : !options.json && printProgress()),
    };
    const turn = await (goalParams
      ? runGoal(client, watch, goalParams)
      : runTurn(client, { ...watch, ...message, isHeadless: !hasTerminal(), untilSettled: true }));
    if (options.worktree) await removeUnusedWorktree(client, sessionId);
    return turn;
  }).catch((error: unknown): TurnResult => {
    return {
      sessionId: options.session ?? sessionId,
      status: "failed",
      text: "",
      toolCalls: [],
      usage: NO_USAGE,
      error: problemOf(error),
    };
  });

  if (options.json) console.log(JSON.stringify(result));
  if (options.jsonl) printLine({ type: "result", ...result });
  if (result.error) note(`tiller: ${result.error.message}`);
  if (result.error?.pause) note(`To resume: tiller spend resume ${sessionId}`);
  else if (result.goal && result.error?.kind !== "goalStopped") note(describeGoalEnd(result.goal));
  if (!options.json && !options.jsonl && sessionId) note(`Turn ${result.status}. Continue with --session ${sessionId}`);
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

function goalParamsOf(
  { text, attachments = [] }: { text: string; attachments?: Attachment[] },
  options: RunOptions,
): Omit<Params<"goal/set">, "sessionId"> | undefined {
  const { until: check, maxTurns: turns, maxTokens: tokens, maxUsd: usd, maxMinutes } = options;
  if (check === undefined) {
    if ((turns ?? tokens ?? usd ?? maxMinutes) === undefined) return undefined;
    throw new TillerError("invalidParams", "The --max options are a goal's budget, so they need --until.");
  }
  if (!check.trim()) throw new TillerError("invalidParams", "The command of --until is empty. Give one.");
  const objective = [text, ...attachments.map((piped) => piped.text)].join("\n\n").trim();
  if (objective.length > MAX_OBJECTIVE_CHARACTERS)
    throw new TillerError(
      "tooLarge",
      `With --until, the prompt and what is piped in may have ${MAX_OBJECTIVE_CHARACTERS.toLocaleString("en-US")} characters together. Save the rest, and name the file in the prompt.`,
    );
  return { objective, check, budget: { turns, tokens, usd, seconds: maxMinutes && 60 * maxMinutes } };
}

function printLine(value: object): void {
  console.log(JSON.stringify(value));
}

async function removeUnusedWorktree(client: Client, sessionId: string): Promise<void> {
  try {
    const { work, trashed } = await client.request("worktree/remove", { sessionId });
    const { workDir } = (await client.request("session/get", { sessionId })).state;
    if (work.length) note(`The worktree ${workDir} has ${work.join("; ")}.`);
    if (trashed) note(describeTrashed(trashed));
  } catch (error) {
    if (!isKind(error, "noWorktree", "turnRunning")) note(`tiller: The worktree stays. ${messageOf(error)}`);
  }
}

async function openSession(client: Client, options: RunOptions): Promise<string> {
  const { session: sessionId, worktree: autoWorktree } = options;
  // The environment's settings are sent explicitly. They apply to a resumed session too, and the daemon cannot see them.
  const inherited = settingsFromVariables(process.env);
  const { model = inherited.model, permissionMode = inherited.permissionMode, effort } = options;
  const chosen = { model, permissionMode, effort };
  try {
    return (await client.request("session/create", { cwd: process.cwd(), sessionId, autoWorktree, ...chosen }))
      .sessionId;
  } catch (error) {
    if (!sessionId || !isKind(error, "alreadyExists")) throw error;
    const { cwd, worktree } = (await client.request("session/get", { sessionId })).state;
    if (autoWorktree && !worktree)
      throw new TillerError(
        "noWorktree",
        `The session ${sessionId} works in place. Leave --worktree out, or choose a new id.`,
      );
    if (cwd !== process.cwd()) note(`tiller: The session ${sessionId} works in ${cwd}.`);
    if (Object.values(chosen).some(Boolean)) await client.request("session/update", { sessionId, ...chosen });
    return sessionId;
  }
}
