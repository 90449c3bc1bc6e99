// How a feature plugs into the server. `main.ts` lists the features, and `feature-host.ts` calls them in that order.

import type { Method } from "../../shared/protocol/methods";
import type { Proposal } from "../../shared/protocol/proposal";
import type { SessionState } from "../../shared/protocol/session";
import type { SessionKind } from "../../shared/protocol/session-kind";
import type { MethodSpec } from "../../shared/protocol/spec";
import type { BudgetSource } from "./agent/budget";
import type { Agent, AgentHooks } from "./agent/step";
import type { HiddenPath } from "./approvals/rules";
import type { KindRules, ProposalCheck, TurnRules } from "./feature-rules";
import type { Handlers } from "./server";
import type { Change, Reaction } from "./sessions/batch";

/** Every part but the name is optional. `M` is the methods that the feature answers. */
export interface Feature<M extends Method = never> {
  /** It names the feature in the server's log. */
  name: string;
  methods?: Methods<M>;

  /** What it adds to a chat's agent: tools, context, slash commands, and a wrapper around each tool call. */
  hooks?: AgentHooks;
  /** The kinds of session that it owns. */
  kinds?: Partial<Record<SessionKind, KindSpec>>;
  turn?: TurnRules;
  /** The budgets that it puts on model requests. */
  budgets?: BudgetSource;
  /** The files and folders that a session's tools may not see. `home` is the real path of TILLER_HOME. */
  hiddenPaths?(state: SessionState, home: string): HiddenPath[];
  /** For a kind of proposal that can go out of date after it is filed. */
  proposalChecks?: Partial<Record<Proposal["kind"], ProposalCheck>>;

  /** Runs inside the transaction that logs the events, so what it appends is committed with them, exactly once. */
  react?: Reaction;
  /** Runs after a commit. `change.events` is empty if another process made the change. */
  onChange?(change: Change): void;
  onDelete?(sessionId: string): void;
  /** `session/watch` announces a session when this value changes, as it does when the session's summary changes. */
  watchedState?(state: SessionState): unknown;

  /** Cleans up after processes that have died, before any session is resumed. A failure is logged, and the server starts. */
  recover?(): Promise<void>;
  /** Starts its background work, after the sessions have been resumed. A failure is logged, and the server starts. */
  start?(): Promise<void> | void;
  /** In a cluster: the work that one process does for all, after `cluster.requestLeader()`. It returns once `isOver`. */
  lead?(isOver: () => boolean): Promise<void>;
  /** While this is true, a daemon with no client keeps running. */
  isBusy?(): boolean;
  /** Resolves when its current work is done. */
  idle?(): Promise<unknown>;
  /** Runs while sessions can still take steps, for a feature that must stop its own sessions in order. */
  beforeClose?(): Promise<unknown>;
  close?(): Promise<unknown>;
}

/** The table and the handlers are loaded on the first call of one of the methods, so they cost nothing at start-up. */
export interface Methods<M extends Method> {
  /** Namespaces such as `diff/*`, and single methods in other features' namespaces, such as `session/fork`. */
  routes: (Method | `${string}/*`)[];
  table(): Promise<Record<M, MethodSpec>>;
  handlers(): Pick<Handlers, M> | Promise<Pick<Handlers, M>>;
}

export interface KindSpec extends KindRules {
  /** The default is the chat's agent, which has the hooks of every feature. */
  agent?: Agent;
}
