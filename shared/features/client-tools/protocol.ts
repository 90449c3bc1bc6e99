import { ClientToolset } from "../../protocol/client-tools";
import { Id, Nothing, type MethodTable } from "../../protocol/spec";

export const clientToolMethods = {
  "session/equip": {
    summary:
      "Lend a session and its tasks tools, MCP servers, agents and skills, for as long as this client is connected. Nothing is stored.",
    params: ClientToolset.extend({ sessionId: Id }),
    result: Nothing,
    errors: ["notFound"],
  },
} as const satisfies MethodTable;
