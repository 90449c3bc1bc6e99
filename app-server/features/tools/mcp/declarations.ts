// MCP servers as the settings files declare them.

import type { McpServerSettings } from "../../../../shared/protocol/client-tools";
import { TillerError } from "../../../../shared/protocol/errors";
import type { Result } from "../../../../shared/protocol/methods";
import type { Services } from "../../../core/services";
import type { Layer } from "../../../platform/settings/workspace-settings";

export function mistakesIn(layers: Layer[]): Result<"mcp/list">["problems"] {
  return layers.flatMap(({ file: source, warnings }) =>
    warnings
      .filter((warning) => source.endsWith("mcp.json") || warning.includes(": mcpServers"))
      .map((problem) => ({ source, problem })),
  );
}

export async function addServer(
  { settings }: Services,
  name: string,
  server: McpServerSettings,
): Promise<Result<"mcp/add">> {
  if (Boolean(server.command) === Boolean(server.url))
    throw new TillerError("invalidParams", "Give the server either a `command` or a `url`.");
  // A server with a mistake is in the file, but not in the parsed settings.
  const isBroken = (await settings.user()).warnings.some((warning) =>
    [".", ":"].some((next) => warning.toLowerCase().includes(`: mcpservers.${name.toLowerCase()}${next}`)),
  );
  await settings.edit(({ mcpServers = {} }) => {
    if (isBroken || Object.keys(mcpServers).some((known) => known.toLowerCase() === name.toLowerCase()))
      throw new TillerError("alreadyExists", `There is an MCP server "${name}" already. Choose another name.`);
    return [{ path: ["mcpServers", name], value: server }];
  });
  return {};
}
