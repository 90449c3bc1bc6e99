// Evaluates a change to an agent's set-up against a frozen baseline, on the same cases. A person decides whether to
// adopt it.

import * as z from "zod";
import { messageOf, TillerError } from "../../../protocol/errors";
import { KeyedMutex } from "../../../util/keyed-mutex";
import { truncate } from "../../../util/truncate";
import type { Candidate, CaseScore } from "../protocol";
import { caseGate, Gates, judge } from "./gates";
import { parseOrThrow, Journal, restoreState, StableId, type CoordinatorOptions } from "./journal";
import { TickRunner } from "./tick-runner";
import { Supervisor } from "./supervisor";

const KEPT_CLOSED = 50;
const CASE_TIMEOUT_MS = 3_600_000;
const CLOSED: Candidate["status"][] = ["rejected", "void", "failed", "interrupted", "rolled_back"];
const VOID = "The baseline has changed, so this comparison no longer holds. Evaluate it again.";

/** `change` and `baseline` are the host's own JSON. */
export interface KeptCandidate<Baseline = unknown, Change = unknown> extends Candidate {
  change: Change;
  baseline: Baseline;
}

export interface EvolutionState<Baseline = unknown, Change = unknown> {
  version: 1;
  candidates: KeptCandidate<Baseline, Change>[];
  lastError: string | null;
}

const Score = z
  .object({
    score: z.number().optional(),
    passed: z.boolean().optional(),
    tokens: z.number().min(0),
    safetyFailures: z.array(z.string()).default([]),
  })
  .refine(({ score, passed }) => score !== undefined || passed !== undefined, "give a score, or passed");

type Act = "trial" | "promote" | "rollback";

export interface EvolutionOptions<Baseline, Change, Case> extends CoordinatorOptions<EvolutionState<Baseline, Change>> {
  /** The instructions, rules, skills and agents as they are now, without a candidate that is on trial. */
  readBaseline: () => Baseline | Promise<Baseline>;
  cases: Case[] | (() => Case[] | Promise<Case[]>);
  /** Runs one case. It gets no `change` for the baseline. */
  evaluate: (run: {
    case: Case;
    baseline: Baseline;
    change?: Change;
    signal: AbortSignal;
  }) => z.input<typeof Score> | Promise<z.input<typeof Score>>;
  handlers?: Partial<Record<Act, (candidate: KeptCandidate<Baseline, Change>) => unknown>>;
  gates?: Partial<Gates>;
  caseTimeoutMs?: number;
}

export type EvolutionResult = { status: "idle" | "busy" | Candidate["status"]; candidate?: Candidate; error?: string };

const ACTS: Record<Act, { from: Candidate["status"][]; to: Candidate["status"] }> = {
  trial: { from: ["ready"], to: "trial" },
  promote: { from: ["ready", "trial"], to: "promoted" },
  rollback: { from: ["trial", "promoted"], to: "rolled_back" },
};

export class EvolutionCoordinator<Baseline = unknown, Change = unknown, Case extends { id: string } = { id: string }> {
  private readonly journal: Journal<EvolutionState<Baseline, Change>>;
  private readonly supervisor: Supervisor;
  private readonly gates: Gates;
  private readonly ticks: TickRunner;
  private readonly mutex = new KeyedMutex();

  constructor(private readonly host: EvolutionOptions<Baseline, Change, Case>) {
    parseOrThrow(
      "The options",
      z.object({ readBaseline: z.instanceof(Function), evaluate: z.instanceof(Function) }),
      host,
    );
    this.gates = parseOrThrow("gates", Gates, host.gates ?? {});
    const state = restoreState(host.state, { version: 1, candidates: [], lastError: null });
    for (const open of state.candidates.filter(({ status }) => status === "evaluating"))
      Object.assign(open, { status: "interrupted", reason: "Its process ended. It is not run again." });
    this.journal = new Journal(host, state);
    this.supervisor = new Supervisor(this.journal.now);
    this.ticks = new TickRunner(this.journal, this.supervisor);
  }

  /** Returns a copy of the state. */
  get state(): EvolutionState<Baseline, Change> {
    return structuredClone(this.journal.state);
  }

  /**
   * Adds a candidate, and freezes its baseline. A closed candidate with this id is replaced, and an open one is
   * returned unchanged.
   */
  async propose(given: { id: string; title?: string; change: Change }): Promise<KeptCandidate<Baseline, Change>> {
    const { id, title = id } = parseOrThrow(
      "The candidate",
      z.object({ id: StableId, title: z.string().optional() }),
      given,
    );
    const frozen = structuredClone({ baseline: await this.host.readBaseline(), change: given.change });
    await this.journal.commit((draft) => {
      const closed = draft.candidates.filter(({ status }) => CLOSED.includes(status));
      const dropped = closed.filter((one, index) => one.id === id || index < closed.length - KEPT_CLOSED);
      draft.candidates = draft.candidates.filter((one) => !dropped.includes(one));
      if (draft.candidates.some((one) => one.id === id)) return false;
      const blank = {
        status: "pending" as const,
        reason: "",
        cases: 0,
        results: [],
        gates: [],
        at: this.journal.now(),
      };
      return draft.candidates.push({ id, title, ...blank, ...frozen });
    });
    return this.find(id);
  }

  /** Voids the candidates whose baseline has changed, and evaluates the oldest pending one. It never rejects. */
  async tick({ signal }: { signal?: AbortSignal } = {}): Promise<EvolutionResult> {
    return this.ticks.run(() => this.runTick(signal));
  }

  async idle(): Promise<void> {
    await this.ticks.current;
  }

  trial(id: string): Promise<Candidate> {
    return this.act("trial", id);
  }

  promote(id: string): Promise<Candidate> {
    return this.act("promote", id);
  }

  rollback(id: string): Promise<Candidate> {
    return this.act("rollback", id);
  }

  private async runTick(signal: AbortSignal | undefined): Promise<EvolutionResult> {
    await this.journal.flush();
    await this.mutex.run("evolution", async () => {
      const open = this.journal.state.candidates.filter(({ status }) => status === "pending" || status === "ready");
      for (const { id } of open) if (await this.isOutdated(id)) await this.end(id, { status: "void", reason: VOID });
    });
    const { id } = this.journal.state.candidates.find(({ status }) => status === "pending") ?? {};
    if (id === undefined || signal?.aborted) return { status: "idle" };
    await this.journal.commit(updateCandidate(id, { status: "evaluating" }));
    const end = await this.compare(id, signal).catch((error: unknown) => {
      return { status: signal?.aborted ? "interrupted" : "failed", reason: truncate(messageOf(error), 500) } as const;
    });
    const candidate = await this.end(id, end);
    return { status: end.status, candidate };
  }

  private async compare(
    id: string,
    signal: AbortSignal | undefined,
  ): Promise<Partial<Candidate> & Pick<Candidate, "status">> {
    const { host, journal } = this;
    const { baseline, change } = this.find(id);
    const listed = async (): Promise<Case[]> =>
      structuredClone(typeof host.cases === "function" ? await host.cases() : host.cases);
    const cases = await listed();
    const ids = parseOrThrow("cases", z.array(z.object({ id: StableId })), cases).map((one) => one.id);
    if (new Set(ids).size < ids.length) throw new Error("Two cases have the same id.");
    const enough = caseGate(cases.length, this.gates);
    if (!enough.passed) return { status: "rejected", reason: enough.detail, cases: cases.length, gates: [enough] };

    const run = async (side: { case: Case; change?: Change }): Promise<CaseScore> => {
      const evaluate = (own: AbortSignal): ReturnType<typeof host.evaluate> =>
        host.evaluate({ ...structuredClone({ ...side, baseline }), signal: own });
      const answer = await this.supervisor.ask(evaluate, host.caseTimeoutMs ?? CASE_TIMEOUT_MS, signal);
      const {
        passed,
        score = Number(passed),
        tokens,
        safetyFailures,
      } = parseOrThrow(`The result of ${side.case.id}`, Score, answer);
      return { score, tokens, safetyFailures: safetyFailures.slice(0, 10).map((what) => truncate(what, 300)) };
    };
    const results: Candidate["results"] = [];
    for (const one of cases) {
      await journal.commit(updateCandidate(id, { cases: cases.length, results: [...results] }));
      results.push({ caseId: one.id, baseline: await run({ case: one }), candidate: await run({ case: one, change }) });
      if (await this.isOutdated(id)) return { status: "void", reason: VOID, results };
    }
    if (canonicalJson(await listed()) !== canonicalJson(cases))
      return { status: "void", reason: "The cases changed while it ran. Evaluate it again.", results };
    const gates = judge(results, this.gates);
    const reason = gates.flatMap(({ passed, detail }) => (passed ? [] : detail)).join(" ");
    return { status: reason ? "rejected" : "ready", reason, results, gates };
  }

  private act(act: Act, id: string): Promise<Candidate> {
    return this.mutex.run("evolution", async () => {
      await this.journal.flush();
      const candidate = this.find(id);
      const { from, to } = ACTS[act];
      if (!from.includes(candidate.status))
        throw new TillerError(
          "alreadyResolved",
          `That candidate is ${candidate.status}, but for ${act} it must be ${from.join(" or ")}.`,
        );
      if (act !== "rollback" && (await this.isOutdated(id))) {
        // A candidate on trial keeps that status, because it still has to be rolled back.
        await this.end(id, { status: candidate.status === "trial" ? "trial" : "void", reason: VOID });
        throw new TillerError("conflict", VOID, []);
      }
      await this.journal.commit(updateCandidate(id, { reason: `Its ${act} was started, but may not have finished.` }));
      try {
        await this.host.handlers?.[act]?.(candidate);
      } catch (error) {
        await this.journal.record(
          updateCandidate(id, { reason: `Its ${act} failed: ${truncate(messageOf(error), 500)}` }),
        );
        throw error;
      }
      return this.end(id, { status: to, reason: "" });
    });
  }

  private async end(id: string, changes: Partial<Candidate> & Pick<Candidate, "status">): Promise<Candidate> {
    const { baseline: _baseline, change: _change, ...before } = this.find(id);
    const candidate = { ...before, ...changes };
    // A candidate is announced as ready only after that status has been saved.
    if (changes.status === "ready")
      await this.journal.commit(updateCandidate(id, changes)).catch((error: unknown) => this.failToSave(id, error));
    else await this.journal.record(updateCandidate(id, changes));
    if (changes.status !== before.status) this.journal.emit(`evolution_candidate_${changes.status}`, { candidate });
    return candidate;
  }

  private async failToSave(id: string, error: unknown): Promise<never> {
    await this.journal.record(
      updateCandidate(id, { status: "failed", reason: `Its result could not be saved: ${messageOf(error)}` }),
    );
    throw error;
  }

  private async isOutdated(id: string): Promise<boolean> {
    return canonicalJson(await this.host.readBaseline()) !== canonicalJson(this.find(id).baseline);
  }

  private find(id: string): KeptCandidate<Baseline, Change> {
    const candidate = this.journal.state.candidates.find((one) => one.id === id);
    if (candidate) return structuredClone(candidate);
    throw new TillerError("notFound", `There is no candidate "${id}".`);
  }
}

function updateCandidate(id: string, changes: Partial<Candidate>): (state: { candidates: Candidate[] }) => void {
  return ({ candidates }) => {
    const candidate = candidates.find((one) => one.id === id);
    if (candidate) Object.assign(candidate, changes);
  };
}

/** Serialises with sorted keys, so that the order of keys does not affect a comparison. */
function canonicalJson(value: unknown): string {
  return JSON.stringify(value, (_, inner: unknown) =>
    inner && typeof inner === "object" && !Array.isArray(inner)
      ? Object.fromEntries(Object.entries(inner).sort(([a], [b]) => (a < b ? -1 : 1)))
      : inner,
  );
}
