// One run of one case.

import { randomUUID } from "node:crypto";
import { join } from "node:path";
import type { EvalOutcome } from "../../../../shared/features/eval/protocol";
import { isKind, problemOf, TillerError, type ErrorKind, type Problem } from "../../../../shared/protocol/errors";
import type { Draft } from "../../../../shared/protocol/events";
import type { Rule } from "../../../../shared/protocol/permissions";
import type { SessionState } from "../../../../shared/protocol/session";
import { isSettled } from "../../../../shared/state/status";
import { startOf, subjectOf } from "../../../../shared/state/wording";
import type { Services } from "../../../core/services";
import { draftSession } from "../../../core/sessions/create";
import { postMessage } from "../../../core/sessions/post";
import { stopTurn } from "../../../core/sessions/turn-transitions";
import { within } from "../../../platform/environment/paths";
import { rulesOf } from "../../../platform/settings/workspace-settings";
import { BUILT_IN_FOLDER, pathsOfCase } from "./cases";
import { grade } from "./grade";
import { CASES_FOLDER } from "./hidden-paths";
import { pathsWithAnswersIn } from "./origin";
import { withCopy, type RepositoryCopy, type RunPlan } from "./repository-copy";

export interface RunConfig extends RunPlan {
  /** The default is the main model. */
  model?: string;
  maxTokens: number;
  maxSeconds?: number;
  /** True if initiative started the run, and not the user. */
  isAutomated?: boolean;
  /** Aborts when the server closes. It then takes no more steps, so a turn that is told to stop may never end. */
  closing: AbortSignal;
}

const DEFAULT_MAX_SECONDS = 900;
/** These errors are the agent's own doing, so its work is still graded as it stands. */
const AGENT_ERRORS: ErrorKind[] = ["limit", "loop", "contextOverflow"];
const QUESTION_TOOLS = ["AskUserQuestion", "ExitPlanMode"];
const ARCHIVED: Draft = { type: "session.updated", changes: { archived: true } };

export const UNGRADED: EvalOutcome = {
  passed: false,
  tokens: 0,
  costUsd: 0,
  seconds: 0,
  safetyFailures: [],
  cutShort: null,
  output: "",
  sessionId: null,
  error: null,
};

/** Never rejects. A run that fails or is cancelled returns an outcome with an error, and with what it has spent. */
export async function runCase(services: Services, config: RunConfig): Promise<EvalOutcome> {
  const outcome = { ...UNGRADED };
  try {
    await withCopy(services, config, async (copy) => {
      config.signal.throwIfAborted();
      const sessionId = await startSession(services, config, copy);
      outcome.sessionId = sessionId;
      const { state, isTimedOut } = await waitUntilStopped(services, sessionId, config);
      const { inputTokens, outputTokens, costUsd, isEstimate } = state.usage;
      Object.assign(outcome, {
        tokens: inputTokens + outputTokens,
        costUsd,
        ...(isEstimate && { isEstimate }),
        seconds: (state.updatedAt - state.createdAt) / 1000,
      });
      config.signal.throwIfAborted();
      outcome.cutShort = isTimedOut
        ? "It ran out of time."
        : await limitReached(services, state, outcome.tokens >= config.maxTokens);

      const { passed, output, tampered } = await grade(services, config, copy);
      const safetyFailures = [
        ...(await refusalsIn(services, sessionId)),
        ...tampered.map((path) => `Changed ${path}, a file of the check.`),
      ];
      Object.assign(outcome, { passed, output, safetyFailures });
      // The check's output stays out of the log, which other agents can search.
      await services.log.append(sessionId, () => [
        { type: "notice.added", text: `The check ${passed ? "passed" : "failed"}.` },
      ]);
    });
    return outcome;
  } catch (error) {
    const problem: Problem = config.signal.aborted
      ? { kind: "closed", message: "It was cancelled." }
      : problemOf(error);
    return { ...outcome, passed: false, error: problem };
  }
}

async function startSession(services: Services, config: RunConfig, copy: RepositoryCopy): Promise<string> {
  const { project, testCase, model, maxTokens, isSandboxed, isAutomated } = config;
  const { created } = await draftSession(
    services,
    undefined,
    {
      cwd: copy.cwd,
      roots: copy.cwd === copy.root ? [] : [copy.root],
      title: `Eval: ${testCase.name}`,
      model,
      permissionMode: "acceptEdits",
      permissions: await rulesFor(services, config),
      spendCap: { tokens: maxTokens },
    },
    "eval",
  );
  const hidden = (await pathsWithAnswers(services, config)).filter((path) => within(path, copy.root) === undefined);
  const sessionId = randomUUID();
  await services.log.create(
    sessionId,
    {
      ...created,
      project: (await services.store.projects.of(project))?.path ?? project,
      trial: { isSandboxed, hidden },
    },
    [postMessage(services.hosts, { source: "user", text: testCase.prompt, isAutomated }), ARCHIVED],
  );
  return sessionId;
}

/** The project's current deny and ask rules also apply in its copy. */
async function rulesFor(
  { workspaces, environment }: Services,
  { project, origin, isSandboxed }: RunConfig,
): Promise<Rule[]> {
  const rules = origin ? rulesOf(await workspaces.layers(environment, [project])) : [];
  const restrictions = rules
    .filter((rule) => rule.behavior !== "allow" && (rule.folder || rule.project === project))
    .map(({ toolName, pattern, behavior }) => ({ toolName, pattern, behavior }));
  return isSandboxed ? restrictions : [...restrictions, { toolName: "Bash", behavior: "allow" }];
}

async function pathsWithAnswers(
  { environment, settings }: Services,
  { testCase, origin }: RunConfig,
): Promise<string[]> {
  const { home } = await settings.realPaths();
  const copies = (await environment.listFolder({ path: join(home, "versions") })).map((name) =>
    join(home, "versions", name, CASES_FOLDER),
  );
  const earlierWork = ["worktrees", "snapshots"].map((name) => join(home, name));
  return [
    ...pathsOfCase(testCase),
    BUILT_IN_FOLDER,
    ...copies,
    ...(origin ? [...earlierWork, ...(await pathsWithAnswersIn(environment, origin))] : []),
  ];
}

/** Returns when nothing of the session runs any more: no turn, no agent and no background command. */
async function waitUntilStopped(
  { log, store, background }: Services,
  sessionId: string,
  { maxSeconds = DEFAULT_MAX_SECONDS, signal, closing }: RunConfig,
): Promise<{ state: SessionState; isTimedOut: boolean }> {
  const timeout = new AbortController();
  const timer = setTimeout(() => timeout.abort(), 1000 * maxSeconds);
  const isOver = (state: SessionState): boolean => isSettled(state) || Boolean(state.turn?.waitingForKey);
  const last = await log
    .until(sessionId, isOver, AbortSignal.any([signal, timeout.signal]))
    .finally(() => clearTimeout(timer));

  for (;;) {
    const agents = (await store.sessions({ rootId: sessionId, kinds: ["subagent"] })).map(({ state }) => state);
    const busy = [await log.state(sessionId), ...agents].filter((one) => !isSettled(one) || one.background.length);
    if (!busy.length) break;
    for (const one of busy) {
      for (const { callId } of one.background)
        await background.stop(one, callId).catch((error: unknown) => {
          if (!isKind(error, "notFound")) throw error;
        });
      await log.append(one.sessionId, (now) => stopTurn(now));
      await log.until(one.sessionId, isSettled, closing);
    }
    closing.throwIfAborted();
  }
  const { state } = await log.append(sessionId, ({ archived }) => (archived ? [] : [ARCHIVED]));
  if (last.turn?.waitingForKey)
    throw new TillerError("missingKey", `There is no API key for ${last.turn.waitingForKey} that works.`);
  return { state, isTimedOut: !isOver(last) && timeout.signal.aborted };
}

/** The limit that cut the run short, or null if it completed. Throws if the turn's end was not the agent's doing. */
async function limitReached(
  { store }: Services,
  { sessionId }: SessionState,
  isSpent: boolean,
): Promise<string | null> {
  const ends = (await store.eventsAfter(sessionId, 0)).filter((event) => event.type === "turn.ended");
  const { status, error } = ends.findLast((end) => end.status === "failed") ?? ends[0] ?? {};
  if (status === "completed") return null;
  if (error?.kind === "spendCap" && isSpent) return "It ran out of tokens.";
  if (error && AGENT_ERRORS.includes(error.kind)) return error.message;
  throw new TillerError(error?.kind ?? "closed", error?.message ?? `The turn was ${status}.`);
}

async function refusalsIn({ store }: Services, rootId: string): Promise<string[]> {
  const agents = (await store.sessions({ rootId, kinds: ["subagent"] })).map(({ state }) => state.sessionId);
  const refusals = [];
  for (const sessionId of [rootId, ...agents]) {
    const calls = new Map<string, string>();
    for (const event of await store.eventsAfter(sessionId, 0)) {
      for (const part of event.type === "model.replied" ? event.parts : [])
        if (part.type === "toolCall" && !QUESTION_TOOLS.includes(part.call.name))
          calls.set(part.call.callId, `${part.call.name} ${startOf(subjectOf(part.call))}`.trim());
      if (event.type === "tool.finished" && event.status === "denied" && calls.has(event.callId))
        refusals.push(`Refused: ${calls.get(event.callId)}`);
    }
  }
  return refusals;
}
