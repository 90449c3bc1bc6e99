// Tools that a client runs itself, such as those of a program on the SDK.

import * as z from "zod";
import { rootOf } from "../../../../shared/state/session";
import type { Ability } from "../../../core/agent/step";
import { defineTool } from "../../../core/tools/tool";

const AnyObject = z.record(z.string(), z.unknown());
const GONE = "Outcome unknown: the program that runs this tool has gone. Check before you repeat it.";

export const lentTools: Ability = {
  equip({ services, state }) {
    const { sessionId } = state;
    const lent = services.loans.of(rootOf(state));
    const tools = lent?.tools?.map(({ name, description, inputSchema, readOnly = false }) =>
      defineTool({
        ...{ name, description, inputSchema, input: AnyObject },
        prepare: (input, { callId, signal, withoutSlot }) => ({
          access: { kind: "call", name, isReadOnly: readOnly, isLent: true },
          preview: async () => ({ arguments: JSON.stringify(input, null, 2) }),
          async run() {
            const answer = await withoutSlot(() =>
              lent.call({ sessionId, lentTo: rootOf(state), callId, name, input }, signal),
            );
            return answer
              ? { status: answer.isError ? "error" : "ok", output: answer.output }
              : { status: "unknown", output: GONE };
          },
        }),
      }),
    );
    return { tools };
  },
};
