import type * as acp from "@agentclientprotocol/sdk";
import { fileURLToPath } from "node:url";
import type { Answer } from "../../../shared/client/run-turn";
import type { Approval } from "../../../shared/protocol/approval";
import type { SessionEvent } from "../../../shared/protocol/events";
import type { Attachment } from "../../../shared/protocol/turn";
import { describeRequest, describeRule, inputOf, subjectOf } from "../../../shared/state/wording";

const TOOL_KINDS = new Map<string, acp.ToolKind>([
  ["Read", "read"],
  ["Glob", "search"],
  ["Grep", "search"],
  ["Edit", "edit"],
  ["Write", "edit"],
  ["NotebookEdit", "edit"],
  ["Bash", "execute"],
  ["WebFetch", "fetch"],
]);

export function promptOf(blocks: acp.ContentBlock[]): { text: string; attachments: Attachment[] } {
  const attachments: Attachment[] = [];
  const pathOf = (uri: string): string => (uri.startsWith("file:") ? fileURLToPath(uri) : uri);
  const pieces = blocks.map((block) => {
    if (block.type === "text") return block.text;
    if (block.type === "image") {
      attachments.push({ path: "image", image: block.data });
      return "(An image is attached.)";
    }
    if (block.type === "resource_link") {
      if (block.uri.startsWith("file:")) attachments.push({ path: pathOf(block.uri) });
      return `@${pathOf(block.uri)}`;
    }
    if (block.type !== "resource" || !("text" in block.resource)) return "";
    const { uri, text } = block.resource;
    attachments.push({ path: pathOf(uri), selection: { startLine: 1, endLine: text.split("\n").length, text } });
    return `@${pathOf(uri)}`;
  });
  return { text: pieces.join(" "), attachments };
}

export function chunkOf(kind: "text" | "reasoning", text: string): acp.SessionUpdate {
  return {
    sessionUpdate: kind === "text" ? "agent_message_chunk" : "agent_thought_chunk",
    content: { type: "text", text },
  };
}

export function toolUpdatesOf(event: SessionEvent): acp.SessionUpdate[] {
  if (event.type === "tool.started") {
    return [{ sessionUpdate: "tool_call_update", toolCallId: event.callId, status: "in_progress" }];
  }
  if (event.type === "tool.finished") {
    const status = event.status === "ok" ? "completed" : "failed";
    return [
      { sessionUpdate: "tool_call_update", toolCallId: event.callId, status, content: [textContent(event.output)] },
    ];
  }
  if (event.type !== "model.replied") return [];
  return event.parts.flatMap((part) => {
    if (part.type !== "toolCall") return [];
    const { call } = part;
    const [title, kind] = [`${call.name} ${subjectOf(call)}`.trim(), TOOL_KINDS.get(call.name) ?? "other"];
    return [
      { sessionUpdate: "tool_call", toolCallId: call.callId, status: "pending", title, kind, rawInput: inputOf(call) },
    ];
  });
}

export function historyUpdatesOf(event: SessionEvent): acp.SessionUpdate[] {
  if (event.type === "message.delivered") {
    return [{ sessionUpdate: "user_message_chunk", content: { type: "text", text: event.message.text } }];
  }
  const parts = event.type === "model.replied" ? event.parts : [];
  const chunks = parts.flatMap((part) =>
    part.type !== "toolCall" && part.text ? [chunkOf(part.type, part.text)] : [],
  );
  return [...chunks, ...toolUpdatesOf(event)];
}

export function permissionRequestOf(sessionId: string, approval: Approval): acp.RequestPermissionRequest {
  const { callId: toolCallId, diff, alwaysRules } = approval;
  const indented = (diff?.lines ?? approval.arguments?.split("\n"))?.map((line) => `    ${line}`);
  const details = approval.plan ?? indented?.join("\n");
  const always = `Always allow ${alwaysRules.map(describeRule).join(", ")}`;
  return {
    sessionId,
    toolCall: {
      toolCallId,
      title: `Tiller wants to ${describeRequest(approval)}`,
      ...(details && { content: [textContent(details)] }),
    },
    options: [
      { optionId: "once", kind: "allow_once", name: "Allow once" },
      ...(alwaysRules.length ? [{ optionId: "always", kind: "allow_always" as const, name: always }] : []),
      { optionId: "deny", kind: "reject_once", name: "Deny" },
    ],
  };
}

/** A question that the editor dropped counts as a denial, unless the turn is being cancelled anyway. */
export function answerOf({ outcome }: acp.RequestPermissionResponse, cancel: AbortSignal): Answer | undefined {
  if (cancel.aborted) return undefined;
  const chosen = outcome.outcome === "selected" ? outcome.optionId : "deny";
  return chosen === "once" || chosen === "always"
    ? { decision: "allow", always: chosen === "always" }
    : { decision: "deny" };
}

function textContent(text: string): acp.ToolCallContent {
  return { type: "content", content: { type: "text", text } };
}
