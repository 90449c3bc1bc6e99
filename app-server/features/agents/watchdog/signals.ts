// The cheap signals: read from a session's log and its stream, with no model.

import { hash } from "node:crypto";
import { isCheckDue } from "../../../../shared/features/goals/state";
import { isInstruction } from "../../../../shared/features/router/instructions";
import type { SessionEvent } from "../../../../shared/protocol/events";
import type { ToolCall } from "../../../../shared/protocol/model";
import type { SessionState } from "../../../../shared/protocol/session";
import { inputOf, startOf, subjectOf } from "../../../../shared/state/wording";

export const REPEATED_CALLS = 6;
const REMEMBERED_CALLS = 100;
/** A call that takes this long is waiting for something, and may do so again and again. */
const SLOW_CALL_MS = 10_000;
const CALLS_TO_FORGIVE = 30;
const DEFAULT_BASH_SECONDS = 120;

export type Signal = "repetition" | "silence" | "drift";

/** What is known of one session since the user last spoke to it. */
export class Vitals {
  /** Calls in a row that were made before, with the same result. */
  repeats = 0;
  lastCall = "";
  silentRounds = 0;
  /** Uncached tokens since the last look at its course, and whether they have changed a file. */
  spent = 0;
  hasChangedFiles = false;
  /** What the Watchdog has already acted on once. */
  readonly strikes = new Set<Signal>();
  private pulse = 0;
  private newCalls = 0;
  private readonly seen = new Set<string>();
  private readonly open = new Map<string, { call: ToolCall; startedAt?: number }>();

  constructor(public seq: number) {}

  /** Silence is counted in rounds, so a laptop's sleep is none. */
  update(events: SessionEvent[], pulse: number, isQueued: boolean): void {
    const isAlive = isQueued || pulse !== this.pulse || events.some(isWork);
    this.silentRounds = isAlive ? 0 : this.silentRounds + 1;
    this.pulse = pulse;
    for (const event of events) this.add(event);
  }

  private add(event: SessionEvent): void {
    this.seq = event.seq;
    if (event.type === "message.delivered" && isInstruction(event.message)) this.forgive();
    if (event.type === "turn.started") this.seen.clear();
    if (event.type === "files.changed" && (event.changes.length || event.unattributed)) this.hasChangedFiles = true;
    if (event.type === "model.replied") {
      const { inputTokens, cacheReadTokens, outputTokens } = event.usage;
      this.spent += inputTokens - cacheReadTokens + outputTokens;
      for (const part of event.parts)
        if (part.type === "toolCall") this.open.set(part.call.callId, { call: part.call });
    }
    if (event.type !== "tool.started" && event.type !== "tool.finished") return;
    const open = this.open.get(event.callId);
    if (!open) return;
    if (event.type === "tool.started") return void (open.startedAt = event.at);
    this.open.delete(event.callId);
    if (event.at - (open.startedAt ?? event.at) < SLOW_CALL_MS) this.addCall(open.call, event.output);
  }

  private addCall(call: ToolCall, output: string): void {
    const { description: _, ...input } = inputOf(call);
    // Test runners print how long they took.
    const result = output.replace(/\d+(\.\d+)? ?m?s\b|\d\d:\d\d:\d\d\S*|duration_ms:? [\d.]+/g, "");
    const signature = hash("sha1", JSON.stringify([call.name, input, result]), "base64");
    this.repeats = this.seen.delete(signature) ? this.repeats + 1 : 0;
    this.lastCall = startOf(`${call.name} ${subjectOf(call)}`);
    if (this.seen.add(signature).size > REMEMBERED_CALLS) this.seen.delete([...this.seen][0] ?? "");
    this.newCalls = this.repeats ? 0 : this.newCalls + 1;
    if (this.newCalls < CALLS_TO_FORGIVE) return;
    this.strikes.delete("repetition");
    this.strikes.delete("silence");
  }

  private forgive(): void {
    this.strikes.clear();
    [this.repeats, this.spent] = [0, 0];
  }
}

/** What others say to a session shows nothing of its own health. */
function isWork({ type }: SessionEvent): boolean {
  return /^(model|tool|turn|context|approval|goal|task|worktree)\./.test(type);
}

/** How long it may rightly be silent, as what it waits for has a time limit of its own. */
export function patienceFor(state: SessionState, setupSeconds: number): number {
  const { turn, goal } = state;
  const commands = (turn?.calls ?? []).flatMap(({ call, started }) => {
    const { timeout } = inputOf(call);
    return started && call.name === "Bash" ? [typeof timeout === "number" ? timeout / 1000 : DEFAULT_BASH_SECONDS] : [];
  });
  const check = goal && isCheckDue(state) ? goal.checkTimeoutSeconds * (goal.checkPasses + 1) : 0;
  const retry = turn?.retry ? (turn.retry.at - state.updatedAt) / 1000 : 0;
  return Math.max(0, ...commands, check, retry, setupSeconds);
}
