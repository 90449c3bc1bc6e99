import type { RestoreScope } from "../features/checkpoints/protocol";
import { placeOf } from "../features/collisions/state";
import type { GoalCheck, GoalStatus } from "../features/goals/protocol";
import type { Share } from "../features/initiative/protocol";
import type { WorkerReport } from "../features/router/protocol";
import type { WatchdogFinding } from "../features/watchdog/protocol";
import type { EditDiff } from "../protocol/approval";
import type { Compaction } from "../protocol/context";
import type { Problem } from "../protocol/errors";
import type { SessionEvent, ToolStatus } from "../protocol/events";
import type { Image, ToolCall } from "../protocol/model";
import type { Proposal } from "../protocol/proposal";
import type { Message } from "../protocol/turn";
import { t, tCount } from "./language";
import { firstOf } from "./wording";
import { translateMessage } from "./server-messages";

export interface ToolItem {
  type: "tool";
  id: string;
  call: ToolCall;
  status: "pending" | "running" | ToolStatus;
  output: string;
  /** The rule, mode or person that allowed the call. */
  reason?: string;
  diff?: EditDiff;
  images?: Image[];
  /** The approval that has shown the call's plan, and the user's edit of that plan. */
  planApprovalId?: string;
  editedPlan?: string;
}

/** How to undo the action that a notice reports. */
export type Undo = { of: "review" } | { of: "restore"; seq: number; scope: RestoreScope };

export type TranscriptItem =
  | { type: "user"; id: string; seq: number; message: Message }
  /** A message from an agent, a background command, a trigger or the Watchdog. */
  | { type: "mail"; id: string; message: Message }
  | { type: "proposal"; id: string; proposal: Proposal }
  | { type: "worker"; id: string; started: SessionEvent<"worker.started"> }
  | { type: "report"; id: string; report: WorkerReport }
  | { type: "finding"; id: string; finding: WatchdogFinding }
  | { type: "share"; id: string; share: Share }
  | { type: "memories"; id: string; memories: SessionEvent<"memory.used">["memories"] }
  | { type: "check"; id: string; check: GoalCheck }
  | { type: "proposedLanding"; id: string; proposal: SessionEvent<"landing.proposed"> }
  | { type: "landing"; id: string; landingId: string }
  /** `forkSeq` is set on a reply that ends a turn, and `command` on the result of a slash command. */
  | { type: "text" | "reasoning"; id: string; text: string; forkSeq?: number; command?: string }
  | { type: "notice"; id: string; text: string; undo?: Undo }
  | { type: "checkpoint"; id: string; seq: number; label: string }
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
    case "approval.requested":
      return event.plan ? updateTool(items, event.callId, { planApprovalId: event.approvalId }) : items;
    case "approval.resolved": {
      const { approvalId, editedPlan } = event;
      const asked = editedPlan && items.findLast((item) => item.type === "tool" && item.planApprovalId === approvalId);
      return asked ? updateTool(items, asked.id, { editedPlan }) : items;
    }
    case "proposal.resolved":
      return items.map((item) =>
        item.type === "proposal" && item.proposal.proposalId === event.proposalId
          ? { ...item, proposal: { ...item.proposal, status: event.status } }
          : item,
      );
    case "changes.kept":
      // An undo reverses the latest action. That is now this keep, which has no row, so earlier rows lose their Undo.
      return items.map((item) =>
        item.type === "notice" && item.undo?.of === "review" ? { ...item, undo: undefined } : item,
      );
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

/** A run's output is its agents' reports, and a review and a session's tree quote what was said after their first line. */
function translateOutput(command: string, text: string): string {
  if (command === "run") return text;
  return command === "review" || command === "session" ? text.replace(/.*/, translateMessage) : translateMessage(text);
}

function itemsOf(event: SessionEvent): TranscriptItem[] {
  const { id, seq } = event;
  const notice = (text: string, undo?: Undo): TranscriptItem[] => [{ type: "notice", id, text, undo }];
  switch (event.type) {
    case "session.created":
      return event.worktree?.leftBehind
        ? notice(
            t(
              "The worktree starts from your last commit, without your {0}.",
              tCount(event.worktree.leftBehind, "{0} uncommitted file", "{0} uncommitted files"),
            ),
          )
        : [];
    case "message.delivered":
      if (event.message.source === "user") return [{ type: "user", id, seq, message: event.message }];
      return event.message.source === "goal" || event.message.isRetry
        ? []
        : [{ type: "mail", id, message: event.message }];
    case "proposal.filed":
      return [{ type: "proposal", id, proposal: event.proposal }];
    case "worker.started":
      return [{ type: "worker", id, started: event }];
    case "worker.reported":
      return [{ type: "report", id, report: event }];
    case "collision.found": {
      const sentences = [...new Set(event.collisions.map(placeOf))].map((place) => {
        const others = event.collisions.flatMap((one) => (placeOf(one) === place ? `“${one.other.title}”` : []));
        return t("“{0}” collides with {1} in {2}.", event.task.title, firstOf(others, 3).join(", "), place);
      });
      return notice(firstOf(sentences, 5).join(" "));
    }
    case "watchdog.acted":
      return [{ type: "finding", id, finding: event.finding }];
    case "initiative.shared":
      return [{ type: "share", id, share: event.share }];
    case "memory.used":
      return [{ type: "memories", id, memories: event.memories }];
    case "goal.checked":
      return [{ type: "check", id, check: event }];
    case "check.confirmed": {
      const { command, folder } = event.check;
      const project = folder.split(/[\\/]/).at(-1) ?? folder;
      return notice(command ? t("The check for {0} is `{1}`.", project, command) : t("{0} has no check.", project));
    }
    case "landing.proposed":
      return [{ type: "proposedLanding", id, proposal: event }];
    case "landing.announced":
      return [{ type: "landing", id, landingId: event.landingId }];
    case "landing.reached":
      return event.status === "failed" ? notice(t("It did not land. {0}", translateMessage(event.reason ?? ""))) : [];
    case "check.ran":
      return event.output === undefined
        ? []
        : [{ type: "check", id, check: { passed: event.passed, judged: false, output: event.output } }];
    case "goal.updated": {
      const { status, reason, isPausedForSpend } = event.changes;
      // The `turn.ended` event that follows reports the same pause, and offers Resume.
      if (isPausedForSpend) return [];
      return notice(`${describeGoalUpdate(status)} ${translateMessage(reason ?? "")}`.trim());
    }
    case "session.stopped":
      return notice(
        event.status === "cancelled" ? t("Stopped.") : t("Interrupted: the process that ran its agents ended."),
      );
    case "notice.added":
      return notice(translateMessage(event.text));
    case "command.finished":
      return event.text
        ? [{ type: "text", id, text: translateOutput(event.name, event.text), command: event.name }]
        : [];
    case "context.compacted":
      return [{ type: "compaction", id, compaction: event }];
    case "model.replied": {
      const forkSeq = event.followUp || event.parts.some(({ type }) => type === "toolCall") ? undefined : seq;
      return [
        ...event.parts.flatMap((part, index): TranscriptItem[] => {
          if (part.type === "toolCall") {
            return [{ type: "tool", id: part.call.callId, call: part.call, status: "pending", output: "" }];
          }
          return part.text.trim() ? [{ type: part.type, id: `${id}:${index}`, text: part.text, forkSeq }] : [];
        }),
        ...(event.stopReason === "maxTokens" ? notice(t("The reply reached the model's output limit.")) : []),
        ...(event.stopReason === "refusal" ? notice(t("The provider declined to continue this reply.")) : []),
        ...(event.followUp && event.stopReason === "done"
          ? notice(
              event.reminder ?? t("The model wrote a tool call as text, which was not run. It is asked to try again."),
            )
          : []),
      ];
    }
    case "turn.ended":
      if (event.error?.kind === "goalBudget") return []; // The goal's own notice has reported this.
      if (event.error) return [{ type: "failure", id, error: event.error }];
      if (event.status === "interrupted") return notice(t("Interrupted: the process that ran this turn ended."));
      return event.status === "cancelled" ? notice(t("Stopped.")) : [];
    case "changes.applied": {
      const unsaved = event.unsaved?.map(({ path }) => path);
      const applied = event.switched
        ? t(
            "Applied changes to {0} on {1}, though the work began on {2}.",
            filesOf(event.paths),
            event.switched.to,
            event.switched.from,
          )
        : t("Applied changes to {0}.", filesOf(event.paths));
      const next = unsaved && t("Save {0}: the change is only in the editor so far.", firstOf(unsaved, 3).join(", "));
      const kept = event.resolved?.flatMap(({ path, take }) => (take === "user" ? path : [])) ?? [];
      const exception = kept.length > 0 && t("Where they conflicted with yours in {0}, yours stayed.", filesOf(kept));
      return notice([applied, exception, next].filter(Boolean).join(" "), { of: "review" });
    }
    case "changes.discarded": {
      // In place the button says Undo, and "discard" is the word for a worktree's changes.
      const text = event.baselines
        ? t(
            event.dropped ? "Removed some of Tiller's changes from {0}." : "Removed Tiller's changes from {0}.",
            filesOf(event.paths),
          )
        : t(event.dropped ? "Discarded some changes to {0}." : "Discarded the changes to {0}.", filesOf(event.paths));
      return notice(text, { of: "review" });
    }
    case "changes.undone": {
      const files = filesOf(event.paths);
      const texts = {
        apply: t("Undid applying {0}.", files),
        keep: t("Undid keeping {0}.", files),
        discard: t("Brought back the changes to {0}.", files),
      };
      return notice(texts[event.what]);
    }
    case "checkpoint.saved":
      return [{ type: "checkpoint", id, seq, label: event.label }];
    case "checkpoint.restored": {
      const { scope, paths, undoSeq } = event;
      const conversation = paths.length ? t("the conversation and {0}", filesOf(paths)) : t("the conversation");
      const what = scope === "files" ? filesOf(paths) : conversation;
      const text = event.stillApplied
        ? t(
            "Restored {0} in the worktree. Your folder still has the applied changes to {1}: apply again to take them out.",
            what,
            filesOf(event.stillApplied),
          )
        : t("Restored {0}.", what);
      return notice(text, {
        of: "restore",
        seq: undoSeq,
        scope,
      });
    }
    default:
      return [];
  }
}

function describeGoalUpdate(status: GoalStatus | undefined): string {
  const texts: Partial<Record<GoalStatus, string>> = {
    complete: t("Goal reached."),
    active: t("Goal resumed."),
    paused: t("Goal paused."),
    blocked: t("Goal blocked."),
    cancelled: t("Goal cancelled."),
  };
  return status ? (texts[status] ?? `Goal ${status}.`) : t("Goal edited.");
}

function filesOf(paths: string[]): string {
  return paths.length === 1 ? paths.join() : tCount(paths.length, "{0} file", "{0} files");
}
