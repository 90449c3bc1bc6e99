import * as z from "zod";
import { McpServerSettings } from "../../protocol/client-tools";
import { Id, Nothing, OfWorkspace, type MethodTable } from "../../protocol/spec";

export const McpStatus = z
  .object({
    name: z.string(),
    source: z.string().describe("The file that declares the server."),
    status: z.enum(["idle", "connecting", "connected", "failed", "needsLogin", "untrusted", "disabled"]),
    tools: z.array(z.string()),
    problem: z.string().optional(),
  })
  .meta({ id: "McpStatus" });
export type McpStatus = z.infer<typeof McpStatus>;

const OfServer = OfWorkspace.extend({ name: Id });

export const mcpMethods = {
  "mcp/list": {
    summary:
      "List a workspace's MCP servers, and subscribe to `mcp/changed`. This starts no server, since servers start with a turn.",
    params: OfWorkspace,
    result: z.object({
      items: z.array(McpStatus),
      problems: z
        .array(z.object({ source: z.string(), problem: z.string() }))
        .describe("The mistakes in files, because of which a server is not listed."),
    }),
    errors: ["invalidSettings"],
  },
  "mcp/add": {
    summary: "Add an MCP server to the user's settings. It needs a `command` or a `url`.",
    params: z.strictObject({ name: Id, server: McpServerSettings }),
    result: Nothing,
    errors: ["alreadyExists", "invalidSettings"],
  },
  "mcp/restart": {
    summary:
      "Reconnect to an MCP server. The method returns when that has succeeded or failed, and `mcp/list` says which.",
    params: OfServer,
    result: Nothing,
    errors: ["notFound", "invalidSettings"],
  },
  "mcp/login": {
    summary: "Begin an OAuth sign-in. The user opens `url` in a browser on the server's machine.",
    params: OfServer,
    result: z.object({
      url: z.string(),
      redirectUrl: z.string().describe("The loopback address that the browser is redirected to."),
    }),
    errors: ["notFound", "invalidSettings", "authentication"],
  },
} as const satisfies MethodTable;

export const mcpNotifications = {
  "mcp/changed": z.object({}).describe("An MCP server's status or tools have changed. This is sent after `mcp/list`."),
};
