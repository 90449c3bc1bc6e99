// The Global Assistant and each project's manager: sessions that read definitions, and change them only by proposal.

import type { assistantMethods } from "../../../../../shared/features/graphs/definitions";
import { TillerError } from "../../../../../shared/protocol/errors";
import type { SessionState } from "../../../../../shared/protocol/session";
import type { Handlers } from "../../../../core/server";
import type { Services } from "../../../../core/services";
import { createSession, type CreateWorktree } from "../../../../core/sessions/create";
import { projectAt } from "../../../../core/sessions/renamed-folders";
import prompt from "./prompt.md";

const TOOLS = [
  "LookUpFeature",
  "ReadDefinitions",
  "FindUses",
  "ProposeDefinition",
  "ProposeDeletion",
  "AskUserQuestion",
  "ReadOutput",
];

export function handlers(
  services: Services,
  createWorktree: CreateWorktree,
): Pick<Handlers, keyof typeof assistantMethods> {
  const { store, log, locks } = services;
  /** A number that rises each time a session is chosen, so the highest marks the active session. */
  const activationOf = ({ metadata }: SessionState): number => Number(metadata.activation) || 0;

  /** The assistant's sessions, with the active one first. */
  async function sessionsOf(cwd: string | undefined): Promise<SessionState[]> {
    const project = await projectAt(services, cwd);
    const found = await store.sessions({ project, kinds: [cwd ? "manager" : "assistant"], archived: false });
    return found.map(({ state }) => state).sort((a, b) => activationOf(b) - activationOf(a));
  }

  async function activate(cwd: string | undefined, chosen: string | undefined, isNew?: boolean): Promise<string> {
    const all = await sessionsOf(cwd);
    const [active] = all;
    const activation = active ? activationOf(active) + 1 : 1;
    if (chosen && !isNew) {
      if (!all.some(({ sessionId }) => sessionId === chosen))
        throw new TillerError("notFound", `"${chosen}" is not one of this assistant's sessions, or it is archived.`);
      await log.append(chosen, ({ metadata }) => [
        { type: "session.updated", changes: { metadata: { ...metadata, activation } } },
      ]);
      return chosen;
    }
    if (active && !isNew) return active.sessionId;
    const name = cwd ? "Project Manager" : "Global Assistant";
    const agent = { name, instructions: prompt.trim(), promptMode: "replace" as const, tools: TOOLS };
    return (
      await createSession(
        services,
        createWorktree,
        { cwd, agent, metadata: { activation } },
        cwd ? "manager" : "assistant",
      )
    ).sessionId;
  }

  return {
    "assistant/open": ({ cwd, sessionId: chosen, isNew }) =>
      locks.run("assistants", async () => ({
        sessionId: await activate(cwd, chosen, isNew),
        sessions: (await sessionsOf(cwd)).map(({ sessionId, title }) => ({ sessionId, title })),
      })),
  };
}
