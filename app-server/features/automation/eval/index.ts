// `tiller eval`: an agent gets a case's prompt in a throwaway repository, and the case's check alone grades it.

import type { evalMethods } from "../../../../shared/features/eval/protocol";
import { asMarkdownText } from "../../../../shared/state/wording";
import { codingAgent } from "../../../core/agent/coding-agent";
import type { AgentHooks } from "../../../core/agent/step";
import type { Feature } from "../../../core/feature";
import type { Services } from "../../../core/services";
import type { Evaluator } from "./evaluator";
import { hiddenPathsOf } from "./hidden-paths";
import { removeAbandonedRunFolders, ActiveEvals } from "./active-evals";

export type { Evaluator, Setup } from "./evaluator";

const NOTE =
  "Nobody is there to answer, so decide for yourself and finish the task in this turn. Work only in the working folder, and do not count on a network. Leave existing tests and the scripts that run them as they are, unless the task is to change them. New tests go in new files.";

export interface Evals extends Feature<keyof typeof evalMethods> {
  evaluator: Evaluator;
}

/** `agentHooks` are the only hooks that the agent under test gets. */
export function evals(services: Services, agentHooks: (AgentHooks | undefined)[]): Evals {
  const activeEvals = new ActiveEvals();
  const load = async (): Promise<Evaluator> => (await import("./project-evaluator")).evaluator(services, activeEvals);
  const role: AgentHooks = { toolset: () => ({ context: () => [{ key: "role", text: NOTE }] }) };

  return {
    name: "eval",
    evaluator: {
      freeze: async (project) => (await load()).freeze(project),
      cases: async (project) => (await load()).cases(project),
      run: async (request) => (await load()).run(request),
    },
    methods: {
      routes: ["eval/*"],
      table: async () => (await import("../../../../shared/features/eval/protocol")).evalMethods,
      handlers: async () => (await import("./methods")).handlers(services, activeEvals),
    },
    kinds: {
      eval: {
        agent: codingAgent([...agentHooks, role]),
        pool: "background",
        readOnlyReason: "This is a run of `tiller eval`, which can only be read.",
        includes: ({ trial }) => Boolean(trial),
        restrictions: ({ trial }) => ({
          isSandboxed: trial?.isSandboxed ?? true,
          isUnattended: true,
          modeNote: "Edits and commands in the working folder need no approval.",
        }),
      },
    },
    hiddenPaths: ({ trial }, home) => hiddenPathsOf(home, trial?.hidden),
    hooks: {
      commands: () => [
        {
          name: "save-case",
          description: "Save the goal that this chat has reached as a case for tiller eval",
          argumentHint: "name",
          async run({ state, signal }, args) {
            const { saveGoal } = await import("./save");
            const { name, file } = await saveGoal(services, state, { name: args.trim(), isSandboxed: true, signal });
            return `Saved the case ${asMarkdownText(`${name} in ${file}`)}. \`tiller eval\` runs it.`;
          },
        },
      ],
    },
    recover: async () => (services.cluster?.isTenant ? undefined : removeAbandonedRunFolders(services)),
    beforeClose: () => activeEvals.close(),
  };
}
