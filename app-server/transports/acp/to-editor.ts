// Converts Tiller's events and state into what an ACP editor expects.

import type * as acp from "@agentclientprotocol/sdk";
import { resolve } from "node:path";
import type { Approval, EditDiff } from "../../../shared/protocol/approval";
import type { SessionEvent } from "../../../shared/protocol/events";
import type { Result } from "../../../shared/protocol/methods";
import type { ToolCall } from "../../../shared/protocol/model";
import type { PermissionMode } from "../../../shared/protocol/permissions";
import type { SessionState } from "../../../shared/protocol/session";
import { filesOfDiff, pathsInPatch, type FileDiff } from "../../../shared/state/diffs";
import { describeRequest, describeRule, inputOf, MODES, subjectOf } from "../../../shared/state/wording";

const TOOL_KINDS = new Map<string, acp.ToolKind>([
  ["Read", "read"],
  ["Glob", "search"],
  ["Grep", "search"],
  ["Edit", "edit"],
  ["Write", "edit"],
  ["apply_patch", "edit"],
  ["NotebookEdit", "edit"],
  ["Bash", "execute"],
  ["BashInput", "execute"],
  ["WebFetch", "fetch"],
  ["WebSearch", "fetch"],
  ["Browser", "fetch"],
  ["TodoWrite", "think"],
  ["ExitPlanMode", "switch_mode"],
]);

export function chunkOf(kind: "text" | "reasoning", text: string): acp.SessionUpdate {
  return {
    sessionUpdate: kind === "text" ? "agent_message_chunk" : "agent_thought_chunk",
    content: { type: "text", text },
  };
}

/** Returns the updates for an event. They leave out the reply's text, which is streamed separately. */
export function updatesOf(event: SessionEvent, workDir: string): acp.SessionUpdate[] {
  switch (event.type) {
    case "model.replied":
      return event.parts.flatMap((part) => (part.type === "toolCall" ? callOf(part.call, workDir) : []));
    case "tool.started":
      return [{ sessionUpdate: "tool_call_update", toolCallId: event.callId, status: "in_progress" }];
    case "tool.finished": {
      const { callId: toolCallId, diff, output, todos } = event;
      const status = event.status === "ok" ? "completed" : "failed";
      const content = diff ? diffsOf(diff, workDir) : [textContent(output)];
      const entries = todos?.map((todo) => ({ ...todo, priority: "medium" as const }));
      return [
        { sessionUpdate: "tool_call_update", toolCallId, status, content },
        ...(entries ? [{ sessionUpdate: "plan" as const, entries }] : []),
      ];
    }
    case "session.updated": {
      const { permissionMode: currentModeId } = event.changes;
      return currentModeId ? [{ sessionUpdate: "current_mode_update", currentModeId }] : [];
    }
    case "notice.added":
      return [chunkOf("text", `${event.text}\n\n`)];
    case "goal.checked":
      return [chunkOf("text", `\n\nThe goal's check ${event.passed ? "passed" : "failed"}.\n\n`)];
    case "model.retrying":
      return [chunkOf("text", `\n\n${event.error.message} Retrying.\n\n`)];
    default:
      return [];
  }
}

export function replayUpdatesOf(event: SessionEvent, workDir: string): acp.SessionUpdate[] {
  if (event.type === "message.delivered" && event.message.source === "user")
    return [{ sessionUpdate: "user_message_chunk", content: { type: "text", text: event.message.text } }];
  if (event.type === "command.finished") return [chunkOf("text", event.text)];
  if (event.type === "model.retrying") return [];
  const parts = event.type === "model.replied" ? event.parts : [];
  const chunks = parts.flatMap((part) =>
    part.type !== "toolCall" && part.text ? [chunkOf(part.type, part.text)] : [],
  );
  return [...chunks, ...updatesOf(event, workDir)];
}

export function sessionInfoUpdatesOf({ title, context: { tokens, window } }: SessionState): acp.SessionUpdate[] {
  return [
    { sessionUpdate: "session_info_update", title },
    ...(window ? [{ sessionUpdate: "usage_update" as const, used: tokens, size: window }] : []),
  ];
}

export function modesOf(currentModeId: PermissionMode): acp.SessionModeState {
  const availableModes = Object.entries(MODES).map(([id, [name, description]]) => ({ id, name, description }));
  return { currentModeId, availableModes };
}

export function commandsUpdateOf(commands: Result<"command/list">["items"]): acp.SessionUpdate {
  const availableCommands = commands.map(({ name, description, argumentHint: hint }) => {
    return { name, description, ...(hint && { input: { hint } }) };
  });
  return { sessionUpdate: "available_commands_update", availableCommands };
}

export function permissionRequestOf(
  sessionId: string,
  approval: Approval,
  workDir: string,
  offersAuto: boolean,
): acp.RequestPermissionRequest {
  const { callId: toolCallId, diff, plan, description, folder, alwaysRules, offersEditMode } = approval;
  const said = [folder && `In the folder ${folder}`, description && `The model says: ${description}`];
  const details = plan ?? (approval.arguments ?? said.filter(Boolean).join("\n")).replace(/^(?=.)/gm, "    ");
  const detailsContent = details ? [textContent(details)] : undefined;
  const content = diff ? diffsOf(diff, workDir) : detailsContent;
  const options: acp.PermissionOption[] = [
    { optionId: "once", kind: "allow_once", name: plan ? "Go ahead" : "Allow once" },
  ];
  if (plan) options.push({ optionId: "acceptEdits", kind: "allow_always", name: "Go ahead, and accept edits" });
  if (offersAuto) options.push({ optionId: "auto", kind: "allow_always", name: "Go ahead in Auto" });
  if (alwaysRules.length)
    options.push({
      optionId: "always",
      kind: "allow_always",
      name: `Always allow ${alwaysRules.map(describeRule).join(", ")}`,
    });
  if (offersEditMode)
    options.push({ optionId: "acceptEdits", kind: "allow_always", name: "Allow all edits in this chat" });
  options.push({ optionId: "deny", kind: "reject_once", name: plan ? "Keep planning" : "Deny" });
  return {
    sessionId,
    toolCall: { toolCallId, title: describeRequest(approval), content },
    options,
  };
}

function callOf(call: ToolCall, workDir: string): acp.SessionUpdate {
  const rawInput = inputOf(call);
  const paths =
    call.name === "apply_patch" ? pathsInPatch(rawInput.input) : [rawInput.file_path ?? rawInput.notebook_path];
  return {
    sessionUpdate: "tool_call",
    toolCallId: call.callId,
    status: "pending",
    rawInput,
    title: `${call.name} ${subjectOf(call)}`.trim(),
    kind: TOOL_KINDS.get(call.name) ?? "other",
    locations: paths.flatMap((path) => (typeof path === "string" ? { path: resolve(workDir, path) } : [])),
  };
}

/** The protocol's diffs cannot say that a file is moved or deleted, so a sentence does. */
function diffsOf(diff: EditDiff, workDir: string): acp.ToolCallContent[] {
  return filesOfDiff(diff).flatMap((file) => [
    ...(file.deleted ? [textContent(`Delete ${file.path}`)] : []),
    ...(file.oldPath ? [textContent(`Move ${file.oldPath} to ${file.path}`)] : []),
    ...(file.lines.length || file.created ? hunksOf(file, workDir) : []),
  ]);
}

/** Returns one diff for each hunk, because the log does not hold whole files. */
function hunksOf({ path, created, lines }: FileDiff, workDir: string): acp.ToolCallContent[] {
  const starts = lines.flatMap((line, index) => (line.startsWith("@@") ? index : []));
  return (starts.length ? starts : [0]).map((start, index) => {
    const hunk = lines.slice(start + 1, starts[index + 1]);
    // A line that starts with a backslash says that the line before it has no newline.
    const side = (sign: string): string =>
      hunk
        .flatMap((line, at) =>
          line[0] === sign || line[0] === " " ? line.slice(1) + (hunk[at + 1]?.[0] === "\\" ? "" : "\n") : [],
        )
        .join("");
    return { type: "diff", path: resolve(workDir, path), oldText: created ? null : side("-"), newText: side("+") };
  });
}

function textContent(text: string): acp.ToolCallContent {
  return { type: "content", content: { type: "text", text } };
}
