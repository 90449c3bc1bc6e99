import * as z from "zod";
import type { SessionState } from "../../../../shared/protocol/session";
import { rootOf } from "../../../../shared/state/session";
import type { ConnectedToolset } from "../../../core/sessions/client-tools";
import { defineTool, type Tool } from "../../../core/tools/tool";

const AnyObject = z.record(z.string(), z.unknown());
const GONE = "Outcome unknown: the program that runs this tool has gone. Check before you repeat it.";

export function toolsOf(connected: ConnectedToolset, state: SessionState): Tool[] {
  const { sessionId } = state;
  return (connected.tools ?? []).map(({ name, description, inputSchema, readOnly = false }) =>
    defineTool({
      name,
      description,
      inputSchema,
      input: AnyObject,
      prepare: (input, { callId, signal, withoutSlot }) => ({
        access: {
          kind: "call",
          name,
          isReadOnly: readOnly,
          allowedBecause: "It is a tool of the program that runs this session.",
        },
        preview: async () => ({ arguments: JSON.stringify(input, null, 2) }),
        async run() {
          const answer = await withoutSlot(() =>
            connected.call({ sessionId, lentTo: rootOf(state), callId, name, input }, signal),
          );
          return answer
            ? { status: answer.isError ? "error" : "ok", output: answer.output }
            : { status: "unknown", output: GONE };
        },
      }),
    }),
  );
}
