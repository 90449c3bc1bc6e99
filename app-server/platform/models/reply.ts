import type { ReplyPart, StopReason, Usage } from "../../../shared/protocol/model";

export type TextPart = Extract<ReplyPart, { type: "text" | "reasoning" }>;
export type CallPart = Extract<ReplyPart, { type: "toolCall" }>;

/** A reply as it streams in. The caller owns it, and so keeps what has arrived if the stream is stopped. */
export class Reply {
  readonly parts: ReplyPart[] = [];
  readonly tokens: Omit<Usage, "costUsd"> = {
    inputTokens: 0,
    cacheReadTokens: 0,
    cacheWriteTokens: 0,
    outputTokens: 0,
  };
  stopReason: StopReason | undefined;
  /** When something other than whitespace last arrived. */
  lastActivityAt: number | undefined;
  /** What the user should know about how the request was sent, such as that its effort was lowered. */
  readonly notices: string[] = [];
  /** Aborting it ends the attempt as a failure that may be retried. The reason is an `Error` that says why. */
  readonly interruption = new AbortController();

  constructor(private readonly onText?: (kind: TextPart["type"], text: string) => void) {}

  startText(type: TextPart["type"]): TextPart {
    const part = { type, text: "" };
    this.parts.push(part);
    return part;
  }

  write(part: TextPart, text: string): void {
    if (!text) return;
    part.text += text;
    this.noteActivity(text);
    this.onText?.(part.type, text);
  }

  noteActivity(text: string): void {
    if (/\S/.test(text)) this.lastActivityAt = Date.now();
  }

  writeArguments({ call }: CallPart, text: string): void {
    call.arguments += text;
    this.noteActivity(text);
  }

  startCall(callId: string, name: string): CallPart {
    const part = { type: "toolCall" as const, call: { callId, name, arguments: "" } };
    this.parts.push(part);
    return part;
  }
}

/** Whether there is anything to show or to run. Reasoning alone is not an answer. */
export function hasAnswer(parts: ReplyPart[]): boolean {
  return parts.some((part) => part.type === "toolCall" || (part.type === "text" && part.text.trim()));
}
