import { AsyncLocalStorage } from "node:async_hooks";
import { Readable } from "node:stream";
import type { TurnWatch } from "../shared/client/run-turn";
import type { TurnResult } from "../shared/client/turn-collector";
import type { Approval } from "../shared/protocol/approval";
import { TillerError } from "../shared/protocol/errors";
import type { SessionEvent } from "../shared/protocol/events";
import { inputOf } from "../shared/state/wording";
import type { ApprovalRequest } from "./approver";

/** Text as it streams, and the session's own events. */
export type RunEvent = { type: "response.text.delta" | "response.reasoning.delta"; delta: string } | SessionEvent;

/** What `parallel` and `race` use to stop the runs that a task starts. */
export const taskSignal = new AsyncLocalStorage<AbortSignal>();

export interface Watching extends Required<Pick<TurnWatch, "onText" | "onEvent" | "signal">> {
  requestOf(sessionId: string, approval: Approval): ApprovalRequest;
}

/** A turn under way. It runs whether or not its events are read, and goes on if the reader breaks off. */
export class TurnStream<Result> implements AsyncIterable<RunEvent> {
  readonly result: Promise<Result>;
  private readonly events = new Readable({ objectMode: true, read: () => undefined });
  private readonly stop = new AbortController();

  constructor(run: (watching: Watching) => Promise<Result>, signal?: AbortSignal) {
    const inputs = new Map<string, Record<string, unknown>>();
    const emit = (event: RunEvent): void => void this.events.push(event);
    this.result = run({
      signal: AbortSignal.any([this.stop.signal, signal, taskSignal.getStore()].filter((one) => one !== undefined)),
      onText: (delta, kind) => emit({ type: `response.${kind}.delta`, delta }),
      onEvent(event) {
        for (const part of event.type === "model.replied" ? event.parts : [])
          if (part.type === "toolCall") inputs.set(part.call.callId, inputOf(part.call));
        emit(event);
      },
      requestOf: (sessionId, approval) => ({
        ...approval,
        sessionId,
        publicName: approval.toolName,
        input: inputs.get(approval.callId) ?? {},
      }),
    }).finally(() => this.events.push(null));
    this.result.catch(() => undefined); // A reader of the events gets the error there.
  }

  /** The result then has the status `cancelled`. */
  cancel(): void {
    this.stop.abort();
  }

  async *[Symbol.asyncIterator](): AsyncIterator<RunEvent> {
    yield* this.events as AsyncIterable<RunEvent>;
    await this.result;
  }
}

export function unlessFailed(result: TurnResult): TurnResult {
  if (result.error) throw Object.assign(new TillerError(result.error.kind, result.error.message), { result });
  return result;
}
