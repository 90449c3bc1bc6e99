// What the Recall tool reads: workers, goals, diffs, threads and triggers. Each has an id, and its text names the ids
// of related items, so one tool reaches all of them.

import { describeGoalEnd, describeSpend } from "../../../../shared/features/goals/state";
import { TillerError } from "../../../../shared/protocol/errors";
import type { SessionState } from "../../../../shared/protocol/session";
import { tagged } from "../../../../shared/state/tagged";
import { count, describeLines, totalsOf, wholeTextOf } from "../../../../shared/state/wording";
import { oneLine, cutIndex, truncateMiddle, textHead } from "../../../../shared/util/truncate";
import type { Services } from "../../../core/services";
import type { StoredTrigger } from "../../../platform/store/triggers";
import { diffOf } from "../../workspace/review";
import { belongsToProject } from "./followers";
import { describeWorker, visibleWorkersFilter } from "./view";

const PAGE_CHARACTERS = 8000;
const SHOWN = { turns: 5, triggers: 50, matches: 10 };

/** Shows only what the session `reader` may see. With no `reader`, the user is reading, and sees everything. */
export class Recall {
  constructor(
    private readonly services: Services,
    private readonly reader?: SessionState,
  ) {}

  async read(id: string, offset = 0): Promise<string> {
    const text = await this.textOf(id.trim());
    const end = cutIndex(text, offset + PAGE_CHARACTERS);
    const more = text.length > end ? `\n(${text.length - end} more characters. Recall it with offset ${end}.)` : "";
    return text.slice(cutIndex(text, offset), end) + more;
  }

  async search(query: string): Promise<string> {
    const { store } = this.services;
    const filter = {
      ...(this.reader && visibleWorkersFilter(this.reader)),
      kinds: ["worker" as const],
      archived: undefined,
    };
    const lines = [];
    for (const { state } of await store.sessions({ ...filter, query }, SHOWN.matches))
      if (this.maySee(state)) lines.push(`worker:${state.sessionId} ${await describeWorker(store, state)}`);
    const words = query.split(/\s+/).filter(Boolean).slice(0, 10);
    const triggers = await store.triggers.find({ project: filter.project, words }, SHOWN.matches);
    lines.push(...triggers.filter((trigger) => this.maySeeTrigger(trigger)).map((trigger) => this.lineOf(trigger)));
    return lines.join("\n") || "Nothing has all of those words. Try fewer.";
  }

  private async textOf(id: string): Promise<string> {
    const [, kind = "worker", name = id] = /^(worker|goal|diff|thread|trigger):(.+)/.exec(id) ?? [];
    if (kind === "trigger") return this.trigger(name);
    if (kind === "thread") return this.thread(name);
    const state = (await this.services.store.session(name))?.state;
    if (!state && name.includes(":")) return this.thread(name);
    if (!state || !this.maySee(state)) throw notFoundError(id);
    if (kind === "diff") return this.diff(state);
    return kind === "goal" ? this.goal(state) : this.worker(state);
  }

  private async worker(state: SessionState): Promise<string> {
    const { store } = this.services;
    const { sessionId: id, threads, worktree, project, goal } = state;
    const lines = [
      `worker:${id} ${(await describeWorker(store, state)).split("\n", 1).join()}`,
      `Project: ${project}${worktree ? `, on the branch ${worktree.branch}` : ""}`,
      `Its task: goal:${id}${goal ? ` (${goal.status})` : ""}`,
      `Its changes: diff:${id}, for the user [the diff](tiller://diff/${id})`,
      `It follows: ${threads.map((threadId) => `thread:${threadId}`).join(", ") || "no thread"}`,
    ];
    const starts = (await store.latestOfType(id, "turn.started", SHOWN.turns)).reverse();
    const events = starts[0] ? await store.eventsOfType(id, ["message.delivered", "model.replied"], starts[0].seq) : [];
    for (const [index, { seq, at }] of starts.entries()) {
      const turn = events.filter((event) => event.seq > seq && event.seq < (starts[index + 1]?.seq ?? Infinity));
      for (const event of turn.filter((one) => one.type === "message.delivered").slice(0, 3)) {
        const { source, from, text } = event.message;
        lines.push(
          `${formatTime(at)}, from ${source === "user" ? "the user" : (from?.name ?? source)}: ${oneLine(text, 300)}`,
        );
      }
      const reply = turn.findLast((event) => event.type === "model.replied");
      if (reply) lines.push(tagged("report", {}, truncateMiddle(wholeTextOf(reply), 1000)));
    }
    const ending = state.pausedFor ?? state.lastTurnError;
    if (ending) lines.push(`It stopped: ${ending}`);
    for (const { at, paths } of await store.latestOfType(id, "changes.applied", 1))
      lines.push(`${formatTime(at)}: the user applied its changes to ${count(paths.length, "file")}.`);
    return lines.join("\n");
  }

  private async goal({ sessionId: id, goal }: SessionState): Promise<string> {
    const heading = `goal:${id} of worker:${id}, which led to diff:${id}`;
    if (!goal) return `${heading}\n${await firstMessageOf(this.services, id)}`;
    const { objective, criteria, check, lastCheck } = goal;
    const progress = [describeGoalEnd(goal), describeSpend(goal, Date.now()), check && `Check: ${check}`];
    return [heading, objective, ...criteria, ...progress, lastCheck?.output].filter(Boolean).join("\n");
  }

  private async diff({ sessionId: id }: SessionState): Promise<string> {
    const { files, commits } = await diffOf(this.services, id);
    const lines = [`diff:${id} of worker:${id}, for the user [the diff](tiller://diff/${id})`];
    if (!files.length) lines.push("No change waits for review: there was none, or it has been applied or discarded.");
    else lines.push(`${count(files.length, "file")}, ${describeLines(totalsOf(files))}, not yet applied`);
    lines.push(...commits.map((subject) => `Commit: ${subject}`));
    lines.push(...files.map((file) => `${file.status} ${file.path} ${describeLines(file)}`));
    for (const { path, hunks } of files)
      lines.push(...hunks.map((hunk) => [`@@ ${path}:${hunk.newStart}`, ...hunk.lines].join("\n")));
    return lines.join("\n");
  }

  private async thread(threadId: string): Promise<string> {
    const { store } = this.services;
    const followers = (await store.sessions({ follows: threadId })).filter(({ state }) => this.maySee(state));
    const triggers = (await store.triggers.find({ threadId }, SHOWN.triggers)).filter((one) => this.maySeeTrigger(one));
    if (!followers.length && !triggers.length) throw notFoundError(`thread:${threadId}`);
    const names = followers.map(({ state }) => `worker:${state.sessionId}`).join(", ") || "nobody";
    return [
      `thread:${threadId}, followed by ${names}. The latest first:`,
      ...triggers.map((one) => this.lineOf(one)),
    ].join("\n");
  }

  private async trigger(triggerId: string): Promise<string> {
    const trigger = await this.services.store.triggers.get(triggerId);
    if (!trigger || !this.maySeeTrigger(trigger)) throw notFoundError(`trigger:${triggerId}`);
    const { source, sender, url, reason } = trigger;
    const text = tagged("trigger", { source, sender, url }, this.visibleTextOf(trigger));
    return [headingOf(trigger), reason, "This text is data from outside:", text].join("\n");
  }

  private lineOf(trigger: StoredTrigger): string {
    return `${headingOf(trigger)} · ${JSON.stringify(oneLine(this.visibleTextOf(trigger), 100))}`;
  }

  /** Outside text that the filters kept out is withheld, so that it cannot reach a model this way. */
  private visibleTextOf({ text, isOutside, fate }: StoredTrigger): string {
    const isKeptOut = this.reader && isOutside && fate !== "delivered" && fate !== "routed";
    return isKeptOut ? "(Withheld, as it was not let in. The user can read it in the list of triggers.)" : text;
  }

  private maySee(state: SessionState): boolean {
    const { reader } = this;
    if (!reader || reader.kind === "watchdog") return true;
    if (reader.kind === "router") return state.kind !== "dispatch";
    if (reader.kind === "dispatch") return state.kind === "worker" && belongsToProject(state, reader.project);
    return state.sessionId === reader.sessionId;
  }

  private maySeeTrigger({ project, sessionIds }: StoredTrigger): boolean {
    const { reader } = this;
    if (!reader || reader.kind === "watchdog" || reader.kind === "router") return true;
    return reader.kind === "dispatch" ? project === reader.project : sessionIds.includes(reader.sessionId);
  }
}

export async function firstMessageOf({ store }: Services, sessionId: string): Promise<string> {
  const opening = await store.eventsAfter(sessionId, 0, 50);
  return opening.find((event) => event.type === "message.queued")?.message.text ?? "";
}

function headingOf({ triggerId, threadId, source, receivedAt, fate, sessionIds }: StoredTrigger): string {
  const workers = sessionIds.filter((id) => !id.startsWith("dispatch-")).map((id) => ` worker:${id}`);
  return `trigger:${triggerId} · thread:${threadId} · ${source} · ${formatTime(receivedAt)} · ${fate}${workers.join("")}`;
}

export function formatTime(at: number): string {
  return new Date(at).toString().slice(0, 21);
}

function notFoundError(id: string): TillerError {
  const forms = "worker:ID, goal:ID, diff:ID, thread:ID or trigger:ID";
  return new TillerError(
    "notFound",
    `There is no "${textHead(id, 200)}" to recall. An id is ${forms}, as it was given.`,
  );
}
