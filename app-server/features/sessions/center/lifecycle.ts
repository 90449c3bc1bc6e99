import type { centerMethods } from "../../../../shared/features/center/protocol";
import type { TrashEntry } from "../../../../shared/features/worktrees/trash";
import { isKind, messageOf, requireConfirmation, TillerError } from "../../../../shared/protocol/errors";
import type { Result } from "../../../../shared/protocol/methods";
import type { SessionState } from "../../../../shared/protocol/session";
import type { SessionKind } from "../../../../shared/protocol/session-kind";
import type { SessionStatus } from "../../../../shared/protocol/session-status";
import type { Handlers } from "../../../core/server";
import type { Services } from "../../../core/services";
import { requireIdle, requireWritable } from "../../../core/sessions/guards";
import { readPath, seqBefore } from "../../../core/sessions/read-path";
import { projectAt } from "../../../core/sessions/renamed-folders";
import type { Settings } from "../../../platform/settings/schema";
import { releaseObjects, removeIfClean, workInWorktree } from "../../workspace/worktrees";
import { markdownOf } from "./export";

type SessionMethod = Extract<keyof typeof centerMethods, `session/${string}`>;

const IDLE: SessionStatus[] = ["idle", "failed", "interrupted"];
/** The kinds of session that users manage themselves. */
const USER_KINDS: SessionKind[] = ["chat", "assistant", "manager", "worker", "inlineEdit"];
const UNITS: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000, w: 604_800_000 };

export function lifecycleHandlers(services: Services): Pick<Handlers, SessionMethod> {
  const { store, log } = services;

  return {
    "session/archive": ({ sessionId, archived = true }) => setArchived(services, sessionId, archived),

    async "session/delete"({ sessionId, dryRun, force, confirm }) {
      const state = await log.recover(sessionId);
      if (dryRun) return { work: await workToLose(services, state) };
      requireConfirmation(confirm, "permanently deletes the session");
      const trashed = await deleteSession(services, state, force ? "all" : "pushed", ({ archived }) => {
        if (!archived)
          throw new TillerError("notArchived", "Only an archived session can be deleted. Archive it first.");
      });
      return trashed.length ? { trashed } : {};
    },

    async "session/export"({ sessionId, beforeSeq = Infinity }) {
      const state = await log.state(sessionId);
      const lastSeq = Math.min(seqBefore(state, beforeSeq), state.seq);
      return { markdown: markdownOf(state, await readPath(store, state, lastSeq)) };
    },

    async "session/stats"({ cwd }) {
      const own = { project: await projectAt(services, cwd), kinds: USER_KINDS };
      const total = await store.count(own);
      const archived = await store.count({ ...own, archived: true });
      const idle = await store.count({ ...own, archived: false, statuses: IDLE });
      return { total, active: total - archived - idle, idle, archived, checkpointBytes: await store.images.size() };
    },

    async "session/prune"({ cwd, status = "archived", olderThan, dryRun, confirm }) {
      if (!dryRun) requireConfirmation(confirm, "permanently deletes sessions");
      const activeBefore = Date.now() - millisecondsOf(olderThan);
      const filter = { project: await projectAt(services, cwd), kinds: USER_KINDS, statuses: IDLE, activeBefore };
      const result: Result<"session/prune"> = { deleted: [], kept: [] };
      for (const { state } of await store.sessions({ ...filter, archived: status === "archived" || undefined })) {
        const check = ({ pinned, activeAt }: SessionState): void => {
          if (pinned || activeAt > activeBefore)
            throw new TillerError("conflict", pinned ? "It is pinned." : "It is in use.");
        };
        try {
          if (dryRun) check(state);
          const trashed = dryRun ? [] : await deleteSession(services, state, "pushed", check);
          if (trashed.length) result.trashed = [...(result.trashed ?? []), ...trashed];
          result.deleted.push(state.sessionId);
        } catch (error) {
          result.kept.push({ sessionId: state.sessionId, reason: messageOf(error) });
        }
      }
      return result;
    },
  };
}

/** This only archives. A session is deleted only when the user asks. */
export async function archiveStale(services: Services, limits: NonNullable<Settings["sessionManager"]>): Promise<void> {
  const { store } = services;
  const { idleTimeoutMs, maxSessions = Infinity, folder } = limits;
  const open = { project: await projectAt(services, folder), kinds: USER_KINDS, archived: false };
  const idle = { ...open, statuses: IDLE };
  const total = await store.count(open);
  const beyondCap = total > maxSessions ? (await store.sessions(idle, total)).slice(maxSessions - total) : [];
  const timedOut = idleTimeoutMs ? await store.sessions({ ...idle, activeBefore: Date.now() - idleTimeoutMs }) : [];
  for (const { state } of [...beyondCap, ...timedOut].filter(({ state }) => !state.pinned && !state.wait)) {
    await setArchived(services, state.sessionId, true).catch((error: unknown) => {
      if (!isKind(error, "turnRunning", "notFound")) throw error;
    });
  }
}

async function setArchived(
  services: Services,
  sessionId: string,
  archived: boolean,
): Promise<Result<"session/archive">> {
  const { state } = await services.log.append(sessionId, (now) => {
    requireWritable(services, now);
    if (archived) requireIdle(now, "archive it");
    return now.archived === archived ? [] : [{ type: "session.updated", changes: { archived } }];
  });
  if (!archived) return { work: [] };
  return removeIfClean(services, state).catch((error: unknown) => ({ work: [messageOf(error)] }));
}

async function deleteSession(
  services: Services,
  state: SessionState,
  drops: "pushed" | "all",
  check: (state: SessionState) => void,
): Promise<TrashEntry[]> {
  const checkAll = (now: SessionState): void => {
    if (now.kind !== "eval") requireWritable(services, now);
    requireIdle(now, "delete it");
    check(now);
  };
  checkAll(state);
  const tasks = await agentsOf(services, state);
  const work = [];
  const trashed = [];
  for (const one of [...tasks, state]) {
    const removal = await removeIfClean(services, one, { drops });
    work.push(...withOwner(one, removal.work));
    if (removal.trashed) trashed.push(removal.trashed);
  }
  if (work.length)
    throw new TillerError(
      "conflict",
      `Its worktree has ${work.join("; ")}. Apply or push that, or remove the worktree first.`,
      [],
    );
  for (const { callId } of state.worktree ? [] : state.background) await services.background.stop(state, callId);
  await services.log.delete(state.sessionId, checkAll);
  for (const { sessionId } of tasks) await services.log.delete(sessionId, () => undefined);
  for (const one of [...tasks, state]) await releaseObjects(services, one);
  return trashed;
}

async function workToLose(services: Services, state: SessionState): Promise<string[]> {
  const work = [];
  for (const one of [...(await agentsOf(services, state)), state])
    work.push(...withOwner(one, await workInWorktree(services, one, "pushed")));
  return work;
}

async function agentsOf({ store }: Services, { sessionId }: SessionState): Promise<SessionState[]> {
  return (await store.sessions({ rootId: sessionId, kinds: ["subagent"] })).map(({ state }) => state);
}

function withOwner({ lineage }: SessionState, work: string[]): string[] {
  return lineage ? work.map((what) => `${what} (the agent ${lineage.name}'s)`) : work;
}

function millisecondsOf(age: number | string): number {
  return typeof age === "number" ? age : parseFloat(age) * (UNITS[age.replace(/[\d.\s]/g, "").toLowerCase()] ?? 1);
}
