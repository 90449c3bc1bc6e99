import { budgetAt } from "../../../../shared/features/initiative/coordinators/budget";
import type { InitiativeStatus } from "../../../../shared/features/initiative/protocol";
import type { Need } from "../../../../shared/features/router/protocol";
import type { Services } from "../../../core/services";
import type { ProjectCoordinators } from "./coordinators";
import { configuredProjects, optionsOf } from "./options";
import { recordOf, loadSavedStates } from "./records";
import { isOpenQuestion } from "./shares";
import { suggestionsOf } from "./suggestions";
import { DAY_MS, waitOf } from "./waits";

const RECENT_WORKERS = 200;

export async function statusOf(
  services: Services,
  project: string,
  coordinators: ProjectCoordinators | undefined,
): Promise<InitiativeStatus> {
  const { store } = services;
  const options = await optionsOf(services, project);
  const { initiative, learning, evolution } = coordinators
    ? {
        initiative: coordinators.initiative.state,
        learning: coordinators.learning.state,
        evolution: coordinators.evolution.state,
      }
    : await loadSavedStates(store, project);
  const budget =
    initiative && budgetAt(initiative.budget, { tokenBudget: options.dailyTokens, budgetWindowMs: DAY_MS }, Date.now());
  const workers = initiative?.actions.length
    ? await store.sessions({ project, kinds: ["worker"] }, RECENT_WORKERS)
    : [];
  const workerIdOf = (id: string): string | undefined =>
    workers.find(({ state }) => state.assignment?.actionId === id)?.state.sessionId;
  return {
    project,
    options,
    spent: budget?.spent ?? 0,
    renewsAt: budget?.spent ? budget.since + DAY_MS : null,
    problem: initiative?.lastError ?? learning?.lastError ?? evolution?.lastError ?? null,
    observations: initiative?.observations.toReversed() ?? [],
    decisions: initiative?.decisions.toReversed() ?? [],
    actions:
      initiative?.actions.toReversed().map((action) => ({
        ...action,
        ...waitOf(action, initiative, options, coordinators?.presence()),
        workerId: workerIdOf(action.id),
      })) ?? [],
    suggestions: await suggestionsOf(store, project, initiative?.actions ?? []),
    inbox: (await recordOf(store, project, "inbox")) ?? [],
    isAwaitingEvidence: learning?.status === "awaiting_evidence",
    experiences: learning?.experiences.toReversed() ?? [],
    reflections: learning?.reflections.toReversed() ?? [],
    candidates:
      evolution?.candidates.toReversed().map(({ baseline: _baseline, change: _change, ...candidate }) => candidate) ??
      [],
  };
}

/** Turning initiative off takes its questions out of Needs You. */
export async function openQuestions(services: Services): Promise<Need[]> {
  const needs: Need[] = [];
  for (const [project, { options }] of await configuredProjects(services)) {
    const suggestions = (options.enabled && (await recordOf(services.store, project, "suggestions"))) || [];
    for (const { id: suggestionId, title, text: detail, at: since } of suggestions.filter(isOpenQuestion)) {
      const fields = { title, detail, project, since, suggestionId };
      needs.push({ needId: `suggestion:${suggestionId}`, kind: "suggestion", ...fields, isDismissible: true });
    }
  }
  return needs;
}

export async function actionsToReview(
  services: Services,
  coordinatorsOf: (project: string) => ProjectCoordinators | undefined,
): Promise<Need[]> {
  const needs: Need[] = [];
  for (const project of (await configuredProjects(services)).keys()) {
    const { actions = [] } =
      coordinatorsOf(project)?.initiative.state ?? (await recordOf(services.store, project, "initiative")) ?? {};
    const toReview = actions.filter(({ status }) => status === "needs_review");
    for (const { id: actionId, title, outcome: detail, at: since } of toReview)
      needs.push({
        needId: `action:${actionId}`,
        kind: "action",
        title,
        detail,
        project,
        since,
        actionId,
        isDismissible: false,
      });
  }
  return needs;
}
