// The options and the saved state of an InitiativeCoordinator. Its "host" is the program or the server that runs it.

import * as z from "zod";
import type { Effort } from "../../../protocol/model";
import type { InitiativeAction, InitiativeDecision, Observation } from "../protocol";
import type { Budget } from "./budget";
import { Milliseconds, type CoordinatorOptions, type Project } from "./journal";

const tokens = z.number().min(0);

export const InitiativePolicy = z.object({
  tokenBudget: tokens.default(200_000),
  /** The budget renews after this long. If this is missing, it never renews. */
  budgetWindowMs: z.number().positive().optional(),
  decisionMaxTokens: z.int().min(1).default(2048),
  workBudgetTokens: tokens.default(24_000),
  maxConcurrent: z.int().min(1).default(1),
  cooldownMs: Milliseconds.default(10_000),
  notificationMuted: z.boolean().default(false),
  decisionTimeoutMs: Milliseconds.default(120_000),
  actionTimeoutMs: Milliseconds.default(1_800_000),
  /** The first wait after a failure or a repeated intent. It doubles each time. */
  backoffMs: Milliseconds.default(30_000),
  /** How long a handler has to end once it is told to. */
  cancelGraceMs: Milliseconds.default(1000),
  /**
   * How many finished actions and decisions are kept before the older half is archived. Five times as many event ids
   * are kept.
   */
  maxHistory: z.int().min(2).default(50),
});
export type InitiativePolicy = z.infer<typeof InitiativePolicy>;

export interface InitiativeState {
  version: 1;
  /** The observations that wait for a decision. */
  observations: Observation[];
  seenEventIds: string[];
  decisions: InitiativeDecision[];
  lastDecision: InitiativeDecision | null;
  actions: InitiativeAction[];
  budget: Budget;
  /** These three count consecutive failures or repeated intents. Each has its own backoff. */
  decisionFailures: number;
  actionFailures: number;
  repeats: number;
  nextDecisionAt: number;
  nextActionAt: number;
  lastError: string | null;
}

export interface Question {
  system: string;
  text: string;
  effort: Effort;
  maxTokens: number;
  signal: AbortSignal;
}

export type AskModel = (question: Question) => Promise<{ text: string; tokens: number }>;

export type Intent = Pick<InitiativeDecision, "action" | "title" | "text" | "level" | "reason">;

export interface DecisionInput {
  project: Project;
  observations: Observation[];
  actions: InitiativeAction[];
  previousDecision: InitiativeDecision | null;
}

/** It may return `{summary, tokens}`. Work that reports no tokens is charged all of `budgetTokens`. */
export type ActionHandler = (
  action: InitiativeAction,
  context: { project: Project; signal: AbortSignal; budgetTokens: number },
) => unknown;

export interface History {
  actions: InitiativeAction[];
  decisions: InitiativeDecision[];
  seenEventIds: string[];
}

type Maybe<T> = T | undefined | Promise<T | undefined>;
type Hook<Input, Output> = (input: Input, context: { signal: AbortSignal }) => Maybe<Output>;

export interface InitiativeHost extends CoordinatorOptions<InitiativeState> {
  project: Project;
  /** The model is offered only what has a handler. `share` also takes questions, unless `ask` does. */
  handlers?: Partial<Record<InitiativeAction["kind"], ActionHandler>>;
  policy?: Partial<InitiativePolicy>;
  workCheck?: Hook<Intent, { covered: boolean; reason?: string }>;
  /** Returns the violations. */
  messageCheck?: Hook<Intent, string[]>;
  decisionReasoning?: Hook<DecisionInput, { reasoning?: Effort }>;
  archiveHistory?: (history: History) => unknown;
  /** Tells whether an id has been archived, so that a repeat of an old observation is still ignored. */
  isArchived?: (id: string) => boolean | Promise<boolean>;
}

export interface Presence {
  typing?: boolean;
  activeTurn?: boolean;
}
