// A project's model calls. They are its keeper session's, and all come out of one budget.

import type { Initiative } from "../../../../shared/features/initiative/coordinators/initiative";
import type { AskModel } from "../../../../shared/features/initiative/coordinators/initiative-config";
import type { SessionState } from "../../../../shared/protocol/session";
import { askOnce } from "../../../core/agent/call-model";
import type { Services } from "../../../core/services";
import { ensureSession } from "../../../core/sessions/create";
import { keeperIdOf } from "./records";

const ANSWER_TOKENS = 4096;

export function ensureKeeper(services: Services, project: string): Promise<SessionState> {
  return ensureSession(services, keeperIdOf(project), "initiative", {
    cwd: project,
    title: "Initiative",
    spendCap: {},
  });
}

export function askerFor(services: Services, project: string, tier: "min" | "medium"): AskModel {
  return async ({ signal, ...question }) => {
    const endpoint = await services.models.endpoint((await services.settings.user()).settings, tier);
    return askOnce({ services, state: await ensureKeeper(services, project), signal }, endpoint, question);
  };
}

export function tokensToAsk(system: string, text: string): number {
  return Math.ceil(Buffer.byteLength(system + text) / 2) + ANSWER_TOKENS;
}

export async function askWithin(
  budget: Initiative,
  ask: AskModel,
  system: string,
  text: string,
  signal: AbortSignal,
): Promise<string> {
  const question = { system, text, signal, effort: "default", maxTokens: ANSWER_TOKENS } as const;
  return (await budget.spend(tokensToAsk(system, text), () => ask(question))).text;
}
