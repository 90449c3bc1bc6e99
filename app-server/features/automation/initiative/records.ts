// What initiative stores for a project. Any process can read it, but only one runs the project's coordinators.

import type { EvolutionState } from "../../../../shared/features/initiative/coordinators/evolution";
import type { InitiativeState } from "../../../../shared/features/initiative/coordinators/initiative-config";
import type { LearningState } from "../../../../shared/features/initiative/coordinators/learning";
import type { InitiativeStatus } from "../../../../shared/features/initiative/protocol";
import { shortHash } from "../../../platform/hash";
import type { ClaimTable } from "../../../platform/store/claims";
import type { Store } from "../../../platform/store/store";
import type { Setup } from "../eval";

const HASH_DIGITS = 20;

/** The new texts of files, by their path relative to the project. Null deletes a file. */
export type FileChanges = Record<string, string | null>;
export type Baseline = Pick<Setup, "fingerprint">;

interface RecordKinds {
  /** The process that runs the project's coordinators. */
  host: string | null;
  initiative: InitiativeState;
  learning: LearningState;
  evolution: EvolutionState<Baseline, FileChanges>;
  inbox: InitiativeStatus["inbox"];
  /** The messages and questions that have reached the user, and the queued work that the user has responded to. */
  suggestions: InitiativeStatus["suggestions"];
  /** The time up to which the sessions' logs have been read. */
  readAt: number;
}

export function recordOf<K extends keyof RecordKinds>(
  store: Store,
  project: string,
  kind: K,
): Promise<RecordKinds[K] | undefined> {
  return store.documents.get(`initiative ${kind} ${project}`);
}

export type SavedStates = { [K in "initiative" | "learning" | "evolution"]: RecordKinds[K] | undefined };

export async function loadSavedStates(store: Store, project: string): Promise<SavedStates> {
  return {
    initiative: await recordOf(store, project, "initiative"),
    learning: await recordOf(store, project, "learning"),
    evolution: await recordOf(store, project, "evolution"),
  };
}

export function saveRecord<K extends keyof RecordKinds>(
  store: Store,
  project: string,
  kind: K,
  value: RecordKinds[K],
): Promise<void> {
  return store.documents.put(`initiative ${kind} ${project}`, value);
}

/** The claim on running a project's coordinators. */
export function hostClaimOf(project: string): ClaimTable<null> {
  return {
    async list(store) {
      const host = await recordOf(store, project, "host");
      return host ? [{ key: project, host, work: null }] : [];
    },
    put: (store, { host }) => saveRecord(store, project, "host", host),
  };
}

/**
 * Stores history that a coordinator has dropped from its state. Each id gets its own document, so that `isArchived`
 * recognises it.
 */
export function archive(store: Store, project: string, ids: string[], history: object): Promise<void> {
  return store.write(async ({ documents }) => {
    await documents.put(`initiative history ${project} ${shortHash(JSON.stringify(history), HASH_DIGITS)}`, history);
    for (const id of ids) await documents.put(seenKey(project, id), true);
  });
}

export async function isArchived({ documents }: Store, project: string, id: string): Promise<boolean> {
  return Boolean(await documents.get(seenKey(project, id)));
}

/** The id of the session that records a project's initiative spend and proposals. */
export function initiativeSessionIdOf(project: string): string {
  return `initiative-${shortHash(project, HASH_DIGITS)}`;
}

function seenKey(project: string, id: string): string {
  return `initiative seen ${shortHash(`${project}\0${id}`, HASH_DIGITS)}`;
}
