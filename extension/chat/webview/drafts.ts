// All input that the user has not sent yet. The extension keeps it, so that it outlives this page.

import { useEffect, useSyncExternalStore } from "react";
import { host, loadPageState, savePageState } from "./host";
import { attempt, getChat, useChat, type ChatState } from "./store";

/** The scope of a chat that has no session yet. Any other scope is a session's id. */
export const NEW_CHAT = "";
/** A request costs more than rendering a keystroke. The drafts are also saved as soon as the page loses the focus. */
const SAVE_EVERY_MS = 1000;

type Fields = Record<string, unknown>;

const scopes = new Map<string, Fields>();
const loading = new Set<string>();
const unsaved = new Map<string, Set<string>>();
const listeners = new Set<() => void>();
let timer: number | undefined;
let scopeOfNewChat: Promise<string> | undefined;

/** Until the server has sent the session, what is typed belongs to the one that the chat had before the reload. */
export function scopeOf({ view }: ChatState): string {
  return (view === undefined ? loadPageState().sessionId : view?.state.sessionId) ?? NEW_CHAT;
}

/** Like `useState`, for a field of this chat's session or of `sessionId`. Setting it to undefined removes it. */
export function useDraft<T>(field: string, sessionId?: string): [T | undefined, (value: T | undefined) => void] {
  const scope = useChat((chat) => sessionId ?? scopeOf(chat));
  // Another page may have changed what a card has, since the board and the Router show the same ones.
  useEffect(() => {
    if (sessionId || !scopes.has(scope)) attempt(load(scope));
  }, [scope, sessionId]);
  const value = useSyncExternalStore(subscribe, () => draftOf(scope, field) as T | undefined);
  return [value, (next) => setDraft(scope, field, next)];
}

/** The names of the fields that start with `prefix`, one on each line. */
export function useFieldNames(scope: string, prefix: string): string {
  return useSyncExternalStore(subscribe, () =>
    Object.keys(scopes.get(scope) ?? {})
      .filter((field) => field.startsWith(prefix))
      .join("\n"),
  );
}

export function draftOf(scope: string, field: string): unknown {
  return scopes.get(scope)?.[field];
}

export function setDraft(scope: string, field: string, value: unknown): void {
  const { [field]: _, ...others } = scopes.get(scope) ?? {};
  const isEmpty = value === undefined || value === "" || (Array.isArray(value) && !value.length);
  scopes.set(scope, isEmpty ? others : { ...others, [field]: value });
  unsaved.set(scope, (unsaved.get(scope) ?? new Set<string>()).add(field));
  // What has been sent must not come back after a reload, and an attachment is too rare to wait with.
  if (isEmpty || Array.isArray(value)) saveDrafts();
  else timer ??= window.setTimeout(saveDrafts, SAVE_EVERY_MS);
  for (const listener of listeners) listener();
}

export function saveDrafts(): void {
  clearTimeout(timer);
  timer = undefined;
  for (const [scope, fields] of unsaved) {
    if (loading.has(scope)) continue;
    unsaved.delete(scope);
    for (const field of fields) {
      const value = draftOf(scope, field);
      attempt(storedScope(scope).then((stored) => host.saveDraft(stored, field, value)));
    }
  }
}

/** The chat has a new session, whose drafts may have changed while another chat had it. */
export function reloadDrafts(): void {
  attempt(load(scopeOf(getChat())));
}

async function load(scope: string): Promise<void> {
  saveDrafts();
  if (loading.has(scope)) return;
  loading.add(scope);
  const isFirst = !scopes.has(scope);
  try {
    const stored = await host.loadDrafts(await storedScope(scope));
    const own = scopes.get(scope) ?? {};
    const isChanged = (field: string): boolean => Boolean(unsaved.get(scope)?.has(field));
    const fields = Object.keys({ ...stored, ...own }).map((field): [string, unknown] => {
      if (isChanged(field)) return [field, isFirst ? joined(stored[field], own[field]) : own[field]];
      return [field, JSON.stringify(stored[field]) === JSON.stringify(own[field]) ? own[field] : stored[field]];
    });
    scopes.set(scope, Object.fromEntries(fields.filter(([, value]) => value !== undefined)));
  } finally {
    loading.delete(scope);
  }
  saveDrafts();
  for (const listener of listeners) listener();
}

/** What the user has typed before the stored draft arrived is added to it. */
function joined(stored: unknown, typed: unknown): unknown {
  if (typeof stored === "string" && typeof typed === "string") return `${stored}\n${typed}`;
  return Array.isArray(stored) && Array.isArray(typed) ? stored.concat(typed) : (typed ?? stored);
}

async function storedScope(scope: string): Promise<string> {
  if (scope !== NEW_CHAT) return scope;
  scopeOfNewChat ??= host.scopeOfNewChat(loadPageState().scopeOfNewChat).then((given) => {
    savePageState({ scopeOfNewChat: given });
    return given;
  });
  return scopeOfNewChat;
}

function subscribe(listener: () => void): () => void {
  listeners.add(listener);
  return () => void listeners.delete(listener);
}
