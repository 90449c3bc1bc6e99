// Reads observations and experiences from the sessions' logs, so that it does not matter which process wrote them.

import { describeGoalEnd } from "../../../../shared/features/goals/state";
import type { SessionEvent } from "../../../../shared/protocol/events";
import type { SessionState } from "../../../../shared/protocol/session";
import { firstOf, textOfParts } from "../../../../shared/state/wording";
import { oneLine, truncateMiddle } from "../../../../shared/util/truncate";
import type { Services } from "../../../core/services";
import { Checkout } from "../../../platform/environment/checkout";
import { within } from "../../../platform/environment/paths";
import { readText } from "../../../platform/environment/text";
import type { StoredTrigger } from "../../../platform/store/triggers";
import { recordOf, saveRecord } from "./records";

const RECENT = { sessions: 200, events: 1000, triggers: 20 };
const MAX_README_BYTES = 1024 * 1024;

export interface ObservedEvent {
  id: string;
  /**
   * The type `correction` marks an experience to learn from: a correction by the user, or a failed check. Every other
   * type is an observation.
   */
  type: string;
  summary: string;
}

export class LogObserver {
  private revision = 0;
  /** The last event that has been read, by session. */
  private readonly seqs = new Map<string, number>();

  constructor(
    private readonly services: Services,
    private readonly project: string,
  ) {}

  /**
   * The stored position advances only after `record` has received everything. Ids are stable, so reading an event twice
   * does no harm.
   */
  async read(record: (observed: ObservedEvent) => Promise<unknown>): Promise<void> {
    const { store } = this.services;
    const { project } = this;
    const now = Date.now();
    const stored = await recordOf(store, project, "readAt");
    const revision = await store.revision();
    const since = stored ?? now;
    const changed = await store.sessions(
      { project, kinds: ["chat", "worker"], afterRevision: this.revision },
      RECENT.sessions,
    );
    if (this.seqs.size > 2 * RECENT.sessions) this.seqs.clear();
    let hasNewEvents = stored === undefined;

    for (const { state } of changed.filter(({ state }) => state.updatedAt >= since)) {
      const after = Math.max(this.seqs.get(state.sessionId) ?? 0, state.seq - RECENT.events);
      const events = await store.eventsAfter(state.sessionId, after, state.seq - after || 1);
      for (const event of events.filter(({ at }) => at >= since)) {
        const observed = await this.observe(state, event);
        if (observed) await record({ id: `${state.sessionId}:${event.id}`, ...observed });
        hasNewEvents ||= Boolean(observed);
      }
      this.seqs.set(state.sessionId, state.seq);
    }
    for (const trigger of await store.triggers.find(
      { project, fates: ["delivered", "routed", "declined"] },
      RECENT.triggers,
    )) {
      if ((trigger.settledAt ?? 0) < since) continue;
      await record({
        id: `trigger:${trigger.triggerId}`,
        type: "trigger",
        summary: summaryOfTrigger(trigger),
      });
      hasNewEvents = true;
    }
    if (hasNewEvents) await saveRecord(store, project, "readAt", now);
    this.revision = revision;
  }

  private async observe(state: SessionState, event: SessionEvent): Promise<Omit<ObservedEvent, "id"> | undefined> {
    const where = `In "${state.title}"`;
    const correction = await this.correctionIn(state, event);
    if (correction) return { type: "correction", summary: `${where}, ${correction}` };
    // Initiative does not observe the work that it has started itself.
    if (state.assignment?.actionId) return undefined;
    if (event.type === "goal.updated" && state.goal && ["complete", "blocked"].includes(event.changes.status ?? ""))
      return {
        type: "goal_ended",
        summary: `${where}: ${oneLine(state.goal.objective, 300)}\n${describeGoalEnd(state.goal)}`,
      };
    if (event.type !== "turn.ended" || event.status === "cancelled" || (state.goal && state.goal.status !== "complete"))
      return undefined;
    const earlier = await this.eventsBefore(state, event);
    const turnStart = earlier.findLastIndex(({ type }) => type === "turn.started");
    const turn = earlier.slice(Math.max(0, turnStart));
    const asked = turn.find((one) => one.type === "message.delivered");
    const reply = turn.findLast((one) => one.type === "model.replied");
    if (!reply && !event.error) return undefined;
    const lines = [
      `${where} a turn has ${event.status === "completed" ? "ended" : event.status}.`,
      asked?.message.source === "user" && `Asked: ${oneLine(asked.message.text, 400)}`,
      event.error?.message ?? (reply && `Answer: ${oneLine(textOfParts(reply.parts), 600)}`),
    ];
    return { type: event.error ? "turn_failed" : "turn_finished", summary: lines.filter(Boolean).join("\n") };
  }

  private async correctionIn(state: SessionState, event: SessionEvent): Promise<string | undefined> {
    switch (event.type) {
      case "approval.resolved": {
        if (event.decision !== "deny" || !event.note?.trim()) return undefined;
        const asked = (await this.eventsBefore(state, event))
          .filter((one) => one.type === "approval.requested")
          .find(({ approvalId }) => approvalId === event.approvalId);
        return `the user denied ${asked ? `${asked.toolName} ${oneLine(asked.subject, 300)}` : "a call"}, and said: ${event.note}`;
      }
      case "changes.discarded":
        return `the user dropped the agent's changes to ${firstOf(event.paths).join(", ")}.\n${truncateMiddle(event.dropped ?? "", 1500)}`.trim();
      case "checkpoint.restored": {
        const undone = await this.services.store.eventsOfType(state.sessionId, ["message.delivered"], event.toSeq);
        const asked = undone.find(
          ({ seq, message }) => seq < event.seq && message.source === "user" && !message.command,
        );
        const files = event.paths.length ? `, in ${firstOf(event.paths).join(", ")}` : "";
        return (
          asked && `the user rewound what the agent did${files}, for the request: ${oneLine(asked.message.text, 500)}`
        );
      }
      case "message.queued": {
        const comments = event.message.attachments.filter(({ comment }) => comment);
        const lines = comments.map(({ path, text, comment }) => `${path}: "${comment}" on: ${oneLine(text, 200)}`);
        return lines.length ? `the user commented in a review.\n${lines.join("\n")}` : undefined;
      }
      case "goal.checked":
        return event.passed || event.judged
          ? undefined
          : `the check ${state.goal?.check} failed:\n${truncateMiddle(event.output, 1000)}`;
      default:
        return undefined;
    }
  }

  private eventsBefore({ sessionId }: SessionState, { seq }: SessionEvent): Promise<SessionEvent[]> {
    const after = Math.max(0, seq - RECENT.events);
    return this.services.store.eventsAfter(sessionId, after, seq - after);
  }
}

/**
 * The work that initiative starts has more rights than an outsider has, so an outsider's text is left out of the
 * summary.
 */
function summaryOfTrigger({ source, fate, isOutside, modeLimit, text }: StoredTrigger): string {
  const outcome = fate === "declined" ? "and nobody has taken it up" : "and a worker has it";
  return `A trigger came from ${source}, ${outcome}.${isOutside || modeLimit ? "" : `\n${oneLine(text, 500)}`}`;
}

/** The id names the latest commit, so opening the project counts once for each commit. */
export async function projectOpenedEvent({ environment }: Services, project: string): Promise<ObservedEvent> {
  const commits = await new Checkout(environment, project)
    .list(["log", "--max-count=5", "--format=%h %s"])
    .catch(() => []);
  const names = (await environment.listFolder({ path: project })).filter((name) => name !== ".git");
  const path = names.find((name) => /^readme(\.|$)/i.test(name));
  const readme = path
    ? await readText(environment, { from: project, path, maxBytes: MAX_README_BYTES }).catch(() => undefined)
    : undefined;
  const lines = [
    "The user has opened the project, and has given no task yet.",
    `Files: ${firstOf(names, 30).join(", ") || "none"}`,
    commits.length > 0 && `Latest commits: ${commits.map((line) => oneLine(line, 80)).join("; ")}`,
    readme && within(project, readme.path) && `README: ${oneLine(readme.text, 900)}`,
  ];
  return {
    id: `opened:${commits[0]?.split(" ", 1).join() ?? ""}`,
    type: "project_opened",
    summary: lines.filter(Boolean).join("\n"),
  };
}
