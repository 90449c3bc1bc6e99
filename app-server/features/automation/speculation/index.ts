// Speculation tries a fix that nobody asked for, as a goal in a throwaway worktree, and shows it only if its check
// passes.

import type { SessionState } from "../../../../shared/protocol/session";
import { codingAgent } from "../../../core/agent/coding-agent";
import type { AgentHooks } from "../../../core/agent/step";
import type { Feature } from "../../../core/feature";
import type { Services } from "../../../core/services";
import type { CreateWorktree } from "../../../core/sessions/create";
import { serverLog } from "../../../platform/server-log";
import type { StoredTrigger } from "../../../platform/store/triggers";
import { releaseObjects, removeIfClean } from "../../workspace/worktrees";

export type Speculate = (trigger: StoredTrigger) => Promise<{ sessionId: string } | { refusal: string }>;

const NOTE =
  "Nobody asked for this work, and nobody can be asked anything. Commands run in a sandbox, with no network and writes only in this worktree. Make the smallest change that fixes the cause, and do not weaken the check or its tests. If there is no such fix, say so and change nothing. End with two sentences on the cause and the fix.";

export interface Speculation extends Feature {
  speculate: Speculate;
}

/** The agent gets the hooks of `features` and no others. None of them may act outside the session's worktree. */
export function speculation(services: Services, createWorktree: CreateWorktree, features: Feature[]): Speculation {
  const { store } = services;
  const removals = new Map<string, Promise<void>>();

  function removeIfDropped(state: SessionState): void {
    const { sessionId, archived, worktree } = state;
    const isDropped = archived && state.speculation === "dropped" && !worktree?.isRemoved;
    if (!isDropped || removals.has(sessionId)) return;
    const removal = removeIfClean(services, state, { drops: "unapplied" })
      .then(({ work }) => (work.length ? undefined : releaseObjects(services, state)))
      .catch((error: unknown) => serverLog(`Cannot remove the worktree of ${sessionId}`, error))
      .finally(() => removals.delete(sessionId));
    removals.set(sessionId, removal);
  }

  const idle = (): Promise<unknown> => Promise.all(removals.values());
  const role: AgentHooks = { toolset: () => ({ context: () => [{ key: "role", text: NOTE }] }) };

  return {
    name: "speculation",
    kinds: {
      speculation: {
        agent: codingAgent([...features.map(({ hooks }) => hooks), role]),
        pool: "background",
        // A speculation that has been offered has the user's attention, so it may ask.
        restrictions: (state) => ({ isSandboxed: true, isUnattended: state.speculation !== "offered" }),
      },
    },
    react: (state, events, batch) =>
      state.kind === "speculation" ? import("./outcome").then(({ react }) => react(state, events, batch)) : undefined,
    onChange({ state, events }) {
      if (events.length) removeIfDropped(state);
    },
    idle,
    close: idle,

    async speculate(trigger) {
      const { speculation: settings } = (await services.settings.user()).settings;
      if (!settings?.enabled || !trigger.check || trigger.isOutside) return { refusal: "Speculation is off." };
      // Speculations start one at a time, so that each one counts all the earlier ones.
      return services.locks.run("speculations", async () => {
        const earlier = (await store.sessions({ kinds: ["speculation"] })).map(({ state }) => state);
        // A process may have died after it dropped a speculation and before it removed the worktree.
        earlier.forEach(removeIfDropped);
        return (await import("./start")).startSpeculation(services, createWorktree, settings, trigger, earlier);
      });
    },
  };
}
