// Says why a queued action has not started. It follows the order of the checks in the coordinator's `Actions`.

import { budgetAt } from "../../../../shared/features/initiative/coordinators/budget";
import type { InitiativeState, Presence } from "../../../../shared/features/initiative/coordinators/initiative-config";
import type { InitiativeAction, InitiativeStatus } from "../../../../shared/features/initiative/protocol";
import type { InitiativeOptions } from "../../../../shared/features/initiative/settings";
import { shortNumber } from "../../../../shared/state/wording";

export const DAY_MS = 86_400_000;

type Wait = Pick<InitiativeStatus["actions"][number], "waitsFor" | "waitsUntil">;

export function waitOf(
  { kind, level, status }: InitiativeAction,
  state: InitiativeState,
  options: InitiativeOptions,
  presence: Presence = {},
): Wait {
  if (status !== "queued") return {};
  if (!options.enabled) return { waitsFor: "It waits for you to turn initiative on." };
  if (!options.proactive) return { waitsFor: "It waits for you to turn `proactive` on in the settings." };
  const interrupts = level === "chat" || level === "notification";
  if (interrupts && options.muted) return { waitsFor: "It waits for you to unmute initiative." };
  const budgetWait = kind === "work" && budgetWaitOf(state, options);
  if (budgetWait) return budgetWait;
  if (Date.now() < state.nextActionAt)
    return { waitsFor: "It waits a little, because the action before it failed.", waitsUntil: state.nextActionAt };
  const running = runningWorkOf(state);
  if (running && !level) return { waitsFor: `It waits for "${running.title}" to end.` };
  if (interrupts && presence.typing) return { waitsFor: "It waits for you to stop typing." };
  if (interrupts && presence.activeTurn) return { waitsFor: "It waits for the running turn to end." };
  return { waitsFor: "It starts within a few seconds." };
}

function runningWorkOf({ actions }: InitiativeState): InitiativeAction | undefined {
  return actions.find(({ kind, status }) => status === "running" && (kind === "work" || kind === "learn"));
}

/** Running work may give back most of what is reserved for it, so the budget is not blamed while there is any. */
function budgetWaitOf(state: InitiativeState, { dailyTokens, workTokens }: InitiativeOptions): Wait | undefined {
  const needed = shortNumber(workTokens);
  if (workTokens > dailyTokens)
    return {
      waitsFor: `It waits for a larger daily budget: a worker needs ${needed} tokens, and the budget is ${shortNumber(dailyTokens)}.`,
    };
  const { spent, since } = budgetAt(state.budget, { tokenBudget: dailyTokens, budgetWindowMs: DAY_MS }, Date.now());
  const left = Math.max(0, dailyTokens - spent);
  if (left >= workTokens || runningWorkOf(state)) return undefined;
  return {
    waitsFor: `It waits for the daily budget to renew: a worker needs ${needed} tokens, and ${shortNumber(left)} are left.`,
    waitsUntil: since + DAY_MS,
  };
}
