// Converts what an ACP editor sends into Tiller's own types.

import { fileURLToPath } from "node:url";
import type { Answer } from "../../../shared/client/run-turn";
import type { McpServerSettings } from "../../../shared/protocol/client-tools";
import type { Attachment } from "../../../shared/protocol/turn-methods";
import type { ContentBlock, McpServer } from "./requests";

export function promptOf(blocks: ContentBlock[]): { text: string; attachments: Attachment[] } {
  const attachments: Attachment[] = [];
  const pieces = blocks.map((block) => {
    if (block.type === "text") return block.text;
    if (block.type === "image") {
      attachments.push({ path: "image", image: block.data });
      return "(An image is attached.)";
    }
    if (block.type === "resource_link") {
      const path = localPathOf(block.uri);
      if (!path) return `@${block.uri}`;
      attachments.push({ path });
      // The fragment names the lines that the user selected, such as `#L2:5`.
      return `@${path}${new URL(block.uri).hash}`;
    }
    if (block.type !== "resource") return "";
    const { uri, text } = block.resource;
    const path = localPathOf(uri) ?? uri;
    if (text === undefined) {
      if (!localPathOf(uri)) return `@${path} (Not attached: the editor sent it as binary data.)`;
      attachments.push({ path });
      return `@${path}`;
    }
    const startLine = Number(/#L([1-9]\d*)/.exec(uri)?.[1] ?? 1);
    attachments.push({
      path,
      selection: { startLine, endLine: startLine + text.split("\n").length - 1, text },
    });
    return `@${path}`;
  });
  return { text: pieces.join(" "), attachments };
}

/** Undefined unless the URI is a valid `file:` address on this machine. A bad link must not cost the user their prompt. */
function localPathOf(uri: string): string | undefined {
  try {
    return fileURLToPath(uri);
  } catch {
    return undefined;
  }
}

export function mcpServersOf(servers: McpServer[]): Record<string, McpServerSettings> {
  const byName = (pairs: { name: string; value: string }[]): Record<string, string> =>
    Object.fromEntries(pairs.map(({ name, value }) => [name, value]));
  const settingsOf = (server: McpServer): McpServerSettings =>
    "url" in server
      ? { url: server.url, headers: byName(server.headers) }
      : { command: server.command, args: server.args, env: byName(server.env) };
  return Object.fromEntries(servers.map((server) => [server.name, settingsOf(server)]));
}

/** A question that the editor dropped, or failed to show, counts as a denial. */
export function answerOf(chosen: string | undefined): Answer {
  if (chosen === "acceptEdits" || chosen === "auto") return { decision: "allow", permissionMode: chosen };
  return chosen === "once" || chosen === "always"
    ? { decision: "allow", always: chosen === "always" }
    : { decision: "deny" };
}
