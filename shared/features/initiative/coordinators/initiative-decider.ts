// Makes one decision: it shows the waiting observations to the model, runs the host's checks, and queues the action.

import { messageOf } from "../../../protocol/errors";
import { Effort } from "../../../protocol/model";
import { startOf } from "../../../state/wording";
import { truncate } from "../../../util/truncate";
import { InitiativeDecision, type InitiativeAction } from "../protocol";
import { reserve, reportedTokens } from "./budget";
import { DISMISSED, handlerOf } from "./initiative-actions";
import type {
  AskModel,
  DecisionInput,
  InitiativeHost,
  InitiativePolicy,
  InitiativeState,
  Intent,
} from "./initiative-config";
import { parseIntent, decisionPrompt, rewritePrompt, systemPromptFor } from "./initiative-prompt";
import { backoff, type Journal } from "./journal";
import type { Supervisor } from "./supervisor";

const SHOWN = { observations: 20, actions: 15, noticed: 5 };
const MAX_REWRITES = 2;
/** Observations are given up after this many repeated intents, so that a quiet project costs nothing. */
const MAX_ATTEMPTS = 3;
const MAX_QUEUED = 20;

export type Admission = NonNullable<InitiativeDecision["admission"]>;

export type DecisionResult =
  | { status: "budget_exhausted" | "cancelled" }
  | { status: "decided"; decision: InitiativeDecision; admission?: Admission }
  | { status: "failed"; error: string };

class OverBudget extends Error {}

export class Decider {
  private tokens = 0;

  constructor(
    private readonly host: InitiativeHost,
    private readonly askModel: AskModel,
    private readonly journal: Journal<InitiativeState>,
    private readonly supervisor: Supervisor,
    private readonly policy: InitiativePolicy,
    private readonly signal: AbortSignal | undefined,
  ) {}

  async decide(): Promise<DecisionResult> {
    const { observations, actions, lastDecision: previousDecision } = this.journal.state;
    const input = structuredClone({
      project: this.host.project,
      observations: observations.slice(-SHOWN.observations),
      actions: actions.slice(-SHOWN.actions),
      previousDecision,
    });
    try {
      const intent = await this.choose(input);
      const admission = await this.admit(intent);
      this.signal?.throwIfAborted();
      const decision = await this.journal.commit((draft) => this.recordDecision(draft, input, intent, admission));
      this.journal.emit("decision", { decision, admission });
      return { status: "decided", decision: structuredClone(decision), admission };
    } catch (error) {
      if (this.signal?.aborted) return { status: "cancelled" };
      if (error instanceof OverBudget && !this.tokens) return { status: "budget_exhausted" };
      const failure = truncate(messageOf(error), 500);
      await this.journal.record((draft, at) => {
        draft.lastError = failure;
        draft.decisionFailures++;
        const wait = backoff(this.policy.backoffMs, draft.decisionFailures);
        draft.nextDecisionAt = at + Math.max(wait, this.policy.cooldownMs);
      });
      this.journal.emit("decision_failed", { error: failure });
      return { status: "failed", error: failure };
    }
  }

  private async choose(input: DecisionInput): Promise<Intent> {
    const { decisionReasoning, messageCheck } = this.host;
    const offered = InitiativeDecision.shape.action.options.filter(
      (kind) => kind === "wait" || handlerOf(this.host, kind),
    );
    const chosen = await this.withTimeout((signal) => decisionReasoning?.(structuredClone(input), { signal })).catch(
      () => undefined,
    );
    const effort = Effort.catch("default").parse(chosen?.reasoning);
    const system = systemPromptFor(offered);
    const question = decisionPrompt(input);

    let text = question;
    for (let rewrites = 0; ; rewrites++) {
      const intent = parseIntent(await this.ask(system, text, effort), offered);
      if (intent.action !== "share" && intent.action !== "ask") return intent;
      const violations = (await this.withTimeout((signal) => messageCheck?.({ ...intent }, { signal }))) ?? [];
      if (!Array.isArray(violations)) throw new Error("messageCheck must return a list of violations.");
      if (!violations.length) return intent;
      if (rewrites === MAX_REWRITES)
        throw new Error(`After ${MAX_REWRITES} rewrites the message was still refused: ${violations.join(" ")}`);
      text = rewritePrompt(question, intent, violations);
    }
  }

  private async ask(system: string, text: string, effort: Effort): Promise<string> {
    const { journal, policy } = this;
    // This is an upper bound, because on any but contrived text a token covers at least two bytes.
    const input = Math.ceil(new TextEncoder().encode(system + text).length / 2);
    const maxTokens = policy.decisionMaxTokens;
    const settle = await journal.commit((draft) => {
      const reserved = reserve(draft, input + maxTokens, policy, journal.now());
      if (reserved) draft.nextDecisionAt = journal.now() + policy.cooldownMs;
      return reserved ?? false;
    });
    if (!settle) throw new OverBudget("The token budget does not cover a rewrite.");
    let spent = input;
    try {
      const answer = await this.withTimeout((signal) => this.askModel({ system, text, effort, maxTokens, signal }));
      spent = answer.tokens;
      return answer.text;
    } catch (error) {
      spent = reportedTokens(error) ?? spent;
      throw error;
    } finally {
      this.tokens += spent;
      await journal.record((draft) => settle(draft, spent));
    }
  }

  private async admit(intent: Intent): Promise<Admission | undefined> {
    const { workCheck } = this.host;
    const duplicate = this.journal.state.actions.find((action) => isRepeatOf(action, intent));
    if (duplicate)
      return {
        admitted: false,
        covered: true,
        reason: `It repeats "${duplicate.title}", which is ${duplicate.status}.`,
      };
    if (intent.action !== "work" || !workCheck) return undefined;
    try {
      const { covered = false, reason = "" } =
        (await this.withTimeout((signal) => workCheck({ ...intent }, { signal }))) ?? {};
      return { admitted: !covered, covered: Boolean(covered), reason: truncate(String(reason), 500) };
    } catch (error) {
      return {
        admitted: true,
        covered: false,
        reason: `It was let through, as its check failed: ${truncate(messageOf(error), 300)}`,
      };
    }
  }

  private recordDecision(
    state: InitiativeState,
    input: DecisionInput,
    intent: Intent,
    admission?: Admission,
  ): InitiativeDecision {
    const at = this.journal.now();
    const { action: kind, ...fields } = intent;
    const noticed = input.observations.slice(-SHOWN.noticed).map(({ summary }) => startOf(summary));
    const decision: InitiativeDecision = {
      ...intent,
      ...(admission && { admission }),
      noticed,
      tokens: this.tokens,
      at,
    };
    state.repeats = admission?.covered ? state.repeats + 1 : 0;
    state.nextDecisionAt =
      at + Math.max(this.policy.cooldownMs, state.repeats && backoff(this.policy.backoffMs, state.repeats));
    if (state.repeats % MAX_ATTEMPTS === 0) consume(state, input);
    if (kind !== "wait" && !state.repeats) {
      decision.actionId = crypto.randomUUID();
      state.actions.push({ id: decision.actionId, kind, ...fields, status: "queued", outcome: "", tokens: 0, at });
      for (const stale of state.actions.filter(({ status }) => status === "queued").slice(0, -MAX_QUEUED))
        Object.assign(stale, { status: "cancelled", outcome: `${MAX_QUEUED} newer ones were waiting.` });
    }
    state.decisions.push(decision);
    Object.assign(state, { lastDecision: decision, decisionFailures: 0, lastError: null });
    return decision;
  }

  private withTimeout<T>(work: (signal: AbortSignal) => T | Promise<T>): Promise<T> {
    return this.supervisor.ask(work, this.policy.decisionTimeoutMs, this.signal);
  }
}

function consume(state: InitiativeState, { observations }: DecisionInput): void {
  state.observations = state.observations.filter(({ id }) => !observations.some((shown) => shown.id === id));
}

/** An action that failed or never ran may be chosen again. One whose effect is unknown, or that was dismissed, may not. */
function isRepeatOf({ kind, text, status, outcome }: InitiativeAction, intent: Intent): boolean {
  const mayBeRetried = ["failed", "cancelled", "not_executed"].includes(status) && outcome !== DISMISSED;
  if (kind !== intent.action || mayBeRetried) return false;
  const plain = (words: string): string =>
    words
      .toLowerCase()
      .replace(/[^\p{L}\p{N}]+/gu, " ")
      .trim();
  return kind === "learn" ? status !== "completed" : plain(text) === plain(intent.text);
}
