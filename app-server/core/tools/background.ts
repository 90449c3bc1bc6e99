import * as z from "zod";
import { commandKey } from "../sessions/background";
import { describeEnding, toolResultOf } from "./bash";
import { defineTool } from "./tool";

export const bashOutput = defineTool({
  name: "BashOutput",
  description:
    "Get what a background command has written since you last asked. With no id, list those that are running.",
  input: z.object({ bash_id: z.string().optional() }),
  prepare: ({ bash_id: callId }, context) => ({
    async run() {
      const running = context.state.background.map(({ callId, command }) => `${callId}: ${command}`);
      if (!callId) return { output: running.join("\n") || "None is running." };
      const { ending, output } = await context.environment.readCommand({ callId: commandKey(context.state, callId) });
      return {
        output: `${toolResultOf({ output }).output || "(Nothing new.)"}\n(${ending ? describeEnding(ending) : "Still running"}.)`,
      };
    },
  }),
});

export const killShell = defineTool({
  name: "KillShell",
  description: "Stop a background command, with all its processes.",
  input: z.object({ shell_id: z.string() }),
  prepare: ({ shell_id: callId }, { services, state }) => ({
    run: () => services.background.stop(state, callId).then(() => ({ output: "Stopped." })),
  }),
});
