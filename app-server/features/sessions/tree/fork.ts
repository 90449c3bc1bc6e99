import { randomUUID } from "node:crypto";
import type { StableMessage } from "../../../../shared/features/tree/protocol";
import { TillerError } from "../../../../shared/protocol/errors";
import type { Draft, SessionEvent } from "../../../../shared/protocol/events";
import type { Params, Result } from "../../../../shared/protocol/methods";
import type { SessionState } from "../../../../shared/protocol/session";
import { SessionOptions, SessionOrigin } from "../../../../shared/protocol/session-options";
import { isOnPath, pathTo } from "../../../../shared/state/path";
import { NO_USAGE } from "../../../../shared/state/session";
import { startOf, textOfParts } from "../../../../shared/state/wording";
import { truncate } from "../../../../shared/util/truncate";
import type { Services } from "../../../core/services";
import { withoutUndefined, type CreateWorktree } from "../../../core/sessions/create";
import { requireNotCoordinator, requireWritable } from "../../../core/sessions/guards";
import { readPath } from "../../../core/sessions/read-path";
import { copyShellValues } from "../../../core/sessions/shell";

/** This leaves room for the ending, within the limit of a title. */
const MAX_COPIED_TITLE = 180;

export type MessageEvent = SessionEvent<"message.delivered" | "model.replied">;

/** All the messages in a log, including those that were rewound. */
export async function messagesOf({ store }: Services, sessionId: string): Promise<MessageEvent[]> {
  const events = await store.eventsOfType(sessionId, ["message.delivered", "model.replied"]);
  return events.filter((event) => event.type === "model.replied" || !event.message.command);
}

/** The messages that a fork can start from: the user's, and the replies that call no tool. */
export async function stableMessages(services: Services, sessionId: string): Promise<StableMessage[]> {
  const state = await services.log.state(sessionId);
  const path = pathTo(state, state.seq);
  return (await messagesOf(services, sessionId)).flatMap((event): StableMessage[] => {
    const messageId = String(event.seq);
    if (!isOnPath(path, event)) return [];
    if (event.type === "message.delivered") return [{ messageId, role: "user", text: startOf(event.message.text) }];
    return callsOf(event).length ? [] : [{ messageId, role: "assistant", text: startOf(textOfParts(event.parts)) }];
  });
}

/** The copy has a log of its own, so it outlives the session that it came from. */
export async function copySession(
  services: Services,
  createWorktree: CreateWorktree,
  how: "fork" | "clone",
  { sessionId: sourceId, messageId, label = "", ...chosen }: Params<"session/fork">,
): Promise<Result<"session/fork">> {
  const { log, models, settings } = services;
  const source = await log.recover(sourceId);
  requireWritable(services, source);
  requireNotCoordinator(source, "be copied");
  if (chosen.model) models.find((await settings.user()).settings, chosen.model);
  const events = await eventsUpTo(services, source, messageId);

  const { notices = [], ...place } = source.worktree
    ? await createWorktree({ cwd: source.cwd, like: source })
    : { workDir: source.workDir };
  const forkedFrom = {
    sessionId: sourceId,
    seq: events.at(-1)?.seq ?? 0,
    rootId: source.forkedFrom?.rootId ?? sourceId,
  };
  // A copy of a worker or a speculation is an ordinary chat, which does not report to the Router.
  const kind = source.kind === "worker" || source.kind === "speculation" ? "chat" : source.kind;
  const created: Draft<"session.created"> = {
    type: "session.created",
    ...SessionOrigin.parse(source),
    ...place,
    kind,
    forkedFrom: how === "fork" ? forkedFrom : null,
    ...SessionOptions.parse(source),
    ...withoutUndefined(chosen),
    title: await titleOfCopy(services, source, how === "fork" ? "fork" : "copy"),
    label,
    pinned: false,
    archived: false,
  };
  const text = `${how === "fork" ? "Forked" : "Cloned"} from "${source.label || source.title}". No file was changed.`;
  const sessionId = randomUUID();
  await copyShellValues(services.environment, sourceId, sessionId, events);
  await log.create(sessionId, created, [...copiesOf(events), { type: "notice.added", text }, ...notices]);
  return { sessionId, workDir: place.workDir };
}

/** Returns "TITLE (fork)", or "TITLE (fork 2)" and so on if the project has that title already. */
async function titleOfCopy({ store }: Services, { title, project }: SessionState, word: string): Promise<string> {
  if (!title) return "";
  const base = truncate(title.replace(/ \((fork|copy)( \d+)?\)$/, ""), MAX_COPIED_TITLE);
  const taken = new Set((await store.sessions({ project, query: word })).map(({ state }) => state.title));
  let candidate = `${base} (${word})`;
  for (let number = 2; taken.has(candidate); number++) candidate = `${base} (${word} ${number})`;
  return candidate;
}

/**
 * The events to copy. A reply's tool calls are copied with their results. If no message is named, a reply that still
 * waits for results is left out.
 */
async function eventsUpTo(
  { store }: Services,
  state: SessionState,
  messageId: string | undefined,
): Promise<SessionEvent[]> {
  if (messageId === undefined) {
    const events = await readPath(store, state, state.seq);
    if (!state.turn?.calls.length) return events;
    const lastReply = events.findLastIndex(({ type }) => type === "model.replied");
    return events.slice(0, lastReply);
  }
  const all = await store.eventsAfter(state.sessionId, 0);
  const named = all.find((event) => {
    if (event.type !== "message.delivered" && event.type !== "model.replied") return false;
    return [event.id, String(event.seq), `#${event.seq}`, "message" in event && event.message.messageId].includes(
      messageId,
    );
  });
  if (!named)
    throw new TillerError(
      "notFound",
      `This session has no message "${messageId}". /session tree and session/messages list them.`,
    );
  const results = callsOf(named).map(
    (callId) =>
      all.find((event) => event.type === "tool.finished" && event.seq > named.seq && event.callId === callId)?.seq ??
      Infinity,
  );
  if (results.includes(Infinity))
    throw new TillerError("turnRunning", "That reply's calls have not ended. Wait, or name an earlier message.");
  const path = pathTo(state, Math.max(named.seq, ...results));
  return all.filter((event) => isOnPath(path, event));
}

function callsOf(event: SessionEvent): string[] {
  return event.type === "model.replied"
    ? event.parts.flatMap((part) => (part.type === "toolCall" ? part.call.callId : []))
    : [];
}

const COPIED = new Set<SessionEvent["type"]>([
  "prompt.prepared",
  "context.added",
  "context.compacted",
  "context.resultsCleared",
  "message.delivered",
  "model.replied",
  "model.retrying",
  "tool.started",
  "tool.finished",
  "shell.changed",
]);

/** Copies only the conversation. Spend, approvals and checkpoints stay with the original session. */
function copiesOf(events: SessionEvent[]): Draft[] {
  const kept = events.filter((event) => COPIED.has(event.type) && !("message" in event && event.message.command));
  // The copies are numbered from 2, since `session.created` comes first.
  const renumbered = (seq: number): number => 2 + kept.filter((event) => event.seq < seq).length;
  return kept.map(({ seq: _seq, id: _id, parentId: _parent, ...draft }): Draft => {
    if (draft.type === "context.compacted") return { ...draft, keptFromSeq: renumbered(draft.keptFromSeq) };
    if (draft.type === "context.resultsCleared") return { ...draft, beforeSeq: renumbered(draft.beforeSeq) };
    return "usage" in draft ? { ...draft, usage: NO_USAGE } : draft;
  });
}
