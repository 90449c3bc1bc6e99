// Unattended work pauses at a default budget, and the user can resume it.

import type { Need } from "../../../../shared/features/router/protocol";
import type { spendMethods } from "../../../../shared/features/spend/protocol";
import { spendPauseOf } from "../../../../shared/features/spend/state";
import { TillerError, type PauseScope } from "../../../../shared/protocol/errors";
import type { Draft } from "../../../../shared/protocol/events";
import type { SessionState } from "../../../../shared/protocol/session";
import { NO_SPEND } from "../../../../shared/state/spend";
import { count } from "../../../../shared/state/wording";
import type { Feature } from "../../../core/feature";
import type { Services } from "../../../core/services";
import { postMessage } from "../../../core/sessions/post";
import type { Hosts } from "../../../platform/store/hosts";
import { automationPause, defaultBudgets } from "./budgets";

const RESUME_PROMPT = "The work was paused at its budget, and the user has let it go on. Continue where you left off.";

export { automationPause };

export interface Spend extends Feature<keyof typeof spendMethods> {
  /** Everything that triggers and initiative have started pauses together, and is one item in Needs You. */
  needs: () => Promise<Need[]>;
}

/** `onAutomationResumed` delivers the triggers that were held during the pause. */
export function spend(services: Services, onAutomationResumed: () => Promise<unknown>): Spend {
  const { store, log, hosts } = services;

  async function pausedAutomation(): Promise<SessionState[]> {
    const failed = await store.sessions({
      kinds: ["chat", "worker", "dispatch"],
      statuses: ["failed"],
      archived: false,
    });
    return failed.map(({ state }) => state).filter(({ spendPause }) => spendPause?.scope === "automation");
  }

  async function resumeSession(sessionId: string, scope: PauseScope): Promise<string[]> {
    const { events } = await log.append(sessionId, (state) =>
      spendPauseOf(state)?.scope === scope ? resumeEvents(hosts, state, scope) : [],
    );
    return events.some(({ type }) => type === "spend.resumed") ? [sessionId] : [];
  }

  async function resumeAutomation(): Promise<string[]> {
    const isSpent = Boolean(await automationPause(services));
    const paused = await pausedAutomation();
    if (!isSpent && !paused.length)
      throw new TillerError("alreadyResolved", "Triggers and initiative are not paused, so nothing was changed.");
    if (isSpent) await store.writeSpending(({ spending }) => spending.setOfAutomation(NO_SPEND));
    const resumed = [];
    for (const { sessionId } of paused.sort((a, b) => a.createdAt - b.createdAt))
      resumed.push(...(await resumeSession(sessionId, "automation")));
    await onAutomationResumed();
    return resumed;
  }

  return {
    name: "spend",
    methods: {
      routes: ["spend/*"],
      table: async () => (await import("../../../../shared/features/spend/protocol")).spendMethods,
      handlers: () => ({
        async "spend/resume"({ sessionId }) {
          if (sessionId === undefined) return { sessionIds: await resumeAutomation() };
          const state = await log.state(sessionId);
          const scope = state.lineage ? undefined : spendPauseOf(state)?.scope;
          if (!scope) throw new TillerError("alreadyResolved", "That session has not paused at a budget.");
          return { sessionIds: await (scope === "automation" ? resumeAutomation() : resumeSession(sessionId, scope)) };
        },
      }),
    },
    budgets: defaultBudgets(services),

    async needs() {
      // A broken settings file must not hide the other needs. The next turn reports it.
      const reason = await automationPause(services).catch(() => undefined);
      const paused = await pausedAutomation();
      if (!reason && !paused.length) return [];
      const triggers = await store.triggers.count({ fates: ["pending"] });
      const waiting = [paused.length && count(paused.length, "session"), triggers && count(triggers, "trigger")];
      const detail = [
        reason ?? "They paused at their daily budget.",
        waiting.some(Boolean) && `Waiting: ${waiting.filter(Boolean).join(" and ")}.`,
      ];
      const { updatedAt } = await store.spending.ofAutomation();
      return [
        {
          needId: "spend:automation",
          kind: "spend",
          title: "Triggers and initiative",
          detail: detail.filter(Boolean).join(" "),
          project: "",
          since: Math.min(updatedAt, ...paused.map(({ activeAt }) => activeAt)),
          isDismissible: false,
        },
      ];
    },
  };
}

/**
 * The message does not come from the user, so resuming does not lift a limit that a trigger has put on the session's
 * mode.
 */
function resumeEvents(hosts: Hosts, { goal }: SessionState, scope: PauseScope): Draft[] {
  const resumed: Draft = { type: "spend.resumed", scope };
  if (goal?.isPausedForSpend)
    return [
      resumed,
      { type: "goal.updated", changes: { status: "active" } },
      postMessage(hosts, { source: "goal", text: RESUME_PROMPT }),
    ];
  const from = { id: "spend", name: "Budget" };
  return [resumed, postMessage(hosts, { source: "task", from, outcome: "Renewed", text: RESUME_PROMPT })];
}
