import { randomUUID } from "node:crypto";
import type * as z from "zod";
import type { Worktree } from "../../../shared/protocol/diff";
import type { SessionOptions } from "../../../shared/protocol/events";
import type { sessionMethods } from "../../../shared/protocol/session";
import { summaryOf } from "../../../shared/state/status";
import type { Environment } from "../../platform/environment/environment";
import { requireFolder, workspaceAt } from "../../platform/environment/paths";
import type { Settings } from "../../platform/settings/schema";
import type { Handlers } from "../server";
import type { Services } from "../services";
import { requireUnusedId } from "./log";
import { adoptSessions } from "./renamed-folders";
import { PAGE_EVENTS, subscribe, subscriptionKey } from "./subscription";
import { watchSessions } from "./watch";

/** Gives a new session a worktree of its own. */
export type Isolate = (environment: Environment, cwd: string) => Promise<{ workDir: string; worktree: Worktree }>;

const PAGE_SESSIONS = 50;

export function sessionHandlers(
  services: Services,
  isolate: Isolate,
): Pick<Handlers, keyof typeof sessionMethods | `background/${"read" | "stop"}`> {
  const { store, log, settings, workspaces, models, environments, background } = services;
  const { local } = environments;

  function defaults(user: Settings): z.infer<typeof SessionOptions> {
    const { effort = "default", permissionMode = "default" } = user;
    return { title: "", model: models.main(user), effort, permissionMode, permissions: [], roots: [], spendCap: null };
  }

  /** A project's sessions are found under any of its names, such as a link to it. */
  async function realFolder(cwd: string | undefined): Promise<string | undefined> {
    const real = cwd && (await local.resolve({ from: cwd, path: "." })).path;
    if (real) await adoptSessions(services, real);
    return real;
  }

  async function realRoots(roots: string[] | undefined): Promise<string[] | undefined> {
    return roots && Promise.all(roots.map((root) => requireFolder(local, root)));
  }

  return {
    async "session/create"({ cwd: folder, sessionId: chosenId, autoWorktree, ...chosen }) {
      const sessionId = chosenId ?? randomUUID();
      if (chosenId) await requireUnusedId(store, chosenId);
      const user = (await settings.user()).settings;
      if (chosen.model) models.find(user, chosen.model);
      const cwd = folder ? await requireFolder(local, folder) : await local.ownFolder({ name: "scratch" });
      const [roots, folderId] = [await realRoots(chosen.roots), await local.folderId({ path: cwd })];
      const { workDir, worktree } = autoWorktree ? await isolate(local, cwd) : { workDir: cwd, worktree: null };
      await log.create(sessionId, {
        type: "session.created",
        ...{ kind: "chat", environment: "local", cwd, workDir, worktree, folderId },
        ...defaults(user),
        ...withoutUndefined({ ...chosen, roots: roots ?? [] }),
      });
      return { sessionId, workDir };
    },

    async "session/defaults"(workspace) {
      const layers = await workspaces.layers(local, await workspaceAt(local, workspace));
      const [warnings, needsTrust] = [
        layers.flatMap(({ warnings }) => warnings),
        layers.some(({ withheld }) => withheld),
      ];
      return { options: defaults((await settings.user()).settings), warnings, needsTrust };
    },

    async "session/update"({ sessionId, ...changes }) {
      if (changes.model) models.find((await settings.user()).settings, changes.model);
      const roots = await realRoots(changes.roots);
      await log.append(sessionId, () => [
        { type: "session.updated", changes: withoutUndefined({ ...changes, roots }) },
      ]);
      return {};
    },

    "session/get": async ({ sessionId }) => ({ state: await log.recover(sessionId) }),

    async "session/list"({ cwd, cursor, limit = PAGE_SESSIONS }) {
      const beforeRevision = cursor === undefined ? undefined : Number(cursor);
      const found = await store.sessions({ cwd: await realFolder(cwd), beforeRevision, limit: limit + 1 });
      const page = found.slice(0, limit);
      return {
        items: page.map(({ state }) => summaryOf(state)),
        nextCursor: found.length > limit ? String(page.at(-1)?.revision) : null,
      };
    },

    async "session/watch"({ cwd }, peer) {
      watchSessions(log, peer, await realFolder(cwd));
      return {};
    },

    "background/read": async ({ sessionId, callId }) => ({
      output: await background.read(await log.state(sessionId), callId),
    }),

    async "background/stop"({ sessionId, callId }) {
      await background.stop(await log.state(sessionId), callId);
      return {};
    },

    "session/subscribe": (params, peer) => subscribe(services, peer, params),

    async "session/unsubscribe"({ sessionId }, peer) {
      peer.release(subscriptionKey(sessionId));
      return {};
    },

    async "session/events"({ sessionId, beforeSeq = Infinity, limit = PAGE_EVENTS }) {
      const last = Math.min(beforeSeq - 1, (await log.state(sessionId)).seq);
      const after = Math.max(0, last - limit);
      return { events: last ? await store.eventsAfter(sessionId, after, last - after) : [] };
    },
  };
}

/** A client in this process can pass `undefined`, which JSON would have dropped. */
function withoutUndefined<T extends object>(value: T): T {
  return Object.fromEntries(Object.entries(value).filter(([, inner]) => inner !== undefined)) as T;
}
