import { ClientToolset } from "../../protocol/client-tools";
import { Id, Nothing, type MethodTable } from "../../protocol/spec";

export const clientToolMethods = {
  "session/equip": {
    summary:
      "Add client tools, MCP servers, agents and skills to a session and its tasks, for as long as this client is connected. Nothing is stored.",
    params: ClientToolset.extend({ sessionId: Id }),
    result: Nothing,
    errors: ["notFound"],
  },
} as const satisfies MethodTable;
