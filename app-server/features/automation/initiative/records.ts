// What is stored for a project. Any process can read it, and one hosts its coordinators.

import type { EvolutionState } from "../../../../shared/features/initiative/coordinators/evolution";
import type { InitiativeState } from "../../../../shared/features/initiative/coordinators/initiative-config";
import type { LearningState } from "../../../../shared/features/initiative/coordinators/learning";
import type { InitiativeStatus } from "../../../../shared/features/initiative/protocol";
import { shortHash } from "../../../platform/hash";
import type { ClaimTable } from "../../../platform/store/claims";
import type { Store } from "../../../platform/store/store";
import type { Setup } from "../eval";

const HASH_DIGITS = 20;

/** By their path from the project. Null deletes. */
export type FileChanges = Record<string, string | null>;
export type Baseline = Pick<Setup, "fingerprint">;

interface Kinds {
  host: string | null;
  initiative: InitiativeState;
  learning: LearningState;
  evolution: EvolutionState<Baseline, FileChanges>;
  inbox: InitiativeStatus["inbox"];
  /** Up to when the sessions have been read. */
  readAt: number;
}

export function recordOf<K extends keyof Kinds>(store: Store, project: string, kind: K): Promise<Kinds[K] | undefined> {
  return store.documents.get(`initiative ${kind} ${project}`);
}

export type Saved = { [K in "initiative" | "learning" | "evolution"]: Kinds[K] | undefined };

export async function savedOf(store: Store, project: string): Promise<Saved> {
  return {
    initiative: await recordOf(store, project, "initiative"),
    learning: await recordOf(store, project, "learning"),
    evolution: await recordOf(store, project, "evolution"),
  };
}

export function saveRecord<K extends keyof Kinds>(
  store: Store,
  project: string,
  kind: K,
  value: Kinds[K],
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

/** History that has left a coordinator. Each id gets a row, by which it is known again. */
export function archive(store: Store, project: string, ids: string[], history: object): Promise<void> {
  return store.write(async ({ documents }) => {
    await documents.put(`initiative history ${project} ${shortHash(JSON.stringify(history), HASH_DIGITS)}`, history);
    for (const id of ids) await documents.put(seenKey(project, id), true);
  });
}

export async function isArchived({ documents }: Store, project: string, id: string): Promise<boolean> {
  return Boolean(await documents.get(seenKey(project, id)));
}

/** The session that has a project's spend and proposals. */
export function keeperIdOf(project: string): string {
  return `initiative-${shortHash(project, HASH_DIGITS)}`;
}

function seenKey(project: string, id: string): string {
  return `initiative seen ${shortHash(`${project}\0${id}`, HASH_DIGITS)}`;
}
