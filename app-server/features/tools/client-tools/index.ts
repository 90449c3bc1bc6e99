// Tools that a client runs itself, such as those of a program on the SDK.

import type { clientToolMethods } from "../../../../shared/features/client-tools/protocol";
import { rootOf } from "../../../../shared/state/session";
import type { AgentHooks } from "../../../core/agent/step";
import type { Feature } from "../../../core/feature";
import type { Services } from "../../../core/services";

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
  async toolset({ services, state }) {
    const connected = services.clientTools.of(rootOf(state));
    return connected?.tools ? { tools: (await import("./tools")).toolsOf(connected, state) } : {};
  },
};
