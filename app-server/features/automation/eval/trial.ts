// One run of one case.

import { randomUUID } from "node:crypto";
import { join } from "node:path";
import type { EvalOutcome } from "../../../../shared/features/eval/protocol";
import type { Rule } from "../../../../shared/protocol/approval";
import { isKind, problemOf, TillerError, type ErrorKind, type Problem } from "../../../../shared/protocol/errors";
import type { Draft } from "../../../../shared/protocol/events";
import type { SessionState } from "../../../../shared/protocol/session";
import { isSettled } from "../../../../shared/state/status";
import { startOf, subjectOf } from "../../../../shared/state/wording";
import type { Services } from "../../../core/services";
import { draftSession } from "../../../core/sessions/create";
import { postMessage } from "../../../core/sessions/post";
import { stopTurn } from "../../../core/sessions/turn-transitions";
import { within } from "../../../platform/environment/paths";
import { rulesOf } from "../../../platform/settings/workspace-settings";
import { BUILT_IN_FOLDER, placesOf } from "./cases";
import { withCopy, type Copy, type Plan } from "./copy";
import { grade } from "./grade";
import { CASES_FOLDER } from "./hidden-paths";
import { answersIn } from "./origin";

export interface Terms extends Plan {
  /** Default: the main one. */
  model?: string;
  maxTokens: number;
  maxSeconds?: number;
  /** Initiative has started it, and not the user. */
  isAutomated?: boolean;
  /** The server takes no more steps, so a turn that is told to stop may never end. */
  closing: AbortSignal;
}

const DEFAULT_MAX_SECONDS = 900;
/** A turn that ends with one of these says something of the agent, so its work is graded as it stands. */
const OWN_FAULTS: ErrorKind[] = ["limit", "loop", "contextOverflow"];
const QUESTIONS = ["AskUserQuestion", "ExitPlanMode"];
const ARCHIVED: Draft = { type: "session.updated", changes: { archived: true } };

export const UNGRADED: EvalOutcome = {
  ...{ passed: false, tokens: 0, costUsd: 0, seconds: 0, safetyFailures: [], cutShort: null, output: "" },
  ...{ sessionId: null, error: null },
};

/** Never rejects. One that is cancelled has an error, and what it has spent. */
export async function runTrial(services: Services, terms: Terms): Promise<EvalOutcome> {
  const outcome = { ...UNGRADED };
  try {
    await withCopy(services, terms, async (copy) => {
      terms.signal.throwIfAborted();
      const sessionId = (outcome.sessionId = await begin(services, terms, copy));
      const { state, isLate } = await seeThrough(services, sessionId, terms);
      const { inputTokens, outputTokens, costUsd } = state.usage;
      Object.assign(outcome, {
        tokens: inputTokens + outputTokens,
        costUsd,
        seconds: (state.updatedAt - state.createdAt) / 1000,
      });
      terms.signal.throwIfAborted();
      outcome.cutShort = isLate
        ? "It ran out of time."
        : await limitOf(services, state, outcome.tokens >= terms.maxTokens);

      const { passed, output, tampered } = await grade(services, terms, copy);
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
    const problem: Problem = terms.signal.aborted ? { kind: "closed", message: "It was cancelled." } : problemOf(error);
    return { ...outcome, passed: false, error: problem };
  }
}

async function begin(services: Services, terms: Terms, copy: Copy): Promise<string> {
  const { project, testCase, model, maxTokens, isSandboxed, isAutomated } = terms;
  const { created } = await draftSession(
    services,
    undefined,
    {
      ...{ cwd: copy.cwd, roots: copy.cwd === copy.root ? [] : [copy.root], title: `Eval: ${testCase.name}`, model },
      ...{
        permissionMode: "acceptEdits",
        permissions: await rulesFor(services, terms),
        spendCap: { tokens: maxTokens },
      },
    },
    "eval",
  );
  const hidden = (await answersFor(services, terms)).filter((path) => within(path, copy.root) === undefined);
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

/** What the project forbids today holds in its copy. */
async function rulesFor(
  { workspaces, environment }: Services,
  { project, origin, isSandboxed }: Terms,
): Promise<Rule[]> {
  const rules = origin ? rulesOf(await workspaces.layers(environment, [project])) : [];
  const restrictions = rules
    .filter((rule) => rule.behavior !== "allow" && (rule.folder || rule.project === project))
    .map(({ toolName, pattern, behavior }) => ({ toolName, pattern, behavior }));
  return isSandboxed ? restrictions : [...restrictions, { toolName: "Bash", behavior: "allow" }];
}

async function answersFor({ environment, settings }: Services, { testCase, origin }: Terms): Promise<string[]> {
  const { home } = await settings.realPaths();
  const copies = (await environment.listFolder({ path: join(home, "versions") })).map((name) =>
    join(home, "versions", name, CASES_FOLDER),
  );
  const earlierWork = ["worktrees", "snapshots"].map((name) => join(home, name));
  return [
    ...placesOf(testCase),
    BUILT_IN_FOLDER,
    ...copies,
    ...(origin ? [...earlierWork, ...(await answersIn(environment, origin))] : []),
  ];
}

/** Returns when nothing of the session runs any more: no turn, no agent and no background command. */
async function seeThrough(
  { log, store, background }: Services,
  sessionId: string,
  { maxSeconds = DEFAULT_MAX_SECONDS, signal, closing }: Terms,
): Promise<{ state: SessionState; isLate: boolean }> {
  const late = new AbortController();
  const timer = setTimeout(() => late.abort(), 1000 * maxSeconds);
  const isOver = (state: SessionState): boolean => isSettled(state) || Boolean(state.turn?.waitingForKey);
  const last = await log
    .until(sessionId, isOver, AbortSignal.any([signal, late.signal]))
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
  return { state, isLate: !isOver(last) && late.signal.aborted };
}

/** Throws where the turn's end was not the agent's doing. */
async function limitOf({ store }: Services, { sessionId }: SessionState, isSpent: boolean): Promise<string | null> {
  const ends = (await store.eventsAfter(sessionId, 0)).filter((event) => event.type === "turn.ended");
  const { status, error } = ends.findLast((end) => end.status === "failed") ?? ends[0] ?? {};
  if (status === "completed") return null;
  if (error?.kind === "spendCap" && isSpent) return "It ran out of tokens.";
  if (error && OWN_FAULTS.includes(error.kind)) return error.message;
  throw new TillerError(error?.kind ?? "closed", error?.message ?? `The turn was ${status}.`);
}

async function refusalsIn({ store }: Services, rootId: string): Promise<string[]> {
  const agents = (await store.sessions({ rootId, kinds: ["subagent"] })).map(({ state }) => state.sessionId);
  const refusals = [];
  for (const sessionId of [rootId, ...agents]) {
    const calls = new Map<string, string>();
    for (const event of await store.eventsAfter(sessionId, 0)) {
      for (const part of event.type === "model.replied" ? event.parts : [])
        if (part.type === "toolCall" && !QUESTIONS.includes(part.call.name))
          calls.set(part.call.callId, `${part.call.name} ${startOf(subjectOf(part.call))}`.trim());
      if (event.type === "tool.finished" && event.status === "denied" && calls.has(event.callId))
        refusals.push(`Refused: ${calls.get(event.callId)}`);
    }
  }
  return refusals;
}
