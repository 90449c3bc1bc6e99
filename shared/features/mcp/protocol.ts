import * as z from "zod";
import { Id, Nothing, OfWorkspace, type MethodTable } from "../../protocol/spec";

export const McpStatus = z
  .object({
    name: z.string(),
    source: z.string().describe("The file that declares it."),
    status: z.enum(["idle", "connecting", "connected", "failed", "needsLogin", "untrusted", "disabled"]),
    tools: z.array(z.string()),
    problem: z.string().optional(),
  })
  .meta({ id: "McpStatus" });
export type McpStatus = z.infer<typeof McpStatus>;

const OfServer = OfWorkspace.extend({ name: Id });

export const mcpMethods = {
  "mcp/list": {
    summary: "A workspace's MCP servers. From then on the client receives `mcp/changed`. It starts none: a turn does.",
    params: OfWorkspace,
    result: z.object({ items: z.array(McpStatus) }),
    errors: ["invalidSettings"],
  },
  "mcp/restart": {
    summary: "Connect to a server afresh. Returns when that has worked or failed; `mcp/list` says which.",
    params: OfServer,
    result: Nothing,
    errors: ["notFound", "invalidSettings"],
  },
  "mcp/login": {
    summary: "Begin an OAuth sign-in. The user opens `url` in a browser on the server's machine.",
    params: OfServer,
    result: z.object({ url: z.string(), redirectUrl: z.string().describe("The loopback address that it returns to.") }),
    errors: ["notFound", "invalidSettings", "authentication"],
  },
} as const satisfies MethodTable;

export const mcpNotifications = {
  "mcp/changed": z.object({}).describe("For `mcp/list`: a server's status or tools have changed."),
};
