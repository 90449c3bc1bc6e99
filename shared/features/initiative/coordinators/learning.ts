// Experiences are reflected on in batches, and each reflection chooses one outcome. The host's `review` asks the model.

import * as z from "zod";
import { messageOf } from "../../../protocol/errors";
import { truncate } from "../../../util/truncate";
import { LearningOutcome, type Experience, type Reflection } from "../protocol";
import {
  backoff,
  parseOrThrow,
  Journal,
  Milliseconds,
  restoreState,
  StableId,
  summaryOf,
  NonEmptyText,
  type CoordinatorOptions,
  type Project,
} from "./journal";
import { TickRunner } from "./tick-runner";
import { Supervisor } from "./supervisor";

const MAX_FAILURES = 3;
const BATCH = 20;
const MAX_WAITING = 100;
const MAX_SUMMARY_CHARACTERS = 2000;
const KEPT = { reflections: 50, ids: 250 };

const LearningPolicy = z.object({
  backoffMs: Milliseconds.default(30_000),
  reviewTimeoutMs: Milliseconds.default(120_000),
  executeTimeoutMs: Milliseconds.default(1_800_000),
  cancelGraceMs: Milliseconds.default(1000),
});
export type LearningPolicy = z.infer<typeof LearningPolicy>;

const Ingested = z.object({ id: StableId, summary: NonEmptyText });
const Lesson = z.looseObject({ outcome: LearningOutcome, reason: z.string().optional() });
/** A lesson may carry any other fields that the host's `execute` needs. */
export type Lesson = z.infer<typeof Lesson>;

export interface LearningState {
  version: 1;
  status: "idle" | "awaiting_evidence";
  /** The experiences that wait for a reflection. */
  experiences: Experience[];
  seenIds: string[];
  reflections: Reflection[];
  /** Counts consecutive failed reflections on the same evidence. */
  failures: number;
  nextReviewAt: number;
  lastError: string | null;
}

interface Evidence {
  project: Project | undefined;
  experiences: Experience[];
  reflectionId: string;
  signal: AbortSignal;
}

export interface LearningOptions extends CoordinatorOptions<LearningState> {
  review: (evidence: Evidence) => Lesson | Promise<Lesson>;
  /** Called for every outcome except `no_change` and `need_evidence`. It may return `{summary}`. */
  execute?: (lesson: Lesson, evidence: Evidence) => unknown;
  policy?: Partial<LearningPolicy>;
  archiveHistory?: (history: Pick<LearningState, "reflections" | "seenIds">) => unknown;
  isArchived?: (id: string) => boolean | Promise<boolean>;
}

export type LearningResult =
  | { status: "idle" | "busy" | "backoff" | "awaiting_evidence" | "cancelled" }
  | { status: Reflection["status"]; reflection?: Reflection; error?: string };

export class LearningCoordinator {
  private readonly journal: Journal<LearningState>;
  private readonly supervisor: Supervisor;
  private readonly policy: LearningPolicy;
  private readonly ticks: TickRunner;

  constructor(private readonly host: LearningOptions) {
    parseOrThrow("The options", z.object({ review: z.instanceof(Function) }), host);
    this.policy = parseOrThrow("policy", LearningPolicy, host.policy ?? {});
    const state = restoreState<LearningState>(host.state, {
      version: 1,
      status: "idle",
      experiences: [],
      seenIds: [],
      reflections: [],
      failures: 0,
      nextReviewAt: 0,
      lastError: null,
    });
    for (const open of state.reflections.filter(({ status }) => status === "reviewing" || status === "executing")) {
      Object.assign(open, { status: "interrupted", result: "Its process ended. It is not run again." });
      consume(state, open);
    }
    this.journal = new Journal(host, state);
    this.supervisor = new Supervisor(this.journal.now);
    this.ticks = new TickRunner(this.journal, this.supervisor);
  }

  /** Returns a copy of the state. */
  get state(): LearningState {
    return structuredClone(this.journal.state);
  }

  /** Resolves once the experience is saved. A repeated id is not accepted, and does not count as new evidence. */
  async ingest(given: { id: string; summary: string }): Promise<{ accepted: boolean }> {
    const { id, summary } = parseOrThrow("The experience", Ingested, given);
    const experience = { id, summary: truncate(summary, MAX_SUMMARY_CHARACTERS), at: this.journal.now() };
    const isKnown = this.journal.state.seenIds.includes(id) || (await this.host.isArchived?.(id));
    const accepted =
      !isKnown &&
      (await this.journal.commit((draft) => {
        if (draft.seenIds.includes(id)) return false;
        draft.seenIds.push(id);
        draft.experiences = [...draft.experiences, experience].slice(-MAX_WAITING);
        if (draft.status === "awaiting_evidence") draft.nextReviewAt = 0;
        Object.assign(draft, { status: "idle", failures: 0 });
        return true;
      }));
    if (accepted) this.journal.emit("experience_accepted", { experience });
    return { accepted };
  }

  /** Runs at most one reflection, and executes its lesson. It never rejects. */
  async tick({ signal }: { signal?: AbortSignal } = {}): Promise<LearningResult> {
    return this.ticks.run(() => this.runTick(signal));
  }

  async idle(): Promise<void> {
    await this.ticks.current;
  }

  private async runTick(signal: AbortSignal | undefined): Promise<LearningResult> {
    const { journal, host, policy } = this;
    if (signal?.aborted) return { status: "cancelled" };
    await journal.flush();
    if (journal.state.status === "awaiting_evidence") return { status: "awaiting_evidence" };
    if (!journal.state.experiences.length) return { status: "idle" };
    if (journal.now() < journal.state.nextReviewAt) return { status: "backoff" };
    await this.archive(signal).catch((error: unknown) => journal.fail(error));

    const experiences = journal.state.experiences.slice(-BATCH);
    const reflection: Reflection = {
      id: crypto.randomUUID(),
      experienceIds: experiences.map(({ id }) => id),
      status: "reviewing",
      reason: "",
      result: "",
      at: journal.now(),
    };
    await journal.commit((draft) => draft.reflections.push({ ...reflection }));
    const evidence = (own: AbortSignal): Evidence => {
      return {
        project: host.project,
        experiences: structuredClone(experiences),
        reflectionId: reflection.id,
        signal: own,
      };
    };

    let lesson: Lesson;
    try {
      const answer = await this.supervisor.ask((own) => host.review(evidence(own)), policy.reviewTimeoutMs, signal);
      lesson = parseOrThrow("The review chose no outcome", Lesson, answer);
      Object.assign(reflection, { outcome: lesson.outcome, reason: truncate(lesson.reason ?? "", 500) });
      if (lesson.outcome === "need_evidence")
        return await this.end(reflection, "completed", "", (draft) => awaitEvidence(draft, reflection));
      if (lesson.outcome === "no_change")
        return await this.end(reflection, "completed", "", (draft) => consume(draft, reflection));
      await journal.commit((draft) => update(draft, { ...reflection, status: "executing" }));
    } catch (error) {
      if (signal?.aborted) return this.end(reflection, "interrupted", "It was cancelled.", () => undefined);
      return this.end(reflection, "failed", messageOf(error), (draft, at) => {
        if (!hasNewEvidence(draft, reflection)) {
          draft.failures++;
          if (draft.failures >= MAX_FAILURES) draft.status = "awaiting_evidence";
        }
        draft.nextReviewAt = at + backoff(policy.backoffMs, Math.max(1, draft.failures));
      });
    }

    const execute = (own: AbortSignal): unknown => {
      if (host.execute) return host.execute(lesson, evidence(own));
      throw new Error(`The outcome ${lesson.outcome} needs the "execute" option, which was not given.`);
    };
    const result = await this.supervisor.run(execute, {
      timeoutMs: policy.executeTimeoutMs,
      graceMs: policy.cancelGraceMs,
      signal,
    });
    let status: Reflection["status"] = "interrupted";
    if (result.kind === "returned") status = "completed";
    else if (result.kind === "threw" && !result.isCancelled) status = "failed";
    // `execute` may have had an effect, so the evidence is used up however it ended.
    return this.end(
      reflection,
      status,
      result.kind === "returned" ? summaryOf(result.value) : messageOf(result.error),
      (draft) => consume(draft, reflection),
    );
  }

  private async end(
    open: Reflection,
    status: Reflection["status"],
    result: string,
    change: (draft: LearningState, at: number) => void,
  ): Promise<LearningResult> {
    const reflection = { ...open, status, result: truncate(result, 1000) };
    const error = status === "failed" ? reflection.result : undefined;
    await this.journal.record((draft, at) => {
      update(draft, reflection);
      draft.lastError = error ?? null;
      change(draft, at);
    });
    this.journal.emit(`reflection_${status}`, { reflection });
    if (this.journal.state.status === "awaiting_evidence") this.journal.emit("awaiting_evidence");
    return { status, reflection, error };
  }

  private async archive(signal: AbortSignal | undefined): Promise<void> {
    const { archiveHistory } = this.host;
    const { reflections, seenIds } = this.journal.state;
    if (!archiveHistory || (reflections.length <= KEPT.reflections && seenIds.length <= KEPT.ids)) return;
    const old = { reflections: reflections.slice(0, -KEPT.reflections / 2), seenIds: seenIds.slice(0, -KEPT.ids / 2) };
    await this.supervisor.ask(() => archiveHistory(structuredClone(old)), this.policy.reviewTimeoutMs, signal);
    await this.journal.commit((draft) => {
      draft.reflections.splice(0, old.reflections.length);
      draft.seenIds.splice(0, old.seenIds.length);
    });
  }
}

function update({ reflections }: LearningState, reflection: Reflection): void {
  Object.assign(reflections.find(({ id }) => id === reflection.id) ?? {}, reflection);
}

function consume(state: LearningState, { experienceIds }: Reflection): void {
  state.experiences = state.experiences.filter(({ id }) => !experienceIds.includes(id));
  state.failures = 0;
}

/** Whether an experience arrived after the reflection began, for example while the model was answering. */
function hasNewEvidence({ experiences }: LearningState, { experienceIds }: Reflection): boolean {
  return experiences.at(-1)?.id !== experienceIds.at(-1);
}

function awaitEvidence(state: LearningState, reflection: Reflection): void {
  if (!hasNewEvidence(state, reflection)) state.status = "awaiting_evidence";
}
