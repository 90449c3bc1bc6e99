// Detects a model that is stuck repeating its calls. It is part of the fold over the log, so its counts survive a
// restart.

import { hash } from "node:crypto";
import { TillerError } from "../../../shared/protocol/errors";
import type { SessionEvent } from "../../../shared/protocol/events";
import type { ToolCall } from "../../../shared/protocol/model";
import { inputOf } from "../../../shared/state/wording";

const FAILURES = { warnAt: 3, stopAt: 5 };
const SUCCESSES = { warnAt: 4, stopAt: 10 };
const COMPACTIONS = { warnAt: 2, stopAt: 4 };

/** A repeat after a wait this long is polling, and does not count. */
const LONG_WAIT_MS = 10_000;
/**
 * The weight of a repeat after a shorter wait. It is above zero because fast polling ends up costing as much as any
 * loop.
 */
const POLL_WEIGHT = 1 / 8;
const MIN_WAIT_MS = 100;
/** A call that succeeds this slowly may be waiting for something, whatever its name. */
const SLOW_CALL_MS = 2000;
const WAITS = /(?<![a-z])(sleep|wait|watch|poll)(?![a-z])/i;
/** Test runners print how long they took, which must not make a repeated result look new. */
const TIMINGS = /\d+\.\d+ ?m?s\b|\d+ ?ms\b|duration_ms:? [\d.]+/g;
/** A result this long counts as already seen if its text is the same, whichever arguments asked for it. */
const LONG_RESULT_CHARACTERS = 2000;
const MAX_SEEN = 500;

interface Tally {
  name: string;
  times: number;
  /** Like `times`, but a repeat that looks like polling adds less. */
  score: number;
  /** This and the next two fields hold their values from when the call was last counted. */
  reply: number;
  waitedMs: number;
  result: string;
}

export class RepeatDetector {
  /** The failures of each call since anything last changed. */
  private readonly failures = new Map<string, Tally>();
  /**
   * The successes of each pair of call and result since any call returned something new. This also finds cycles of
   * calls.
   */
  private readonly successes = new Map<string, Tally>();
  private readonly seen = new Set<string>();
  private readonly startedAt = new Map<string, number>();
  private replies = 0;
  private waitedMs = 0;
  private fruitlessCompactions = 0;

  /** Starts afresh, because someone has given the model new input. */
  reset(): void {
    this.clearCounts();
    this.seen.clear();
  }

  addReply(): void {
    this.replies++;
    this.startedAt.clear();
  }

  addStart({ callId, at }: SessionEvent<"tool.started">): void {
    this.startedAt.set(callId, at);
  }

  /** An agent or a background command has ended, which the model has had to wait for. */
  addNotification(text: string): void {
    this.waitedMs += MIN_WAIT_MS;
    if (this.isNew(digest(text.replace(TIMINGS, "")))) this.clearCounts();
  }

  /**
   * A command that gives files new content may be making progress although it prints the same, so it counts as polling.
   */
  addChanges({ changes }: SessionEvent<"files.changed">): void {
    const contents = changes.map(({ path, after }) => [path, after?.id]);
    if (changes.length && this.isNew(digest(contents))) this.waitedMs += MIN_WAIT_MS;
  }

  /** Returns a warning for the model, when one is due. */
  addResult(call: ToolCall, event: SessionEvent<"tool.finished">): string | undefined {
    const { status, diff, output, images } = event;
    if (status === "cancelled" || status === "unknown") return undefined;
    this.waitedMs += waitOf(call, event, event.at - (this.startedAt.get(call.callId) ?? event.at));
    const { description: _, ...input } = inputOf(call);
    const request = digest([call.name, Object.entries(input).sort()]);
    const result = digest([withoutNoise(call, output), images]);
    const isNew = this.isNew(request + result);
    if (isNew) this.successes.clear();
    if (output.length > LONG_RESULT_CHARACTERS && !diff ? this.isNew(result) : isNew) this.fruitlessCompactions = 0;

    if (status !== "ok") {
      const { times, score } = this.count(this.failures, request, call.name, result);
      if (score < FAILURES.warnAt) return undefined;
      return `(This same call has now failed ${times} times. Do something else, or the turn will be stopped.)`;
    }
    const mayHaveChangedThings = diff ?? /^(Bash$|BashInput$|mcp__)/.test(call.name);
    if (mayHaveChangedThings) this.failures.clear();
    const { times, score } = this.count(this.successes, request + result, call.name, result);
    if (score < SUCCESSES.warnAt) return undefined;
    return `(This same call has now given this same result ${times} times, with nothing new in between. Use what you have, do something else, or say what is in the way. If you are waiting for something, sleep for 10 seconds or more between checks. If you only repeat yourself, the turn will be stopped.)`;
  }

  /** For a compaction that the user did not ask for. Returns a warning for the model, when one is due. */
  addCompaction(): string | undefined {
    if (++this.fruitlessCompactions < COMPACTIONS.warnAt) return undefined;
    return "The context has filled up again with what you had read before. Reading that again will only fill it again, and the turn will be stopped. Work from the summary, or read smaller parts, with Grep or with an offset and a limit.";
  }

  requireProgress(): void {
    const next = "so the turn was stopped. Tell the agent what to try instead.";
    const failing = [...this.failures.values()].find(({ score }) => score >= FAILURES.stopAt);
    if (failing)
      throw new TillerError(
        "loop",
        `The same ${failing.name} call failed ${failing.times} times with nothing changed in between, ${next}`,
      );
    const repeated = [...this.successes.values()].find(({ score }) => score >= SUCCESSES.stopAt);
    if (repeated)
      throw new TillerError(
        "loop",
        `The same ${repeated.name} call gave the same result ${repeated.times} times with nothing new in between, ${next}`,
      );
    if (this.fruitlessCompactions >= COMPACTIONS.stopAt)
      throw new TillerError(
        "loop",
        `The context was compacted ${COMPACTIONS.stopAt} times in a row and filled up with the same material, so the turn was stopped. Pick a model with a larger window, or ask for a smaller step.`,
      );
  }

  private clearCounts(): void {
    this.fruitlessCompactions = 0;
    this.failures.clear();
    this.successes.clear();
  }

  /** Identical calls in one reply count once, so that the model has always read a warning before it is stopped. */
  private count(tallies: Map<string, Tally>, key: string, name: string, result: string): Tally {
    const last = tallies.get(key);
    if (last?.reply === this.replies) return last;
    const waitedMs = this.waitedMs - (last?.waitedMs ?? this.waitedMs);
    const isPolling = waitedMs >= MIN_WAIT_MS || (last && last.result !== result);
    let weight = isPolling ? POLL_WEIGHT : 1;
    if (waitedMs >= LONG_WAIT_MS) weight = 0;
    const tally = {
      name,
      times: (last?.times ?? 0) + 1,
      score: (last?.score ?? 0) + weight,
      reply: this.replies,
      waitedMs: this.waitedMs,
      result,
    };
    tallies.set(key, tally);
    return tally;
  }

  private isNew(key: string): boolean {
    const isNew = !this.seen.delete(key);
    this.seen.add(key);
    const [oldest = ""] = this.seen;
    if (this.seen.size > MAX_SEEN) this.seen.delete(oldest);
    return isNew;
  }
}

/**
 * How long a call has waited for something else to happen. A call that may reasonably be repeated gets at least
 * `MIN_WAIT_MS`.
 */
function waitOf(call: ToolCall, { status, output }: SessionEvent<"tool.finished">, ms: number): number {
  const { command } = inputOf(call);
  if (WAITS.test(call.name === "Bash" ? String(command) : call.name)) return ms >= MIN_WAIT_MS ? ms : 0;
  // An append changes its file each time. An agent's log does not show that, because its changes are logged in its
  // owner's session.
  if (call.name === "Bash" && status === "ok" && String(command).includes(">>")) return MIN_WAIT_MS;
  if (call.name === "BashOutput" && output.endsWith("(Still running.)")) return MIN_WAIT_MS;
  // A slow Agent call is spending tokens, not waiting.
  return status === "ok" && ms >= SLOW_CALL_MS && call.name !== "Agent" ? MIN_WAIT_MS : 0;
}

/** Removes what differs on every call: timings, a command's id, and the number in a new agent's name. */
function withoutNoise({ name }: ToolCall, output: string): string {
  const text = output.replace(TIMINGS, "").replace(/^bash_id: \w+$/m, "");
  return name === "Agent" ? text.replace(/-\d+(?=\.\)$| has started)/, "") : text;
}

function digest(value: unknown): string {
  return hash("sha1", JSON.stringify(value), "base64");
}
