import type { Compaction, SessionMemory } from "../../../shared/protocol/context";
import type { Draft, SessionEvent } from "../../../shared/protocol/events";
import type { Image, ToolCall } from "../../../shared/protocol/model";
import type { KnownFile, Message } from "../../../shared/protocol/turn";
import { tagged } from "../../../shared/state/tagged";
import { wholeTextOf } from "../../../shared/state/wording";
import { hasAnswer } from "../../platform/models/reply";
import type { ModelMessage } from "../../platform/models/request";
import { tokensOfMessages, tokensOfRequest } from "../../platform/models/size";
import { messageForModel, noteForModel } from "./event-notes";
import { IMAGES_DROPPED, messagesOverImageBudget } from "./image-budget";
import { afterShowing, ALL_LINES } from "./known-files";
import { RepeatDetector } from "./repeats";

/**
 * One message of a conversation. `seq` is the event that it came from, or 0 if a compaction wrote it. The origin
 * `other` is a message that the user did not write, and a `note` is context that its source adds again after a
 * compaction.
 */
export type ConversationEntry = ModelMessage & {
  seq: number;
  origin?: "user" | "other" | "note" | "summary";
  /** The file that a result has shown. */
  shownFile?: string;
  /** The result's text has been replaced with a note. */
  isCleared?: boolean;
};

export type Prompt = Omit<Draft<"prompt.prepared">, "type">;

const CLEARED_RESULT = "(This old result is no longer shown. Make the call again if you need it.)";
export const DROPPED_RESULT =
  "(The user has removed this result. Make the call again only if you cannot do without it.)";

/**
 * What the model sees of a session, folded from its log. Between compactions, a message that has been sent never
 * changes.
 */
export class Conversation {
  seq = 0;
  lastEventId: string | undefined;
  prompt: Prompt | undefined;
  messages: ConversationEntry[] = [];
  compactions = 0;
  /** False from a compaction until the next reply or message, so that a tiny window cannot keep it compacting. */
  hasGrownSinceCompaction = true;
  /** The user's messages of the latest turn, which a compaction must not lose. */
  requests: { seq: number; text: string; images: Image[] }[] = [];
  /** Those of the turn before, which a retry continues. */
  private earlierRequests: Conversation["requests"] = [];
  /** The text of the replies that were cut off, if the model has been asked to continue them. */
  cutText = "";
  /** The latest text under each context key. */
  readonly context = new Map<string, string>();
  /** Each file as the model last read or wrote it. */
  readonly files = new Map<string, KnownFile>();
  /** The paths of the files that the user has attached, as the user wrote them. */
  readonly attached = new Set<string>();
  /** The latest notes that summarise the conversation up to `upToSeq`. A compaction clears them. */
  memory: SessionMemory | undefined;
  readonly changedFiles = new Set<string>();
  readonly callIds = new Set<string>();
  readonly notices = new Set<string>();
  readonly repeats = new RepeatDetector();
  /** The tool calls of the last reply, by id. */
  private calls = new Map<string, { call: ToolCall; position: number }>();
  /** For each model that has rejected images, the `seq` up to which they are left out of its requests. */
  private readonly refusedImages = new Map<string, number>();
  /** What the provider counted for the last request and its reply, which are the first `length` of `messages`. */
  private counted:
    { tokens: number; prompt: Prompt | undefined; messages: ConversationEntry[]; length: number } | undefined;
  private compactedAt = 0;
  /**
   * The index of the first unanswered message. Context is inserted before it, so that the user's message comes last.
   */
  private unanswered = 0;

  /** Rebuilds a conversation from a structured clone, which keeps the data but loses the classes. */
  static revive({ repeats, ...rest }: Conversation): Conversation {
    return Object.assign(new Conversation(), rest, { repeats: Object.assign(new RepeatDetector(), repeats) });
  }

  add(event: SessionEvent): void {
    const { seq } = event;
    this.seq = seq;
    this.lastEventId = event.id;
    switch (event.type) {
      case "prompt.prepared":
        this.prompt = { system: event.system, tools: event.tools, agent: event.agent };
        this.messages = this.messages.map(withNewPrefix);
        break;
      case "context.added":
        this.context.set(event.key, event.text);
        this.messages.splice(this.unanswered++, 0, {
          role: "user",
          seq,
          origin: "note",
          text: tagged("context", { name: event.key }, event.text),
        });
        break;
      case "message.delivered":
        return this.addMessage(event.message, seq);
      case "model.replied":
        return this.addReply(event);
      case "tool.started":
        return this.repeats.addStart(event);
      case "files.changed":
        return this.repeats.addChanges(event);
      case "turn.ended":
        if (event.error?.kind === "loop") this.repeats.reset();
        break;
      case "tool.finished":
        return this.addResult(event);
      case "model.retrying":
        return this.addRefusal(event);
      case "memory.extracted":
        if (event.upToSeq >= this.compactedAt) this.memory = event;
        break;
      case "context.compacted":
        this.memory = undefined;
        this.compactedAt = seq;
        this.compact(event);
        return this.addNote(seq, event.trigger === "manual" ? undefined : this.repeats.addCompaction());
      case "context.resultsCleared":
        return this.clearResults(CLEARED_RESULT, (entry) => entry.seq < event.beforeSeq);
      case "context.resultsDropped":
        return this.clearResults(DROPPED_RESULT, ({ callId }) => event.callIds.includes(callId));
      case "notice.added":
        this.notices.add(event.text);
        break;
      case "turn.started":
        this.earlierRequests = this.requests;
        this.requests = [];
        this.unanswered = this.messages.length;
        break;
      default:
        this.addNote(seq, noteForModel(event));
    }
  }

  /** The size of the next request: what the provider last counted, and an estimate of what has come since. */
  tokens(): number {
    const { counted } = this;
    const miscount = counted
      ? counted.tokens - estimateOf(counted.prompt, counted.messages.slice(0, counted.length))
      : 0;
    return this.estimate() + Math.max(0, miscount);
  }

  estimate(messages: readonly ModelMessage[] = this.messages): number {
    return estimateOf(this.prompt, messages);
  }

  /** The messages as they would be after a compaction. */
  compacted({
    summary,
    continuity,
    keptFromSeq,
  }: Pick<Compaction, "summary" | "continuity" | "keptFromSeq">): ConversationEntry[] {
    const { request, images, changedFiles, openTodos } = continuity;
    const parts = [
      summary,
      changedFiles.length && `Files that you changed: ${changedFiles.join(", ")}`,
      openTodos.length && `Open to-dos:\n- ${openTodos.join("\n- ")}`,
    ];
    return [
      summaryEntry(parts.filter(Boolean).join("\n\n")),
      ...(request ? [{ role: "user", seq: 0, origin: "user", text: request, images } as const] : []),
      ...this.messages.filter(({ seq, origin }) => seq >= keptFromSeq && origin !== "note"),
    ];
  }

  /** Replaces those of `entries` that the memory's notes cover with the notes. */
  withMemory(entries: ConversationEntry[]): ConversationEntry[] {
    const { memory } = this;
    return memory
      ? [summaryEntry(memory.notes), ...entries.filter(({ seq, origin }) => seq > memory.upToSeq && origin !== "note")]
      : entries;
  }

  imagesFor(model: string): Image[] {
    const refusedUpTo = this.refusedImages.get(model) ?? -1;
    return this.messages.flatMap(
      (entry) => (entry.role !== "assistant" && entry.seq > refusedUpTo && entry.images) || [],
    );
  }

  hasNativeParts(model: string): boolean {
    return this.messages.some(
      (entry) => entry.role === "assistant" && entry.model === model && entry.parts.some(({ native }) => native),
    );
  }

  private addMessage(message: Message, seq: number): void {
    if (message.command) return;
    this.cutText = "";
    if (message.isRetry) return this.addRetry(message, seq);
    for (const { path, file } of message.attachments) {
      this.attached.add(path);
      this.addFile(file);
    }
    const images = message.attachments.flatMap(({ image }) => image ?? []);
    const request = { seq, text: messageForModel(message), images };
    if (message.source !== "task") this.requests.push(request);
    this.messages.push({ role: "user", origin: message.source === "user" ? "user" : "other", ...request });
    if (images.length) this.dropOldImages();
    if (message.source === "task") this.repeats.addNotification(message.text);
    else this.repeats.reset();
    this.hasGrownSinceCompaction = true;
  }

  /** A message that has no answer yet is sent again as it is. Providers refuse a request that ends with a reply. */
  private addRetry(message: Message, seq: number): void {
    this.requests = [...this.earlierRequests, ...this.requests];
    this.repeats.reset();
    if (this.messages.at(-1)?.role === "user") return;
    this.messages.push({ role: "user", origin: "other", seq, text: messageForModel(message) });
  }

  /**
   * A note may arrive while calls are open. Providers allow nothing between a call and its result, so `addResult`
   * inserts the result before it.
   */
  private addNote(seq: number, text: string | undefined): void {
    if (text) this.messages.push({ role: "user", seq, text: tagged("context", { name: "news" }, text) });
  }

  private addReply(event: SessionEvent<"model.replied">): void {
    const { seq, model, parts, usage, stopReason, followUp } = event;
    this.cutText = followUp && stopReason === "maxTokens" ? wholeTextOf(event) : "";
    const calls = parts.flatMap((part) => (part.type === "toolCall" ? part.call : []));
    this.calls = new Map(calls.map((call, position) => [call.callId, { call, position }]));
    for (const { callId } of calls) this.callIds.add(callId);
    this.repeats.addReply();
    // Providers refuse a message with nothing in it, or with reasoning alone.
    if (hasAnswer(parts)) this.messages.push({ role: "assistant", seq, model, parts });
    this.unanswered = this.messages.length;
    this.hasGrownSinceCompaction = true;
    const { prompt, messages } = this;
    this.counted = { tokens: usage.inputTokens + usage.outputTokens, prompt, messages, length: messages.length };
    this.addNote(seq, followUp);
  }

  /** Results of parallel calls are logged as they come, and sent in the order of the calls. */
  private addResult(event: SessionEvent<"tool.finished">): void {
    const { seq, callId, output, status, file, otherFiles = [], diff, images } = event;
    for (const known of [file, ...otherFiles]) this.addFile(known);
    for (const { path } of diff ? (diff.files ?? [diff]) : []) this.changedFiles.add(path);
    const positionOf = (id: string): number => this.calls.get(id)?.position ?? -1;
    const { call, position = -1 } = this.calls.get(callId) ?? {};
    const after = this.messages.findLastIndex(
      (entry) => entry.role === "assistant" || (entry.role === "tool" && positionOf(entry.callId) < position),
    );
    const text = [output.trim() ? output : "(No output.)", call && this.repeats.addResult(call, event)]
      .filter(Boolean)
      .join("\n");
    this.messages.splice(after + 1, 0, {
      role: "tool",
      seq,
      callId,
      text,
      images,
      isError: status !== "ok",
      shownFile: diff ? undefined : file?.path,
    });
    this.unanswered = this.messages.length;
    if (images?.length) this.dropOldImages();
  }

  private dropOldImages(): void {
    const old = messagesOverImageBudget(this.messages);
    if (!old.size) return;
    this.rewrite((entry) =>
      entry.role !== "assistant" && old.has(entry)
        ? { ...entry, text: `${entry.text}\n${IMAGES_DROPPED}`, images: [] }
        : entry,
    );
  }

  private addFile(file: KnownFile | undefined): void {
    if (file) this.files.set(file.path, afterShowing(this.files.get(file.path), file));
  }

  private addRefusal({ seq, model, without, followUp }: SessionEvent<"model.retrying">): void {
    this.addNote(seq, followUp);
    this.unanswered = this.messages.length;
    if (without === "images") {
      this.refusedImages.set(model, seq);
      this.messages = this.messages.map(withNewPrefix);
    }
    if (without !== "reasoning") return;
    this.rewrite((entry) =>
      entry.role === "assistant" ? { ...entry, parts: entry.parts.map(({ native: _, ...part }) => part) } : entry,
    );
  }

  private compact(compaction: Compaction): void {
    this.messages = this.compacted(compaction).map(withNewPrefix);
    this.context.clear();
    // A summary does not hold a file's text, so a file that is written from memory would lose some of it.
    for (const path of this.files.keys()) this.markUnread(path);
    this.compactions++;
    this.hasGrownSinceCompaction = false;
    this.unanswered = 0;
    this.counted = undefined;
  }

  private clearResults(text: string, fits: (entry: { seq: number; callId: string }) => boolean): void {
    this.rewrite((entry) => {
      if (entry.role !== "tool" || entry.isCleared || !fits(entry)) return entry;
      if (entry.shownFile) this.markUnread(entry.shownFile);
      return { ...entry, text, images: [], isCleared: true };
    });
  }

  private markUnread(path: string): void {
    const file = this.files.get(path);
    if (file) this.files.set(path, { ...file, unread: ALL_LINES });
  }

  private rewrite(change: (entry: ConversationEntry) => ConversationEntry): void {
    let isPrefixChanged = false;
    this.messages = this.messages.map((entry) => {
      const changed = change(entry);
      const result = isPrefixChanged ? withNewPrefix(changed) : changed;
      isPrefixChanged ||= changed !== entry;
      return result;
    });
  }
}

/** Some models reject their own signed reasoning once anything before it has changed, so such replies are marked. */
function withNewPrefix(entry: ConversationEntry): ConversationEntry {
  return entry.role === "assistant" && !entry.hasNewPrefix ? { ...entry, hasNewPrefix: true } : entry;
}

export function summaryEntry(summary: string): ConversationEntry & { text: string } {
  return {
    role: "user",
    seq: 0,
    origin: "summary",
    text: tagged("context", { name: "summary of the conversation so far" }, summary),
  };
}

function estimateOf(prompt: Prompt | undefined, messages: readonly ModelMessage[]): number {
  return prompt ? tokensOfRequest({ ...prompt, messages }) : tokensOfMessages(messages);
}
