// The rules that features set, and that the core asks for without knowing whose they are.

import type { Problem, TillerError } from "../../shared/protocol/errors";
import type { Draft } from "../../shared/protocol/events";
import type { Proposal } from "../../shared/protocol/proposal";
import type { SessionState } from "../../shared/protocol/session";
import type { Message, TurnStatus } from "../../shared/protocol/turn";
import type { BudgetSource } from "./agent/budget";
import type { HiddenPath } from "./approvals/rules";

/** The rules of all features together. `FeatureHost` implements it, and the core reaches it as `services.features`. */
export interface FeatureRules {
  readonly turn: Required<TurnRules>;
  kindOf(state: SessionState): KindRules;
  isReservedId(sessionId: string): boolean;
  budgetSources(): BudgetSource[];
  hiddenPaths(state: SessionState, home: string): HiddenPath[];
  proposalCheck(kind: Proposal["kind"]): ProposalCheck | undefined;
  watchedState(state: SessionState): unknown[];
}

/** Returns the problems that the proposal has now. */
export type ProposalCheck = (proposal: Proposal) => Promise<string[]>;

export interface KindRules {
  /** Sessions in the `background` pool never hold up a chat. The default is `chats`. */
  pool?: "chats" | "background";
  /** If it is set, clients cannot write to such a session, and this is the error's message. */
  readOnlyReason?: string;
  /** The id of the only session of this kind, which no client may give to another. */
  reservedId?: string;
  /** It has no folder of its own, so the files that a message names are looked up in the sender's. */
  usesSendersFolder?: boolean;
  /** Confines such a session to its own folder. */
  restrictions?(state: SessionState): Restrictions;
  /** Sessions of other kinds that this specification covers too, such as the agents that work for one of this kind. */
  includes?(state: SessionState): boolean;
}

/** A restricted session gets none of the user's allow rules. */
export interface Restrictions {
  isSandboxed: boolean;
  /** A call that would need approval is refused. */
  isUnattended: boolean;
  /** What the model is told about its permissions, in place of the description of its mode. */
  modeNote?: string;
}

/** These are pure, because most of them run inside the log's transaction. */
export interface TurnRules {
  /** Whether the turn goes on although the model has answered. The feature's `hooks.prepare` then takes the next step. */
  keepsOpen?(state: SessionState): boolean;
  /** Returns the events to log just before a turn ends, or before a session is stopped between two turns. */
  onEnd?(state: SessionState, status: TurnStatus, error?: Problem): Draft[];
  /** Limits on the time of this session's turn, which also bind the agents that work for it. */
  limits?(state: SessionState): TimeLimit[];
  /** The commands that the user has already told the session to run, which therefore need no approval. */
  ownCommands?(state: SessionState): string[];
  /** Whether the user has handed this session work and may have walked away. It then waits longer for a provider. */
  isUnattended?(state: SessionState): boolean;
  /** Whether the feature relies on this queued message, so that the user cannot withdraw it. */
  ownsMessage?(message: Message): boolean;
}

export interface TimeLimit {
  msLeft: number;
  /** The turn fails with this when the time is up. */
  error: TillerError;
}
