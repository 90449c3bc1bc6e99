// One project's three coordinators, with the server's handlers.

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
import { askerFor, askWithin, tokensToAsk } from "./budget";
import { candidateOf, evolutionOf, type Evolution } from "./candidates";
import { lessonIn, propose, questionOf } from "./lessons";
import { Noticing, type Notice } from "./noticing";
import { archive, isArchived, saveRecord, type Saved } from "./records";
import reviewPrompt from "./review-prompt.md";
import { deliver, violationsIn } from "./shares";
import { checkCoverage, workHandler } from "./work";

const DAY_MS = 86_400_000;
const TYPING_MS = 15_000;
/** What a reflection's question may hold beside the experiences. */
const REFLECTION_TOKENS = 8000;

export interface Parts {
  services: Services;
  createWorktree: CreateWorktree;
  evaluator: Evaluator;
  onChange: () => void;
}

export class Host {
  readonly initiative: Initiative;
  readonly learning: LearningCoordinator;
  readonly evolution: Evolution;
  private readonly noticing: Noticing;
  private readonly underWay = new Set<Promise<unknown>>();
  private running = new AbortController();
  private typedAt = 0;
  private isTurnActive = false;
  private isLearningDue = false;
  private isLeaving = false;

  constructor(
    private readonly parts: Parts,
    private readonly project: string,
    private options: InitiativeOptions,
    saved: Saved,
  ) {
    const { services, evaluator, onChange } = parts;
    const { store } = services;
    const keeping = <K extends keyof Saved>(
      kind: K,
    ): { state: Saved[K]; saveState: (state: NonNullable<Saved[K]>) => Promise<void> } => ({
      state: saved[kind],
      saveState: (state) =>
        store.write((locked) => saveRecord(locked, project, kind, state as never)).then(() => onChange()),
    });
    const common = {
      project: { id: project, title: basename(project) || project },
      isArchived: (id: string) => isArchived(store, project, id),
    };

    this.noticing = new Noticing(services, project);
    this.initiative = new Initiative(
      { ...common, ...keeping("initiative"), ...this.hooks(), policy: policyOf(options) },
      askerFor(services, project, "medium"),
    );
    this.evolution = evolutionOf(
      services,
      evaluator,
      { project, budget: this.initiative, options: () => this.options },
      { ...keeping("evolution"), onEvent: (event) => this.announce(event) },
    );
    this.learning = new LearningCoordinator({
      ...{ ...common, ...keeping("learning") },
      archiveHistory: (history) => archive(store, project, history.seenIds, history),
      review: async ({ experiences, signal }) => {
        const question = await questionOf(services, evaluator, project, experiences);
        return lessonIn(
          await askWithin(this.initiative, askerFor(services, project, "medium"), reviewPrompt, question, signal),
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
    return this.underWay.size > 0 || this.initiative.isBusy;
  }

  /** Turning it off cancels what is under way. */
  configure(options: InitiativeOptions): void {
    this.options = options;
    this.initiative.setPolicy(policyOf(options));
    if (options.enabled) return;
    this.running.abort(new Error("It was turned off."));
    this.running = new AbortController();
  }

  noteTyping(): void {
    this.typedAt = Date.now();
  }

  async take({ id, type, summary: whole }: Notice): Promise<void> {
    const summary = withoutSecrets(whole);
    if (type === "correction" && this.options.learning) await this.learning.ingest({ id, summary });
    if (type !== "correction" && this.options.proactive) await this.initiative.observe({ id, type, summary });
  }

  /** Rounds may overlap, as each coordinator does one thing at a time. One that `isAsked` for waits its turn. */
  round(isAsked = false): Promise<void> {
    const done = this.run(isAsked).finally(() => this.underWay.delete(done));
    this.underWay.add(done);
    return done;
  }

  /** Its workers are sessions, and are waited for as those are. */
  idle(): Promise<unknown> {
    return Promise.allSettled([...this.underWay]);
  }

  async close(): Promise<void> {
    this.isLeaving = true;
    this.running.abort(new Error("The server closed."));
    await Promise.allSettled([...this.underWay, this.initiative.idle()]);
  }

  private async run(isAsked: boolean): Promise<void> {
    const { store, locks } = this.parts.services;
    const { signal } = this.running;
    if (isAsked) await this.idle();
    if (!this.options.enabled || signal.aborted) return;
    await locks.run(`noticing in ${this.project}`, () => this.noticing.read((notice) => this.take(notice)));
    this.isTurnActive = (await store.count({ kinds: ["chat", "router"], statuses: ["running"] })) > 0;
    if (this.options.proactive) await this.initiative.tick({ presence: this.presence(), signal });
    if (isAsked) await this.initiative.idle({ exceptWork: true });
    if (this.mayReflect(isAsked)) {
      this.isLearningDue = false;
      await this.learning.tick({ signal });
    }
    await this.evolution.tick({ signal });
  }

  /** It is read when it is needed, which is after the model has thought. */
  private presence(): Presence {
    const isTyping = (): boolean => Date.now() - this.typedAt < TYPING_MS;
    return {
      get typing() {
        return isTyping();
      },
      activeTurn: this.isTurnActive,
    };
  }

  /** Corrections come in runs, so a reflection waits until they have stopped. A spent budget is no failure of it. */
  private mayReflect(isAsked: boolean): boolean {
    const { experiences } = this.learning.state;
    const isQuiet = Date.now() - (experiences.at(-1)?.at ?? 0) >= 1000 * this.options.cooldownSeconds;
    const tokens =
      REFLECTION_TOKENS +
      tokensToAsk(
        reviewPrompt,
        experiences
          .slice(-20)
          .map(({ summary }) => summary)
          .join(),
      );
    return (
      this.options.learning && (isAsked || isQuiet || this.isLearningDue) && this.initiative.tokensLeft() >= tokens
    );
  }

  private hooks(): Partial<InitiativeHost> {
    const [{ services, createWorktree }, { project }] = [this.parts, this];
    const share: ActionHandler = ({ id: shareId, kind, level = "inbox", title, text }) =>
      deliver(services, { shareId, project, level, isQuestion: kind === "ask", title, text });
    const learn: ActionHandler = () => {
      this.isLearningDue = true;
      return this.options.learning ? "What the user has corrected is reflected on now." : "Learning is off.";
    };
    return {
      handlers: { work: workHandler(services, createWorktree, () => this.isLeaving), share, learn },
      workCheck: (intent, { signal }) =>
        checkCoverage(services, project, intent, (system, text) =>
          askWithin(this.initiative, askerFor(services, project, "min"), system, text, signal),
        ),
      messageCheck: violationsIn,
      decisionReasoning: ({ observations }) => ({
        reasoning: observations.every(({ type }) => type === "turn_finished") ? "low" : "medium",
      }),
      archiveHistory: (history) => archive(services.store, project, history.seenEventIds, history),
      onEvent: ({ type }) => type === "error" && this.parts.onChange(),
    };
  }

  private async announce({ type, candidate }: CoordinatorEvent): Promise<void> {
    if (type !== "evolution_candidate_ready") return;
    const { id, title, gates, at } = candidate as Candidate;
    const text = [
      "It has passed every gate, and waits for you to try or promote it.\n",
      ...gates.map(({ detail }) => `- ${asMarkdownText(detail)}`),
    ].join("\n");
    await deliver(this.parts.services, {
      shareId: `${id}-${at}`,
      project: this.project,
      level: "inbox",
      isQuestion: false,
      title: `Ready: ${title}`,
      text,
    });
    this.parts.onChange();
  }
}

function policyOf({ dailyTokens, workTokens, cooldownSeconds, muted }: InitiativeOptions): Partial<InitiativePolicy> {
  return {
    ...{ tokenBudget: dailyTokens, budgetWindowMs: DAY_MS, workBudgetTokens: workTokens },
    ...{ cooldownMs: 1000 * cooldownSeconds, notificationMuted: muted, decisionMaxTokens: 4096 },
    // A worker may wait for the user's approval overnight.
    ...{ actionTimeoutMs: DAY_MS, cancelGraceMs: 10_000 },
  };
}
