import { TillerError } from "../../../shared/protocol/errors";
import type { SessionEvent } from "../../../shared/protocol/events";
import type { ToolCall } from "../../../shared/protocol/model";
import { inputOf } from "../../../shared/state/wording";

const WARN_AT = 3;
const STOP_AT = 5;

/** Counts how often each call has failed since anything last changed, which is how a stuck model is noticed. */
export class Repeats {
  private readonly failures = new Map<string, { name: string; times: number }>();

  /** The user has spoken. */
  forget(): void {
    this.failures.clear();
  }

  /** Returns a warning for the model, when one is due. */
  add(call: ToolCall, { status, diff }: SessionEvent<"tool.finished">): string | undefined {
    const mayHaveChangedThings = diff ?? (call.name === "Bash" || call.name.startsWith("mcp__"));
    if (status === "ok" && mayHaveChangedThings) this.forget();
    if (status !== "error" && status !== "denied") return undefined;
    const { description: _, ...input } = inputOf(call);
    const signature = JSON.stringify([call.name, Object.entries(input).sort()]);
    const times = (this.failures.get(signature)?.times ?? 0) + 1;
    this.failures.set(signature, { name: call.name, times });
    return times >= WARN_AT
      ? `(This same call has now failed ${times} times. Do something else: at ${STOP_AT} the turn is stopped.)`
      : undefined;
  }

  requireProgress(): void {
    const stuck = [...this.failures.values()].find(({ times }) => times >= STOP_AT);
    if (!stuck) return;
    throw new TillerError(
      "loop",
      `The same ${stuck.name} call failed ${STOP_AT} times with nothing changed in between, so the turn was stopped. Tell the agent what to try instead.`,
    );
  }
}
