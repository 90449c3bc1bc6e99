import { randomUUID } from "node:crypto";
import type * as z from "zod";
import { TillerError } from "../../../shared/protocol/errors";
import type { Draft } from "../../../shared/protocol/events";
import type { Params, Result } from "../../../shared/protocol/methods";
import type { SessionState } from "../../../shared/protocol/session";
import type { SessionKind } from "../../../shared/protocol/session-kind";
import type { SessionOptions } from "../../../shared/protocol/session-options";
import type { Worktree } from "../../../shared/protocol/worktree";
import { DEFAULT_LIST_OPTIONS } from "../../../shared/state/session";
import type { Environment } from "../../platform/environment/environment";
import { requireFolder } from "../../platform/environment/paths";
import type { Settings } from "../../platform/settings/schema";
import { modeOfNewChat } from "../approvals/mode";
import type { Services } from "../services";
import { requireUnusedId } from "./batch";

export interface NewWorktree {
  workDir: string;
  worktree: Worktree;
  /** The events to log with the session's creation: that the worktree is complete, and any notices for the user. */
  notices: Draft<"notice.added" | "worktree.updated">[];
}

/**
 * Creates a new session's worktree, from the user's checkout or as a copy of the worktree of the session `like`.
 * Changes that come with `bringUncommitted` do not count as the new session's work.
 */
export type CreateWorktree = (request: {
  cwd: string;
  bringUncommitted?: boolean;
  like?: SessionState;
}) => Promise<NewWorktree>;

type SessionRequest = Omit<Params<"session/create">, "sessionId">;

export async function createSession(
  services: Services,
  createWorktree: CreateWorktree,
  params: Params<"session/create">,
  kind: SessionKind = "chat",
): Promise<Result<"session/create">> {
  const { sessionId = randomUUID(), ...request } = params;
  const { store, log, settings, models } = services;
  if (services.features.isReservedId(sessionId))
    throw new TillerError("alreadyExists", `The id "${sessionId}" is reserved by Tiller. Choose another.`);
  if (params.sessionId) await requireUnusedId(store, sessionId);
  if (params.model) models.find((await settings.user()).settings, params.model);
  const { created, notices } = await draftSession(services, createWorktree, request, kind);
  await log.create(sessionId, created, notices);
  return { sessionId, workDir: created.workDir };
}

/** Returns one of Tiller's own sessions, which is created or unarchived if necessary. */
export async function ensureSession(
  services: Services,
  sessionId: string,
  kind: SessionKind,
  request: SessionRequest,
  following: Draft[] = [],
): Promise<SessionState> {
  const known = (await services.store.session(sessionId))?.state;
  if (known?.kind === kind && !known.archived) return known;
  const { created } = await draftSession(services, undefined, request, kind);
  return services.log.transact(async (batch) => {
    if ((await batch.store.session(sessionId))?.state.kind !== kind) await batch.create(sessionId, created, following);
    const revived: Draft = { type: "session.updated", changes: { archived: false } };
    return (await batch.append(sessionId, ({ archived }) => (archived ? [revived] : []))).state;
  });
}

/** Prepares the events that create a session. It creates any worktree, but logs nothing. */
export async function draftSession(
  services: Services,
  createWorktree: CreateWorktree | undefined,
  { cwd: folder, autoWorktree, bringUncommitted, inActivePath, interactive, ...chosen }: SessionRequest,
  kind: SessionKind,
): Promise<{ created: Draft<"session.created">; notices: Draft[] }> {
  const { store, settings, environment } = services;
  const user = (await settings.user()).settings;

  const given = folder ? await requireFolder(environment, folder) : await environment.ownFolder({ name: "scratch" });
  const project = await store.projects.of(given);
  const cwd = inActivePath && project?.path === given ? await requireFolder(environment, project.activePath) : given;
  const roots = (await realRoots(environment, chosen.roots)) ?? [];
  const folderId = await environment.folderId({ path: cwd });
  const { notices = [], ...place } =
    autoWorktree && createWorktree ? await createWorktree({ cwd, bringUncommitted }) : { workDir: cwd, worktree: null };
  if (!user.model && !chosen.model) await services.models.loadLists(user);
  const created: Draft<"session.created"> = {
    type: "session.created",
    kind,
    environment: "local",
    project: project?.path ?? cwd,
    cwd,
    ...place,
    folderId,
    forkedFrom: null,
    lineage: null,
    ...defaultOptions(services, user),
    ...(interactive && { permissionMode: await modeOfNewChat(services, folder ? [cwd, ...roots] : []) }),
    ...withoutUndefined({ ...chosen, roots }),
  };
  return { created, notices };
}

export function defaultOptions({ models }: Services, user: Settings): z.infer<typeof SessionOptions> {
  const { effort = "default", permissionMode = "default" } = user;
  const model = models.main(user);
  return {
    title: "",
    ...DEFAULT_LIST_OPTIONS,
    model,
    agent: null,
    effort,
    permissionMode,
    permissions: [],
    roots: [],
    spendCap: null,
  };
}

export async function realRoots(environment: Environment, roots: string[] | undefined): Promise<string[] | undefined> {
  return roots && Promise.all(roots.map((root) => requireFolder(environment, root)));
}

/** A client in this process can pass `undefined`, which JSON would have dropped. */
export function withoutUndefined<T extends object>(value: T): T {
  return Object.fromEntries(Object.entries(value).filter(([, inner]) => inner !== undefined)) as T;
}
