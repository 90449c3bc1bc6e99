// Runs the actions that initiative has decided on. An action is saved as running before its handler is called, so it
// never runs twice.

import { messageOf } from "../../../protocol/errors";
import { truncate } from "../../../util/truncate";
import type { InitiativeAction } from "../protocol";
import { reserve, reportedTokens } from "./budget";
import type { ActionHandler, InitiativeHost, InitiativePolicy, InitiativeState, Presence } from "./initiative-config";
import { backoff, summaryOf, type Journal } from "./journal";
import type { CallResult, Supervisor } from "./supervisor";

/** The outcome of an action that a person has dismissed. */
export const DISMISSED = "The user dismissed it.";

export function handlerOf(
  { handlers = {} }: InitiativeHost,
  kind: InitiativeAction["kind"],
): ActionHandler | undefined {
  return handlers[kind] ?? (kind === "ask" ? handlers.share : undefined);
}

export function isOpen({ status }: InitiativeAction): boolean {
  return status === "queued" || status === "running" || status === "needs_review";
}

function isMessage({ kind }: InitiativeAction): boolean {
  return kind === "share" || kind === "ask";
}

export class Actions {
  readonly running = new Map<Promise<void>, InitiativeAction["kind"]>();

  constructor(
    private readonly host: InitiativeHost,
    private readonly journal: Journal<InitiativeState>,
    private readonly supervisor: Supervisor,
  ) {}

  /** Starts the queued actions that may start now, and does not wait for them. */
  async start(policy: InitiativePolicy, presence: Presence, signal: AbortSignal | undefined): Promise<void> {
    for (const { id } of this.journal.state.actions.filter(({ status }) => status === "queued")) {
      const claim = await this.journal.commit((draft) => {
        const action = draft.actions.find((one) => one.id === id);
        if (signal?.aborted || action?.status !== "queued" || !this.mayStart(draft, action, policy, presence))
          return false;
        const tokens = action.kind === "work" ? policy.workBudgetTokens : 0;
        const settle = tokens ? reserve(draft, tokens, policy, this.journal.now()) : () => undefined;
        return settle ? { action: Object.assign(action, { status: "running", tokens }), settle } : false;
      });
      if (!claim) continue;
      const done = this.run(structuredClone(claim.action), claim.settle, policy, signal).finally(() =>
        this.running.delete(done),
      );
      this.running.set(done, claim.action.kind);
    }
  }

  private mayStart(
    state: InitiativeState,
    action: InitiativeAction,
    policy: InitiativePolicy,
    presence: Presence,
  ): boolean {
    if (this.journal.now() < state.nextActionAt) return false;
    if (!isMessage(action))
      return state.actions.filter((one) => one.status === "running" && !isMessage(one)).length < policy.maxConcurrent;
    const interrupts = action.level === "chat" || action.level === "notification";
    return !interrupts || !(policy.notificationMuted || presence.typing || presence.activeTurn);
  }

  private async run(
    action: InitiativeAction,
    settle: (state: InitiativeState, spent: number) => void,
    { actionTimeoutMs: timeoutMs, cancelGraceMs: graceMs, backoffMs }: InitiativePolicy,
    signal: AbortSignal | undefined,
  ): Promise<void> {
    const { journal, host } = this;
    journal.emit("action_started", { action });
    const result = await this.supervisor.run(
      (own) => {
        const handler = handlerOf(host, action.kind);
        if (!handler) throw new Error(`There is no handler for ${action.kind}.`);
        return handler(structuredClone(action), { project: host.project, signal: own, budgetTokens: action.tokens });
      },
      { timeoutMs, graceMs, signal },
    );
    const end = {
      ...statusOf(result),
      tokens: reportedTokens(result.kind === "returned" ? result.value : result.error) ?? action.tokens,
    };
    await journal.record((draft, at) => {
      Object.assign(draft.actions.find(({ id }) => id === action.id) ?? {}, end);
      settle(draft, end.tokens);
      if (end.status === "completed") draft.actionFailures = 0;
      else if (end.status !== "cancelled") {
        draft.actionFailures++;
        draft.nextActionAt = at + backoff(backoffMs, draft.actionFailures);
      }
    });
    journal.emit(`action_${end.status}`, { action: { ...action, ...end } });
  }
}

function statusOf(result: CallResult<unknown>): Pick<InitiativeAction, "status" | "outcome"> {
  if (result.kind === "returned") return { status: "completed", outcome: summaryOf(result.value) };
  const why = truncate(messageOf(result.error), 500);
  if (result.kind === "threw") return { status: result.isCancelled ? "cancelled" : "failed", outcome: why };
  return { status: "needs_review", outcome: `It did not stop when it was told to, so its effect is unknown. ${why}` };
}
