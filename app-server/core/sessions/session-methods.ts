import type { Params, Result } from "../../../shared/protocol/methods";
import type { sessionMethods } from "../../../shared/protocol/session-methods";
import { rankOf, summaryOf } from "../../../shared/state/status";
import { workspaceAt } from "../../platform/environment/paths";
import { modeOfNewChat } from "../approvals/mode";
import type { Handlers } from "../server";
import type { Services } from "../services";
import { createSession, defaultOptions, realRoots, withoutUndefined, type CreateWorktree } from "./create";
import { excerptsOf } from "./excerpts";
import { requireWritable } from "./guards";
import { PAGE_EVENTS, readPath, readPathAfter, seqBefore } from "./read-path";
import { projectAt } from "./renamed-folders";
import { subscribe, subscriptionKey } from "./subscription";
import { watchSessions } from "./watch";

const PAGE_SESSIONS = 50;

export function sessionHandlers(
  services: Services,
  createWorktree: CreateWorktree,
  archiveStale: () => Promise<void>,
): Pick<Handlers, keyof typeof sessionMethods> {
  const { store, log, settings, workspaces, models, environment } = services;

  return {
    async "session/create"(params) {
      const created = await createSession(services, createWorktree, params);
      await archiveStale();
      models.warmUp();
      return created;
    },

    async "session/defaults"(workspace) {
      const folders = await workspaceAt(environment, workspace);
      const layers = await workspaces.layers(environment, folders);
      const warnings = layers.flatMap(({ warnings }) => warnings);
      const needsTrust = layers.some(({ withheld }) => withheld);
      const bringUncommitted = layers.reduce((is, layer) => layer.settings.worktree?.bringUncommitted ?? is, true);
      const user = (await settings.user()).settings;
      if (!user.model) await models.loadLists(user);
      return {
        options: defaultOptions(services, user),
        chatMode: await modeOfNewChat(services, folders),
        isTrusted: folders.length > 0 && (await workspaces.areTrusted(folders)),
        bringUncommitted,
        warnings,
        needsTrust,
      };
    },

    async "session/update"({ sessionId, ...changes }) {
      if (changes.model) models.find((await settings.user()).settings, changes.model);
      const roots = await realRoots(environment, changes.roots);
      await log.append(sessionId, (state) => {
        requireWritable(services, state);
        return [{ type: "session.updated", changes: withoutUndefined({ ...changes, roots }) }];
      });
      return {};
    },

    "session/get": async ({ sessionId }) => ({ state: await log.recover(sessionId) }),

    "session/list": (params) => archiveStale().then(() => listSessions(services, params)),

    async "session/watch"({ cwd }, peer) {
      watchSessions(services, peer, await projectAt(services, cwd));
      return {};
    },

    "blob/read": async ({ blobId, offset = 0, length = Infinity }) => ({
      base64: (await store.blobs.get(blobId)).subarray(offset, offset + length).toString("base64"),
    }),

    "session/subscribe": (params, peer) => subscribe(services, peer, params),

    async "session/unsubscribe"({ sessionId }, peer) {
      peer.release(subscriptionKey(sessionId));
      return {};
    },

    async "session/events"({ sessionId, afterSeq, beforeSeq = Infinity, limit = PAGE_EVENTS }) {
      const state = await log.state(sessionId);
      if (afterSeq !== undefined)
        return { events: (await readPathAfter(store, state, afterSeq, limit)).filter(({ seq }) => seq < beforeSeq) };
      return { events: await readPath(store, state, Math.min(seqBefore(state, beforeSeq), state.seq), limit) };
    },
  };
}

async function listSessions(services: Services, params: Params<"session/list">): Promise<Result<"session/list">> {
  const {
    cwd,
    registered,
    kinds = ["chat"],
    statuses,
    archived = false,
    query,
    cursor,
    limit = PAGE_SESSIONS,
  } = params;
  const [rank, activeAt, id] = cursor?.split(":") ?? [];
  const filter = {
    project: await projectAt(services, cwd),
    isRegistered: registered,
    kinds,
    statuses,
    query,
    archived: archived === "any" ? undefined : archived,
    after: id === undefined ? undefined : { rank: Number(rank), activeAt: Number(activeAt), id },
  };
  const found = await services.store.sessions(filter, limit + 1);
  const items = found.slice(0, limit).map(({ state }) => summaryOf(state));
  const last = found.length > limit ? items.at(-1) : undefined;
  const nextCursor = last ? `${rankOf(last)}:${last.activeAt}:${last.sessionId}` : null;
  if (!query?.trim()) return { items, nextCursor };
  const ids = items.map(({ sessionId }) => sessionId);
  const excerpts = await excerptsOf(services.store, ids, query);
  return {
    items: items.map((item) => ({ ...item, excerpt: excerpts.get(item.sessionId) })),
    nextCursor,
    inArchive: archived ? undefined : await services.store.count({ ...filter, archived: true, after: undefined }),
  };
}
