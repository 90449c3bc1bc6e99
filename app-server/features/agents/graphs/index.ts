// All that the Agents page does: definitions, their runs, and the assistants that propose them.

import type { assistantMethods, definitionMethods } from "../../../../shared/features/graphs/definitions";
import type { runMethods } from "../../../../shared/features/graphs/runs";
import type { Ability } from "../../../core/agent/step";
import type { Handlers } from "../../../core/server";
import type { Services } from "../../../core/services";
import type { Isolate } from "../../../core/sessions/create";
import { assistants } from "./assistants";
import { definitions } from "./definitions";
import { runs } from "./runs";

type StudioMethod = keyof (typeof definitionMethods & typeof runMethods & typeof assistantMethods);

export function studio(
  services: Services,
  isolate: Isolate,
): { abilities: Ability[]; handlers: Pick<Handlers, StudioMethod> } {
  const [defined, running] = [definitions(services), runs(services, isolate)];
  const assistant = assistants(services, isolate, defined.drafts);
  return {
    abilities: [running.ability, assistant.ability],
    handlers: { ...defined.handlers, ...running.handlers, ...assistant.handlers },
  };
}
