// Initiative's model requests for a project. They are logged in the project's initiative session, and all come out of
// one budget.

import type { Initiative } from "../../../../shared/features/initiative/coordinators/initiative";
import type { AskModel } from "../../../../shared/features/initiative/coordinators/initiative-config";
import type { SessionState } from "../../../../shared/protocol/session";
import { sendSideRequest } from "../../../core/agent/call-model";
import type { Services } from "../../../core/services";
import { ensureSession } from "../../../core/sessions/create";
import { initiativeSessionIdOf } from "./records";

const ANSWER_TOKENS = 4096;

export function ensureInitiativeSession(services: Services, project: string): Promise<SessionState> {
  return ensureSession(services, initiativeSessionIdOf(project), "initiative", {
    cwd: project,
    title: "Initiative",
    spendCap: {},
  });
}

export function askerFor(services: Services, project: string, tier: "min" | "medium"): AskModel {
  return async ({ signal, ...question }) => {
    const endpoint = await services.models.endpoint((await services.settings.user()).settings, tier);
    return sendSideRequest(
      { services, state: await ensureInitiativeSession(services, project), signal },
      endpoint,
      question,
    );
  };
}

export function estimateTokens(system: string, text: string): number {
  return Math.ceil(Buffer.byteLength(system + text) / 2) + ANSWER_TOKENS;
}

export async function askWithinBudget(
  budget: Initiative,
  ask: AskModel,
  system: string,
  text: string,
  signal: AbortSignal,
): Promise<string> {
  const question = { system, text, signal, effort: "default", maxTokens: ANSWER_TOKENS } as const;
  return (await budget.spend(estimateTokens(system, text), () => ask(question))).text;
}
