// Tools that a client runs itself, such as those of a program on the SDK.

import * as z from "zod";
import type { clientToolMethods } from "../../../../shared/features/client-tools/protocol";
import { rootOf } from "../../../../shared/state/session";
import type { AgentHooks } from "../../../core/agent/step";
import type { Feature } from "../../../core/feature";
import type { Services } from "../../../core/services";
import { defineTool } from "../../../core/tools/tool";

const AnyObject = z.record(z.string(), z.unknown());
const GONE = "Outcome unknown: the program that runs this tool has gone. Check before you repeat it.";

export function clientTools(services: Services): Feature<keyof typeof clientToolMethods> {
  return {
    name: "client-tools",
    methods: {
      routes: ["session/equip"],
      table: async () => (await import("../../../../shared/features/client-tools/protocol")).clientToolMethods,
      handlers: () => ({
        async "session/equip"({ sessionId, ...toolset }, peer) {
          await services.log.state(sessionId);
          services.secrets.learnSettings(toolset);
          services.clientTools.register(sessionId, toolset, peer);
          return {};
        },
      }),
    },
    hooks,
  };
}

const hooks: AgentHooks = {
  toolset({ services, state }) {
    const { sessionId } = state;
    const connected = services.clientTools.of(rootOf(state));
    const tools = connected?.tools?.map(({ name, description, inputSchema, readOnly = false }) =>
      defineTool({
        name,
        description,
        inputSchema,
        input: AnyObject,
        prepare: (input, { callId, signal, withoutSlot }) => ({
          access: { kind: "call", name, isReadOnly: readOnly, isClientTool: true },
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
    return { tools };
  },
};
