// Observations come in, a model chooses what to do about them, and the host's handlers do it. Nothing runs between ticks.

import * as z from "zod";
import { TillerError } from "../../../protocol/errors";
import { truncate } from "../../../util/truncate";
import { ReviewOutcome, type InitiativeAction } from "../protocol";
import { reserve, reportedTokens, tokensLeft } from "./budget";
import { Actions, isOpen } from "./initiative-actions";
import {
  InitiativePolicy,
  type AskModel,
  type InitiativeHost,
  type InitiativeState,
  type Presence,
} from "./initiative-config";
import { Decider, type DecisionResult } from "./initiative-decider";
import { backoff, parseOrThrow, Journal, restoreState, StableId, NonEmptyText } from "./journal";
import { TickRunner } from "./tick-runner";
import { Supervisor } from "./supervisor";

const MAX_WAITING_OBSERVATIONS = 100;
const MAX_SUMMARY_CHARACTERS = 2000;
const IDS_FOR_EACH_ACTION = 5;

const Observed = z.object({ id: StableId, type: NonEmptyText.max(100).default("event"), summary: NonEmptyText });
const Project = z.object({
  id: StableId,
  title: NonEmptyText.max(500),
  description: z.string().max(20_000).optional(),
});

type Status = InitiativeAction["status"];

export type TickResult = DecisionResult | { status: "idle" | "busy" | "cooldown" | "backoff" };

export class Initiative {
  private readonly journal: Journal<InitiativeState>;
  private readonly supervisor: Supervisor;
  private readonly actions: Actions;
  private changes: Partial<InitiativePolicy> = {};
  private readonly ticks: TickRunner;
  private archiving = { failures: 0, nextAt: 0 };

  constructor(
    private readonly host: InitiativeHost,
    private readonly askModel: AskModel,
  ) {
    parseOrThrow("project", Project, host.project);
    this.setPolicy({});
    const state = restoreState(host.state, {
      version: 1,
      observations: [],
      seenEventIds: [],
      decisions: [],
      lastDecision: null,
      actions: [],
      decisionFailures: 0,
      actionFailures: 0,
      repeats: 0,
      nextDecisionAt: 0,
      nextActionAt: 0,
      lastError: null,
      budget: { spent: 0, since: (host.now ?? Date.now)() },
    });
    for (const action of state.actions.filter(({ status }) => status === "running"))
      Object.assign(action, {
        status: "needs_review",
        outcome: "Its process ended while it ran, so its effect is unknown.",
      });
    this.journal = new Journal(host, state);
    this.supervisor = new Supervisor(this.journal.now);
    this.ticks = new TickRunner(this.journal, this.supervisor);
    this.actions = new Actions(host, this.journal, this.supervisor);
  }

  /** Returns a copy of the state. */
  get state(): InitiativeState {
    return structuredClone(this.journal.state);
  }

  get policy(): InitiativePolicy {
    return parseOrThrow("policy", InitiativePolicy, { ...this.host.policy, ...this.changes });
  }

  get isBusy(): boolean {
    return Boolean(this.ticks.current) || this.actions.running.size > 0;
  }

  setPolicy(changes: Partial<InitiativePolicy>): void {
    parseOrThrow("policy", InitiativePolicy, { ...this.host.policy, ...changes });
    this.changes = { ...this.changes, ...changes };
  }

  /** Resolves once the observation is saved. One whose id has been seen before is not accepted, and changes nothing. */
  async observe(event: { id: string; type?: string; summary: string }): Promise<{ accepted: boolean }> {
    const { id, type, summary } = parseOrThrow("The observation", Observed, event);
    const observation = { id, type, summary: truncate(summary, MAX_SUMMARY_CHARACTERS), at: this.journal.now() };
    const isKnown = this.journal.state.seenEventIds.includes(id) || (await this.host.isArchived?.(id));
    const accepted =
      !isKnown &&
      (await this.journal.commit((draft) => {
        if (draft.seenEventIds.includes(id)) return false;
        draft.seenEventIds.push(id);
        draft.observations = [...draft.observations, observation].slice(-MAX_WAITING_OBSERVATIONS);
        return true;
      }));
    if (accepted) this.journal.emit("observed", { observation });
    return { accepted };
  }

  /** Makes at most one decision, and starts what is due. It never rejects. `signal` also cancels what it starts. */
  async tick({ presence = {}, signal }: { presence?: Presence; signal?: AbortSignal } = {}): Promise<TickResult> {
    return this.ticks.run(() => this.runTick(presence, signal));
  }

  /**
   * Resolves when no decision or handler is running. It does not wait for a handler that was abandoned for ignoring its
   * signal.
   */
  async idle({ exceptWork = false } = {}): Promise<void> {
    for (;;) {
      const handlers = [...this.actions.running].filter(([, kind]) => !exceptWork || kind !== "work");
      if (!this.ticks.current && !handlers.length) return;
      await Promise.all([this.ticks.current, ...handlers.map(([done]) => done)]);
    }
  }

  /** Records a person's verdict on an action whose effect is unknown. It runs nothing again. */
  async resolveAction(actionId: string, outcome: ReviewOutcome): Promise<void> {
    const status = parseOrThrow("The outcome", ReviewOutcome, outcome);
    const action = await this.journal.commit((draft) => {
      const found = draft.actions.find(({ id }) => id === actionId);
      if (!found) throw new TillerError("notFound", `There is no action "${actionId}".`);
      if (found.status !== "needs_review")
        throw new TillerError("alreadyResolved", `That action is ${found.status}, and needs no review.`);
      return Object.assign(found, { status, outcome: "A person reviewed it and set this status." });
    });
    this.journal.emit("action_reviewed", { action });
  }

  /**
   * Records what a person has made of an action, which later decisions see as its outcome. With `move`, it also changes
   * the action's status, and fails if that is no longer `move.from`.
   */
  async noteResponse(actionId: string, outcome: string, move?: { from: Status; to: Status }): Promise<void> {
    await this.journal.commit((draft) => {
      const action = draft.actions.find(({ id }) => id === actionId);
      if (move && action?.status !== move.from)
        throw new TillerError("alreadyResolved", "That work is no longer queued.");
      return action ? Object.assign(action, { outcome, status: move?.to ?? action.status }) : false;
    });
  }

  /** Lets the next tick decide at once, as when a person waits for what comes of their answer. */
  async endCooldown(): Promise<void> {
    await this.journal.commit((draft) => Object.assign(draft, { nextDecisionAt: 0 }));
  }

  tokensLeft(): number {
    return tokensLeft(this.journal.state.budget, this.policy, this.journal.now());
  }

  /** For the host's own model calls, within the same budget. `work` returns `{tokens}`, or is charged `maxTokens`. */
  async spend<T>(maxTokens: number, work: () => Promise<T>): Promise<T> {
    const settle = await this.journal.commit(
      (draft) => reserve(draft, maxTokens, this.policy, this.journal.now()) ?? false,
    );
    if (!settle)
      throw new TillerError(
        "spendCap",
        `The budget has ${this.tokensLeft()} tokens left, and this may need ${maxTokens}.`,
      );
    const charge = (outcome: unknown): Promise<void> =>
      this.journal.record((draft) => settle(draft, reportedTokens(outcome) ?? maxTokens));
    const result = await work().catch(async (error: unknown) => {
      await charge(error);
      throw error;
    });
    await charge(result);
    return result;
  }

  private async runTick(presence: Presence, signal: AbortSignal | undefined): Promise<TickResult> {
    const { journal, policy } = this;
    if (signal?.aborted) return { status: "cancelled" };
    await journal.flush();
    await this.actions.start(policy, presence, signal);
    await this.archive(policy, signal);
    const { observations, nextDecisionAt, decisionFailures, repeats } = journal.state;
    if (!observations.length) return { status: "idle" };
    if (journal.now() < nextDecisionAt) return { status: decisionFailures || repeats ? "backoff" : "cooldown" };
    const result = await new Decider(this.host, this.askModel, journal, this.supervisor, policy, signal).decide();
    // The user may have muted it, or begun to type, while the model thought.
    if (result.status === "decided") await this.actions.start(this.policy, presence, signal);
    return result;
  }

  private async archive(
    { maxHistory, decisionTimeoutMs, backoffMs }: InitiativePolicy,
    signal?: AbortSignal,
  ): Promise<void> {
    const { journal, archiving } = this;
    const { archiveHistory } = this.host;
    const olderHalf = <T>(list: T[], limit: number): T[] =>
      list.length > limit ? list.slice(0, -Math.floor(limit / 2)) : [];
    const waiting = new Set(journal.state.observations.map(({ id }) => id));
    const old = {
      actions: olderHalf(
        journal.state.actions.filter((action) => !isOpen(action)),
        maxHistory,
      ),
      decisions: olderHalf(journal.state.decisions, maxHistory),
      seenEventIds: olderHalf(
        journal.state.seenEventIds.filter((id) => !waiting.has(id)),
        IDS_FOR_EACH_ACTION * maxHistory,
      ),
    };
    if (!archiveHistory || journal.now() < archiving.nextAt || Object.values(old).every(({ length }) => !length))
      return;
    try {
      await this.supervisor.ask(() => archiveHistory(structuredClone(old)), decisionTimeoutMs, signal);
    } catch (error) {
      archiving.failures++;
      archiving.nextAt = journal.now() + backoff(backoffMs, archiving.failures);
      journal.fail(error);
      return;
    }
    archiving.failures = 0;
    const actionIds = new Set(old.actions.map(({ id }) => id));
    const eventIds = new Set(old.seenEventIds);
    await journal.commit((draft) => {
      draft.actions = draft.actions.filter(({ id }) => !actionIds.has(id));
      draft.decisions = draft.decisions.slice(old.decisions.length);
      draft.seenEventIds = draft.seenEventIds.filter((id) => !eventIds.has(id));
    });
  }
}
