// An inline edit is a small session that works in place and can change one file. Its result is reviewed as any other.

import type { inlineEditMethods } from "../../../../shared/features/inline-edit/protocol";
import { codingAgent } from "../../../core/agent/coding-agent";
import type { AgentHooks } from "../../../core/agent/step";
import { pathsOfAccess } from "../../../core/approvals/access";
import type { Feature } from "../../../core/feature";
import type { Handlers } from "../../../core/server";
import type { Services } from "../../../core/services";
import type { CreateWorktree } from "../../../core/sessions/create";

const MODE_NOTE =
  "You can read the project, and edit the file that the user has selected code in. Any other write is refused, there are no commands, and nobody can be asked anything.";

const onlyItsFile: AgentHooks = {
  async aroundCall({ step, access }, run) {
    const { file } = step.state.metadata;
    if (access?.kind !== "write" || pathsOfAccess(access).every(({ path }) => path === file)) return run();
    return {
      status: "denied",
      output: `An inline edit changes only ${String(file)}. Tell the user what else needs to change.`,
    };
  },
};

/** The agent gets the hooks of `features` and no others, so that it does not wait for MCP servers or memories. */
export function inlineEdit(
  services: Services,
  createWorktree: CreateWorktree,
  startTurn: Handlers["turn/start"],
  features: Feature[],
): Feature<keyof typeof inlineEditMethods> {
  return {
    name: "inline-edit",
    kinds: {
      inlineEdit: {
        agent: codingAgent([onlyItsFile, ...features.map(({ hooks }) => hooks)]),
        restrictions: () => ({ isSandboxed: false, isUnattended: true, modeNote: MODE_NOTE }),
      },
    },
    methods: {
      routes: ["inlineEdit/*"],
      table: async () => (await import("../../../../shared/features/inline-edit/protocol")).inlineEditMethods,
      handlers: async () => ({
        "inlineEdit/start": (await import("./start")).startHandler(services, createWorktree, startTurn),
      }),
    },
  };
}
