import type { Goal } from "../features/goals/protocol";
import type { Problem } from "../protocol/errors";
import type { Delta, SessionEvent, ToolStatus } from "../protocol/events";
import type { ToolCall, Usage } from "../protocol/model";
import type { TurnStatus } from "../protocol/turn";
import { addUsage, NO_USAGE } from "../state/session";
import { inputOf } from "../state/wording";

export interface TurnObserver {
  /** Each piece of the turn's reply text, once, whether it was streamed or only logged. */
  onText?: (text: string, kind: "text" | "reasoning") => void;
  onEvent?: (event: SessionEvent) => void;
}

export interface TurnResult {
  sessionId: string;
  status: TurnStatus;
  /** The last reply. */
  text: string;
  toolCalls: { callId: string; name: string; input: Record<string, unknown>; status?: ToolStatus; output?: string }[];
  usage: Usage;
  error?: Problem;
  /** Set if the session was pursuing a goal. */
  goal?: Goal;
}

/** Gathers one turn's events into its result, and passes them on. */
export class TurnCollector {
  private text = "";
  private usage = NO_USAGE;
  private readonly toolCalls: TurnResult["toolCalls"] = [];
  /** How many characters the observer has had, by attempt and kind. */
  private readonly shown = new Map<string, number>();
  /** Text that streamed during a gap. It waits for the events before it, and goes out with the next delta. */
  private missed: Delta[] = [];

  constructor(
    private readonly sessionId: string,
    private readonly observer: TurnObserver,
  ) {}

  expect(calls: ToolCall[]): void {
    for (const call of calls) this.toolCalls.push({ callId: call.callId, name: call.name, input: inputOf(call) });
  }

  rejoin(live: Delta[]): void {
    this.missed = live;
  }

  stream(delta: Delta): void {
    for (const whole of this.missed.splice(0)) this.showRest(whole);
    this.show(delta);
  }

  add(event: SessionEvent): void {
    if ("usage" in event) this.usage = addUsage(this.usage, event.usage);
    if (event.type === "model.replied") this.addReply(event);
    if (event.type === "command.finished") {
      this.text = event.text;
      this.show({ attemptId: event.id, kind: "text", text: event.text });
    }
    if (event.type === "tool.finished") {
      const call = this.toolCalls.findLast(({ callId }) => callId === event.callId);
      if (call) Object.assign(call, { status: event.status, output: event.output });
    }
    this.observer.onEvent?.(event);
  }

  result(status: TurnStatus, error?: Problem): TurnResult {
    const { sessionId, text, toolCalls, usage } = this;
    return { sessionId, status, text, toolCalls, usage, ...(error && { error }) };
  }

  private addReply({ attemptId, parts, continues = "" }: SessionEvent<"model.replied">): void {
    const textOf = (kind: Delta["kind"]): string => parts.map((part) => (part.type === kind ? part.text : "")).join("");
    for (const kind of ["reasoning", "text"] as const) this.showRest({ attemptId, kind, text: textOf(kind) });
    this.text = continues + textOf("text") || this.text;
    this.expect(parts.flatMap((part) => (part.type === "toolCall" ? part.call : [])));
  }

  private showRest(whole: Delta): void {
    this.show({ ...whole, text: whole.text.slice(this.shown.get(whole.attemptId + whole.kind) ?? 0) });
  }

  private show({ attemptId, kind, text }: Delta): void {
    if (kind === "output" || kind === "call" || !text) return;
    this.shown.set(attemptId + kind, (this.shown.get(attemptId + kind) ?? 0) + text.length);
    this.observer.onText?.(text, kind);
  }
}
