import type { ReplyPart, StopReason, Usage } from "../../../shared/protocol/model";
import { ThinkTagSplitter } from "./repair/think-tags";
import type { SearchOutcome } from "./web-search";

export type TextPart = Extract<ReplyPart, { type: "text" | "reasoning" }>;
export type CallPart = Extract<ReplyPart, { type: "toolCall" }>;

/** A reply as it streams in. The caller owns it, and so keeps what has arrived if the stream is stopped. */
export class Reply {
  readonly parts: ReplyPart[] = [];
  /** `chargedUsd` is the cost that the provider reports, if it does. Web `searches` are charged beside the tokens. */
  readonly tokens: Omit<Usage, "costUsd" | "isEstimate"> & { chargedUsd?: number; searches?: number } = {
    inputTokens: 0,
    cacheReadTokens: 0,
    cacheWriteTokens: 0,
    outputTokens: 0,
  };
  readonly search: SearchOutcome = { cited: new Map(), found: new Map() };
  stopReason: StopReason | undefined;
  /** The provider's explanation of a refusal. */
  stopDetail: string | undefined;
  /** The text holds what looks like a tool call, but not one that can be run. */
  hasUnreadCall = false;
  /** The provider says that the reply ends in a tool call, whether or not one has arrived. */
  announcesCall = false;
  /** When something other than whitespace last arrived. */
  lastActivityAt: number | undefined;
  /** What the user should know about how the request was sent, such as that its effort was lowered. */
  readonly notices: string[] = [];
  /** Aborting it ends the attempt as a failure that may be retried. The reason is an `Error` that says why. */
  readonly interruption = new AbortController();
  /** The first text part, which may open with reasoning between tags. That reasoning gets a part of its own. */
  private first: { part: TextPart; splitter: ThinkTagSplitter; reasoning?: TextPart } | undefined;

  constructor(
    private readonly onText?: (kind: TextPart["type"], text: string) => void,
    private readonly onArguments?: (call: CallPart["call"]) => void,
  ) {}

  startText(type: TextPart["type"]): TextPart {
    const part = { type, text: "" };
    this.parts.push(part);
    return part;
  }

  write(part: TextPart, text: string): void {
    if (!text) return;
    this.noteActivity(text);
    if (part.type === "text") this.first ??= { part, splitter: new ThinkTagSplitter() };
    if (part === this.first?.part) this.addToFirst(this.first.splitter.push(text));
    else this.append(part, text);
  }

  hasReceived(part: TextPart): boolean {
    return part.text !== "" || part === this.first?.part;
  }

  /** Writes any text that was held back because it might have begun a tag. */
  end(): void {
    if (this.first) this.addToFirst(this.first.splitter.end());
  }

  noteActivity(text: string): void {
    if (/\S/.test(text)) this.lastActivityAt = Date.now();
  }

  writeArguments({ call }: CallPart, text: string): void {
    call.arguments += text;
    this.noteActivity(text);
    if (/\S/.test(text)) this.onArguments?.(call);
  }

  addSource(kind: "cited" | "found", { url, title }: { url?: string | null; title?: string | null }): void {
    if (url) this.search[kind].set(url, title ?? "");
    this.lastActivityAt = Date.now();
  }

  startCall(callId: string, name: string): CallPart {
    const part = { type: "toolCall" as const, call: { callId, name, arguments: "" } };
    this.parts.push(part);
    return part;
  }

  private addToFirst(pieces: [TextPart["type"], string][]): void {
    const { first } = this;
    for (const [type, text] of pieces) {
      if (!first || !text) continue;
      if (type === "reasoning" && !first.reasoning) {
        first.reasoning = { type, text: "" };
        this.parts.splice(this.parts.indexOf(first.part), 0, first.reasoning);
      }
      this.append((type === "reasoning" && first.reasoning) || first.part, text);
    }
  }

  private append(part: TextPart, text: string): void {
    part.text += text;
    this.onText?.(part.type, text);
  }
}

/** Whether there is anything to show or to run. Reasoning alone is not an answer. */
export function hasAnswer(parts: ReplyPart[]): boolean {
  return parts.some((part) => part.type === "toolCall" || (part.type === "text" && part.text.trim()));
}
