import type { commandMethods } from "../../../shared/protocol/command";
import { workspaceAt } from "../../platform/environment/paths";
import type { FeatureHost } from "../feature-host";
import type { Handlers } from "../server";
import type { Services } from "../services";
import { chatAgent } from "./coding-agent";
import { commandsOf } from "./step";

export function commandHandlers(
  { log, background, environment }: Services,
  features: FeatureHost,
): Pick<Handlers, keyof typeof commandMethods> {
  return {
    async "command/list"(workspace) {
      const commands = await commandsOf(chatAgent(features), environment, await workspaceAt(environment, workspace));
      return { items: commands.map(({ name, description, argumentHint }) => ({ name, description, argumentHint })) };
    },

    "background/read": async ({ sessionId, callId }) => ({
      output: await background.read(await log.state(sessionId), callId),
    }),

    async "background/stop"({ sessionId, callId }) {
      await background.stop(await log.state(sessionId), callId);
      return {};
    },
  };
}
