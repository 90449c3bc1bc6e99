import type * as acp from "@agentclientprotocol/sdk";
import { fileURLToPath } from "node:url";
import type { Answer } from "../../../shared/client/run-turn";
import type { McpServerSettings } from "../../../shared/protocol/client-tools";
import type { Attachment } from "../../../shared/protocol/turn";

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
    const startLine = Number(/#L([1-9]\d*)/.exec(uri)?.[1] ?? 1);
    attachments.push({
      path: pathOf(uri),
      selection: { startLine, endLine: startLine + text.split("\n").length - 1, text },
    });
    return `@${pathOf(uri)}`;
  });
  return { text: pieces.join(" "), attachments };
}

export function mcpServersOf(servers: acp.McpServer[]): Record<string, McpServerSettings> {
  const byName = (pairs: { name: string; value: string }[]): Record<string, string> =>
    Object.fromEntries(pairs.map(({ name, value }) => [name, value]));
  const settingsOf = (server: acp.McpServer): McpServerSettings =>
    "url" in server
      ? { url: server.url, headers: byName(server.headers) }
      : { command: server.command, args: server.args, env: byName(server.env) };
  return Object.fromEntries(servers.map((server) => [server.name, settingsOf(server)]));
}

/** A question that the editor dropped, or failed to show, counts as a denial. */
export function answerOf(response: acp.RequestPermissionResponse | undefined): Answer {
  const chosen = response?.outcome.outcome === "selected" ? response.outcome.optionId : "deny";
  if (chosen === "acceptEdits") return { decision: "allow", permissionMode: chosen };
  return chosen === "once" || chosen === "always"
    ? { decision: "allow", always: chosen === "always" }
    : { decision: "deny" };
}
