// One project's three coordinators (initiative, learning and evolution), connected to the server.

import { basename } from "node:path";
import { Initiative } from "../../../../shared/features/initiative/coordinators/initiative";
import type {
  ActionHandler,
  InitiativeHost,
  InitiativePolicy,
  Presence,
} from "../../../../shared/features/initiative/coordinators/initiative-config";
import type { CoordinatorEvent } from "../../../../shared/features/initiative/coordinators/journal";
import { LearningCoordinator } from "../../../../shared/features/initiative/coordinators/learning";
import type { Candidate } from "../../../../shared/features/initiative/protocol";
import type { InitiativeOptions } from "../../../../shared/features/initiative/settings";
import { asMarkdownText } from "../../../../shared/state/wording";
import type { Services } from "../../../core/services";
import type { CreateWorktree } from "../../../core/sessions/create";
import { withoutSecrets } from "../../../platform/secrets/masker";
import type { Evaluator } from "../eval";
import { askerFor, askWithinBudget, estimateTokens } from "./budget";
import { candidateOf, evolutionOf, type Evolution } from "./candidates";
import { parseLesson, propose, reflectionPromptOf } from "./lessons";
import { LogObserver, type ObservedEvent } from "./observer";
import { archive, isArchived, saveRecord, type SavedStates } from "./records";
import reviewPrompt from "./review-prompt.md";
import { deliverShare, suggestionOf, violationsIn } from "./shares";
import { DAY_MS } from "./waits";
import { checkCoverage, workHandler } from "./work";

const TYPING_MS = 15_000;
/** The tokens allowed for the parts of a reflection's prompt other than the experiences. */
const REFLECTION_TOKENS = 8000;

export interface InitiativeDependencies {
  services: Services;
  createWorktree: CreateWorktree;
  evaluator: Evaluator;
  onChange: () => void;
}

export class ProjectCoordinators {
  readonly initiative: Initiative;
  readonly learning: LearningCoordinator;
  readonly evolution: Evolution;
  private readonly observer: LogObserver;
  private readonly runningRounds = new Set<Promise<unknown>>();
  private cancellation = new AbortController();
  private typedAt = 0;
  private isTurnActive = false;
  /** The initiative coordinator has asked for a reflection, which then need not wait for a quiet time. */
  private isLearningDue = false;
  private isClosing = false;

  constructor(
    private readonly dependencies: InitiativeDependencies,
    private readonly project: string,
    private options: InitiativeOptions,
    saved: SavedStates,
  ) {
    const { services, evaluator, onChange } = dependencies;
    const { store } = services;
    const persistence = <K extends keyof SavedStates>(
      kind: K,
    ): { state: SavedStates[K]; saveState: (state: NonNullable<SavedStates[K]>) => Promise<void> } => ({
      state: saved[kind],
      saveState: (state) =>
        store.write((locked) => saveRecord(locked, project, kind, state as never)).then(() => onChange()),
    });
    const common = {
      project: { id: project, title: basename(project) || project },
      isArchived: (id: string) => isArchived(store, project, id),
    };

    this.observer = new LogObserver(services, project);
    this.initiative = new Initiative(
      { ...common, ...persistence("initiative"), ...this.initiativeHost(), policy: policyOf(options) },
      askerFor(services, project, "medium"),
    );
    this.evolution = evolutionOf(
      services,
      evaluator,
      { project, budget: this.initiative, options: () => this.options },
      { ...persistence("evolution"), onEvent: (event) => this.announceReadyCandidate(event) },
    );
    this.learning = new LearningCoordinator({
      ...common,
      ...persistence("learning"),
      archiveHistory: (history) => archive(store, project, history.seenIds, history),
      review: async ({ experiences, signal }) => {
        const question = await reflectionPromptOf(services, evaluator, project, experiences);
        return parseLesson(
          await askWithinBudget(this.initiative, askerFor(services, project, "medium"), reviewPrompt, question, signal),
        );
      },
      execute: async (lesson, { experiences }) => {
        const proposal = await propose(services, project, lesson, experiences);
        if (lesson.outcome === "experiment") await this.evolution.propose(candidateOf(proposal));
        return proposal.title;
      },
    });
  }

  get isBusy(): boolean {
    return this.runningRounds.size > 0 || this.initiative.isBusy;
  }

  /** Turning initiative off cancels whatever is running. */
  configure(options: InitiativeOptions): void {
    this.options = options;
    this.initiative.setPolicy(policyOf(options));
    if (options.enabled) return;
    this.cancellation.abort(new Error("It was turned off."));
    this.cancellation = new AbortController();
  }

  noteTyping(): void {
    this.typedAt = Date.now();
  }

  /** Passes a correction by the user to learning, and any other event to initiative. */
  async record({ id, type, summary: unmasked }: ObservedEvent): Promise<void> {
    const summary = withoutSecrets(unmasked);
    if (type === "correction" && this.options.learning) await this.learning.ingest({ id, summary });
    if (type !== "correction" && this.options.proactive) await this.initiative.observe({ id, type, summary });
  }

  /**
   * A round reads what is new in the sessions' logs, and then lets each coordinator act once. Rounds may overlap, since
   * each coordinator does one thing at a time. A round that the user has requested first waits for the running ones.
   */
  round(isRequested = false): Promise<void> {
    const done = this.run(isRequested).finally(() => this.runningRounds.delete(done));
    this.runningRounds.add(done);
    return done;
  }

  /** Waits for the running rounds. It does not wait for their workers, which the server waits for like any session. */
  idle(): Promise<unknown> {
    return Promise.allSettled([...this.runningRounds]);
  }

  async close(): Promise<void> {
    this.isClosing = true;
    this.cancellation.abort(new Error("The server closed."));
    await Promise.allSettled([...this.runningRounds, this.initiative.idle()]);
  }

  private async run(isRequested: boolean): Promise<void> {
    const { store, locks } = this.dependencies.services;
    const { signal } = this.cancellation;
    if (isRequested) await this.idle();
    if (!this.options.enabled || signal.aborted) return;
    await locks.run(`noticing in ${this.project}`, () => this.observer.read((observed) => this.record(observed)));
    this.isTurnActive = (await store.count({ kinds: ["chat", "router"], statuses: ["running"] })) > 0;
    if (this.options.proactive) await this.initiative.tick({ presence: this.presence(), signal });
    if (isRequested) await this.initiative.idle({ exceptWork: true });
    if (this.mayReflect(isRequested)) {
      this.isLearningDue = false;
      await this.learning.tick({ signal });
    }
    await this.evolution.tick({ signal });
  }

  /**
   * `typing` is a getter so that it is current when the coordinator reads it, which is after the model has answered.
   */
  presence(): Presence {
    const isTyping = (): boolean => Date.now() - this.typedAt < TYPING_MS;
    return {
      get typing() {
        return isTyping();
      },
      activeTurn: this.isTurnActive,
    };
  }

  /**
   * A reflection is the model request that draws a lesson from the user's corrections. Corrections come in bursts, so
   * it waits until they have stopped. It also waits for enough budget, so that a spent budget is not recorded as its failure.
   */
  private mayReflect(isRequested: boolean): boolean {
    const { experiences } = this.learning.state;
    const isQuiet = Date.now() - (experiences.at(-1)?.at ?? 0) >= 1000 * this.options.cooldownSeconds;
    const summaries = experiences.slice(-20).map(({ summary }) => summary);
    const tokens = REFLECTION_TOKENS + estimateTokens(reviewPrompt, summaries.join());
    return (
      this.options.learning && (isRequested || isQuiet || this.isLearningDue) && this.initiative.tokensLeft() >= tokens
    );
  }

  /** The actions and checks that the initiative coordinator leaves to its host. */
  private initiativeHost(): Partial<InitiativeHost> {
    const { services, createWorktree } = this.dependencies;
    const { project } = this;
    // A "share" is a message or a question for the user.
    const share: ActionHandler = (action) => {
      const { id: shareId, kind, level = "inbox", title, text } = action;
      const message = { shareId, project, level, isQuestion: kind === "ask", title, text };
      return deliverShare(services, message, suggestionOf(action));
    };
    const learn: ActionHandler = () => {
      this.isLearningDue = true;
      return this.options.learning ? "What the user has corrected is reflected on now." : "Learning is off.";
    };
    return {
      handlers: { work: workHandler(services, createWorktree, () => this.isClosing), share, learn },
      workCheck: (intent, { signal }) =>
        checkCoverage(services, project, intent, (system, text) =>
          askWithinBudget(this.initiative, askerFor(services, project, "min"), system, text, signal),
        ),
      messageCheck: violationsIn,
      decisionReasoning: ({ observations }) => ({
        reasoning: observations.every(({ type }) => type === "turn_finished") ? "low" : "medium",
      }),
      archiveHistory: (history) => archive(services.store, project, history.seenEventIds, history),
      onEvent: ({ type }) => {
        if (type === "error") this.dependencies.onChange();
      },
    };
  }

  private async announceReadyCandidate({ type, candidate }: CoordinatorEvent): Promise<void> {
    if (type !== "evolution_candidate_ready") return;
    const { id, title, gates, at } = candidate as Candidate;
    const text = [
      "It has passed every gate, and waits for you to try or promote it.\n",
      ...gates.map(({ detail }) => `- ${asMarkdownText(detail)}`),
    ].join("\n");
    await deliverShare(this.dependencies.services, {
      shareId: `${id}-${at}`,
      project: this.project,
      level: "inbox",
      isQuestion: false,
      title: `Ready: ${title}`,
      text,
    });
    this.dependencies.onChange();
  }
}

function policyOf({ dailyTokens, workTokens, cooldownSeconds, muted }: InitiativeOptions): Partial<InitiativePolicy> {
  return {
    tokenBudget: dailyTokens,
    budgetWindowMs: DAY_MS,
    workBudgetTokens: workTokens,
    cooldownMs: 1000 * cooldownSeconds,
    notificationMuted: muted,
    decisionMaxTokens: 4096,
    // A worker may wait for the user's approval overnight.
    actionTimeoutMs: DAY_MS,
    cancelGraceMs: 10_000,
  };
}
