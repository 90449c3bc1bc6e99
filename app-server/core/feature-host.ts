import type { Method } from "../../shared/protocol/methods";
import type { Proposal } from "../../shared/protocol/proposal";
import type { SessionState } from "../../shared/protocol/session";
import { serverLog } from "../platform/server-log";
import type { BudgetSource } from "./agent/budget";
import type { HiddenPath } from "./approvals/rules";
import type { Feature, KindSpec } from "./feature";
import type { FeatureRules, ProposalCheck, TurnRules } from "./feature-rules";

type HandledBy<F> = F extends { methods?: { handlers(): infer H } } ? keyof Awaited<H> : never;

/** `Required` is the methods that a list of features must answer. The compiler names any that it leaves out. */
export type Covering<Required extends Method, List extends Feature[]> = [
  Exclude<Required, HandledBy<List[number]>>,
] extends [never]
  ? List
  : { methodsWithNoHandler: Exclude<Required, HandledBy<List[number]>> };

/** Holds the registered features, and combines their parts in the order of registration. */
export class FeatureHost implements FeatureRules {
  private features: Feature[] = [];
  private kinds = new Map<string, KindSpec>();

  /** The features are built from the services, which include this host, so they cannot be passed to its constructor. */
  register(features: Feature[]): void {
    this.features = features;
    this.kinds = new Map(features.flatMap(({ kinds = {} }) => Object.entries(kinds)));
  }

  /** One part of each feature that has it, in the order of registration. */
  all<Part extends keyof Feature>(part: Part): NonNullable<Feature[Part]>[] {
    return this.features.flatMap((feature) => feature[part] ?? []);
  }

  kindOf(state: SessionState): KindSpec {
    return [...this.kinds.values()].find((kind) => kind.includes?.(state)) ?? this.kinds.get(state.kind) ?? {};
  }

  isReservedId(sessionId: string): boolean {
    return [...this.kinds.values()].some(({ reservedId }) => reservedId === sessionId);
  }

  budgetSources(): BudgetSource[] {
    return this.all("budgets");
  }

  hiddenPaths(state: SessionState, home: string): HiddenPath[] {
    return this.all("hiddenPaths").flatMap((pathsFor) => pathsFor(state, home));
  }

  proposalCheck(kind: Proposal["kind"]): ProposalCheck | undefined {
    return this.all("proposalChecks")
      .map((checks) => checks[kind])
      .find(Boolean);
  }

  watchedState(state: SessionState): unknown[] {
    return this.all("watchedState").map((read) => read(state));
  }

  readonly turn: Required<TurnRules> = {
    keepsOpen: (state) => this.all("turn").some((rules) => rules.keepsOpen?.(state)),
    onEnd: (...ending) => this.all("turn").flatMap((rules) => rules.onEnd?.(...ending) ?? []),
    limits: (state) => this.all("turn").flatMap((rules) => rules.limits?.(state) ?? []),
    ownCommands: (state) => this.all("turn").flatMap((rules) => rules.ownCommands?.(state) ?? []),
    isUnattended: (state) => this.all("turn").some((rules) => rules.isUnattended?.(state)),
    ownsMessage: (message) => this.all("turn").some((rules) => rules.ownsMessage?.(message)),
  };

  /** One feature's failure must not keep the server, or the other features, from starting. */
  async runInOrder(phase: "recover" | "start"): Promise<void> {
    for (const feature of this.features) {
      try {
        await feature[phase]?.();
      } catch (error) {
        serverLog(`The feature "${feature.name}" failed to ${phase}`, error);
      }
    }
  }

  async runTogether(phase: "idle" | "beforeClose" | "close"): Promise<void> {
    await Promise.all(this.features.map(async (feature) => feature[phase]?.()));
  }
}
