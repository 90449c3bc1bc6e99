// A suggestion is a message, a question or queued work, to which the user can respond.

import { DISMISSED } from "../../../../shared/features/initiative/coordinators/initiative-actions";
import type { InitiativeAction, Suggestion } from "../../../../shared/features/initiative/protocol";
import { TillerError } from "../../../../shared/protocol/errors";
import type { Params } from "../../../../shared/protocol/methods";
import { oneLine } from "../../../../shared/util/truncate";
import { withoutSecrets } from "../../../platform/secrets/masker";
import type { Store } from "../../../platform/store/store";
import { startWorkers } from "../../agents/router";
import type { ProjectCoordinators } from "./coordinators";
import { initiativeSessionIdOf, recordOf } from "./records";
import type { CoordinatorRegistry } from "./registry";
import { markRead, saveSuggestion, suggestionOf } from "./shares";

const ACCEPTED = "The user accepted it, and a worker has it.";

type Request = Omit<Params<"initiative/respond">, "cwd">;

export async function suggestionsOf(store: Store, project: string, actions: InitiativeAction[]): Promise<Suggestion[]> {
  const queued = actions.filter(({ kind, status }) => kind === "work" && status === "queued").map(suggestionOf);
  return [...queued, ...((await recordOf(store, project, "suggestions")) ?? [])].sort((a, b) => b.at - a.at);
}

/** Responses are taken one at a time, so that a double click starts one worker. */
export function respond(registry: CoordinatorRegistry, project: string, request: Request): Promise<Suggestion> {
  const { services, onChange } = registry.dependencies;
  const { suggestionId, response: kind, text = "" } = request;
  return services.locks.run(`suggestions of ${project}`, async () => {
    if (kind === "answer" && !text) throw new TillerError("invalidParams", "The answer is empty.");
    const coordinators = await registry.require(project, { evenIfOff: kind !== "answer" });
    const { actions } = coordinators.initiative.state;
    const suggestion = (await suggestionsOf(services.store, project, actions)).find(({ id }) => id === suggestionId);
    if (!suggestion)
      throw new TillerError("notFound", `There is no suggestion "${suggestionId}". List them with initiative/get.`);
    if (suggestion.response) throw new TillerError("alreadyResolved", "You have responded to that already.");

    let workerId: string | undefined;
    if (kind === "accept") workerId = await accept(registry, coordinators, project, suggestion, text);
    else if (kind === "answer") await answer(coordinators, suggestion, text);
    else await noteResponse(coordinators, suggestion, DISMISSED, "cancelled");

    const responded = { ...suggestion, response: { kind, text: withoutSecrets(text), at: Date.now(), workerId } };
    await services.store.write((locked) => saveSuggestion(locked, project, responded));
    await markRead(services, project, [suggestionId]);
    if (kind === "answer") registry.startRound(coordinators);
    onChange();
    return responded;
  });
}

/** Work also leaves the queue, with the status `to`. */
function noteResponse(
  { initiative }: ProjectCoordinators,
  { id, kind }: Suggestion,
  outcome: string,
  to: InitiativeAction["status"],
): Promise<void> {
  return initiative.noteResponse(id, outcome, kind === "work" ? { from: "queued", to } : undefined);
}

/** Work leaves the queue before its worker starts, so that initiative does not start it too. */
async function accept(
  { dependencies: { services, createWorktree } }: CoordinatorRegistry,
  coordinators: ProjectCoordinators,
  project: string,
  suggestion: Suggestion,
  note: string,
): Promise<string> {
  const { id: actionId, kind, title, text, reason } = suggestion;
  const opening =
    kind === "ask"
      ? "Tiller asked the user the question below, and the user told it to go ahead. Do the work that this calls for."
      : "Tiller suggested what follows, and the user has accepted it. Do the work that it calls for.";
  const task = [opening, text, reason && `Why: ${reason}`, note && `The user adds: ${note}`].filter(Boolean);
  const from = { id: initiativeSessionIdOf(project), name: "Tiller, on its own initiative" };
  await noteResponse(coordinators, suggestion, ACCEPTED, "completed");
  try {
    const [{ sessionId }] = await startWorkers(services, createWorktree, {
      cwd: project,
      title,
      options: { metadata: { actionId } },
      actionId,
      message: { source: "agent", from, text: task.join("\n\n") },
    });
    return sessionId;
  } catch (error) {
    const back = kind === "work" ? ({ from: "completed", to: "queued" } as const) : undefined;
    await coordinators.initiative.noteResponse(actionId, "", back);
    throw error;
  }
}

/** Queued work that gets an answer is withdrawn, so that the next decision can plan it again in that light. */
async function answer(coordinators: ProjectCoordinators, suggestion: Suggestion, text: string): Promise<void> {
  const { initiative } = coordinators;
  const said = withoutSecrets(text);
  await noteResponse(coordinators, suggestion, `The user answered: ${said}`, "cancelled");
  const summary = `The user has answered "${oneLine(suggestion.text, 400)}" with: ${said}`;
  await initiative.observe({ id: `answer:${suggestion.id}`, type: "user_answered", summary });
  await initiative.endCooldown();
}
