import type { EditDiff } from "../protocol/approval";
import type { Compaction } from "../protocol/context";
import type { Problem } from "../protocol/errors";
import type { SessionEvent, ToolStatus } from "../protocol/events";
import type { Image, ToolCall } from "../protocol/model";
import type { Message } from "../protocol/turn";
import { count } from "./wording";

export interface ToolItem {
  type: "tool";
  id: string;
  call: ToolCall;
  status: "pending" | "running" | ToolStatus;
  output: string;
  /** Why it was allowed. */
  reason?: string;
  diff?: EditDiff;
  images?: Image[];
}

export type TranscriptItem =
  | { type: "user"; id: string; message: Message }
  | { type: "text" | "reasoning" | "notice"; id: string; text: string }
  | { type: "failure"; id: string; error: Problem }
  | { type: "compaction"; id: string; compaction: Compaction }
  | ToolItem;

/** Folds an event into the rows of a chat. Rows that it leaves alone keep their identity, so views can skip them. */
export function addToTranscript(items: TranscriptItem[], event: SessionEvent): TranscriptItem[] {
  switch (event.type) {
    case "tool.started":
      return updateTool(items, event.callId, { status: "running", reason: event.reason });
    case "tool.finished":
      return updateTool(items, event.callId, {
        status: event.status,
        output: event.output,
        diff: event.diff,
        images: event.images,
      });
    default: {
      const added = itemsOf(event);
      return added.length ? [...items, ...added] : items;
    }
  }
}

function updateTool(items: TranscriptItem[], callId: string, changes: Partial<ToolItem>): TranscriptItem[] {
  const index = items.findLastIndex(({ id }) => id === callId);
  const item = items[index];
  // The call may be on a page that is not loaded.
  return item?.type === "tool" ? items.with(index, { ...item, ...changes }) : items;
}

function itemsOf(event: SessionEvent): TranscriptItem[] {
  const { id } = event;
  const notice = (text: string): TranscriptItem[] => [{ type: "notice", id, text }];
  switch (event.type) {
    case "session.created":
      return event.worktree?.leftBehind
        ? notice(
            `The worktree starts from your last commit, without your ${count(event.worktree.leftBehind, "uncommitted file")}.`,
          )
        : [];
    case "message.delivered":
      return [{ type: "user", id, message: event.message }];
    case "notice.added":
      return notice(event.text);
    case "command.finished":
      return event.text ? [{ type: "text", id, text: event.text }] : [];
    case "context.compacted":
      return [{ type: "compaction", id, compaction: event }];
    case "model.replied":
      return [
        ...event.parts.flatMap((part, index): TranscriptItem[] => {
          if (part.type === "toolCall") {
            return [{ type: "tool", id: part.call.callId, call: part.call, status: "pending", output: "" }];
          }
          return part.text.trim() ? [{ type: part.type, id: `${id}:${index}`, text: part.text }] : [];
        }),
        ...(event.stopReason === "maxTokens" ? notice("The reply reached the model's output limit.") : []),
        ...(event.stopReason === "refusal" ? notice("The provider declined to continue this reply.") : []),
      ];
    case "turn.ended":
      if (event.error) return [{ type: "failure", id, error: event.error }];
      if (event.status === "interrupted") return notice("Interrupted: the process that ran this turn ended.");
      return event.status === "cancelled" ? notice("Stopped.") : [];
    case "changes.applied":
      return notice(`Applied ${count(event.paths.length, "file")} to your folder.`);
    case "changes.discarded":
      return notice(`Discarded the changes to ${count(event.paths.length, "file")}.`);
    default:
      return [];
  }
}
