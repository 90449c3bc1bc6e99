// `tiller eval`: an agent gets a case's prompt in a throwaway repository, and the case's check alone grades it.

import { evalMethods } from "../../../../shared/features/eval/protocol";
import { asMarkdownText } from "../../../../shared/state/wording";
import type { Ability } from "../../../core/agent/step";
import { lazyHandlers, type Handlers } from "../../../core/server";
import type { Services } from "../../../core/services";
import type { Evaluator } from "./evaluator";
import { sweep, UnderWay } from "./under-way";

export type { Evaluator, Setup } from "./evaluator";

const NOTE =
  "Nobody is there to answer, so decide for yourself and finish the task in this turn. Work only in the working folder, and do not count on a network. Leave existing tests and the scripts that run them as they are, unless the task is to change them. New tests go in new files.";

export interface Evals {
  evaluator: Evaluator;
  handlers: Pick<Handlers, keyof typeof evalMethods>;
  /** For the agent under test. */
  ability: Ability;
  /** `/save-case`, for a chat. */
  command: Ability;
  /** Removes what processes that died have left. */
  sweep(): Promise<void>;
  close(): Promise<void>;
}

export function evals(services: Services): Evals {
  const underWay = new UnderWay();
  const load = async (): Promise<Evaluator> => (await import("./project-evaluator")).evaluator(services, underWay);

  return {
    evaluator: {
      freeze: async (project) => (await load()).freeze(project),
      cases: async (project) => (await load()).cases(project),
      run: async (trial) => (await load()).run(trial),
    },
    handlers: lazyHandlers(evalMethods, async () => (await import("./methods")).handlers(services, underWay)),
    ability: { equip: () => ({ source: () => [{ key: "role", text: NOTE }] }) },
    command: {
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
    sweep: () => sweep(services),
    close: () => underWay.close(),
  };
}
