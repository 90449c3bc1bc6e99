// Making and removing a worktree take several steps, and a process can be killed between any two. So each first
// records its intent in the store. While that stands, no other process touches the worktree, and once its process has
// died, any other clears away what is left.

import { setTimeout as sleep } from "node:timers/promises";
import type { Worktree } from "../../../../shared/protocol/worktree";
import type { Services } from "../../../core/services";
import type { Store } from "../../../platform/store/store";

const DOCUMENT = "worktree intents";
const RETRY_MS = 50;

export type Place = Pick<Worktree, "path" | "repository" | "branch">;

/** What is to be cleared away if the work is cut short. */
export interface Intent extends Place {
  /** Undefined until a new worktree has its session. */
  sessionId?: string;
  /** Otherwise the branch stays if it has commits that no other has. */
  dropsCommits?: boolean;
  recordedAt: number;
  /** The process that is at work on it. Null once that has given up. */
  host: string | null;
}

/** By the worktree's path. */
type Intents = Record<string, Intent>;

/** Waits for any other process that is at work there. Returns the intent that was left unfinished, if there is one. */
export async function recordIntent(
  { store, hosts }: Services,
  intent: Omit<Intent, "host" | "recordedAt">,
): Promise<Intent | undefined> {
  for (;;) {
    const earlier = await store.write(async (locked) => {
      const all = await intentsIn(locked);
      const found = all[intent.path];
      if (found?.host && found.host !== hosts.self && hosts.isAlive(found.host)) return "busy";
      await locked.documents.put(DOCUMENT, {
        ...all,
        [intent.path]: { ...intent, recordedAt: Date.now(), host: hosts.self },
      });
      return found;
    });
    if (earlier !== "busy") return earlier;
    await sleep(RETRY_MS);
  }
}

/** `locked` is the store of a transaction. */
export async function clearIntent(locked: Store, path: string): Promise<void> {
  const { [path]: found, ...others } = await intentsIn(locked);
  if (found) await locked.documents.put(DOCUMENT, others);
}

/** Leaves the clearing away to a later attempt. */
export function abandonIntent({ store }: Services, path: string): Promise<void> {
  return store.write(async (locked) => {
    const all = await intentsIn(locked);
    if (all[path]) await locked.documents.put(DOCUMENT, { ...all, [path]: { ...all[path], host: null } });
  });
}

export async function hasIntent({ store }: Services, path: string): Promise<boolean> {
  return path in (await intentsIn(store));
}

export async function abandonedIntents({ store, hosts }: Services): Promise<Intent[]> {
  return Object.values(await intentsIn(store)).filter(({ host }) => !host || !hosts.isAlive(host));
}

/** Undefined if another process has been quicker. */
export function takeOverIntent({ store, hosts }: Services, path: string): Promise<Intent | undefined> {
  return store.write(async (locked) => {
    const all = await intentsIn(locked);
    const found = all[path];
    if (!found || (found.host && hosts.isAlive(found.host))) return undefined;
    await locked.documents.put(DOCUMENT, { ...all, [path]: { ...found, host: hosts.self } });
    return found;
  });
}

async function intentsIn(store: Store): Promise<Intents> {
  return (await store.documents.get<Intents>(DOCUMENT)) ?? {};
}
