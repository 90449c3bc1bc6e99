// What passes between the Agents page and its host.

import type { Definition, DefinitionEntry } from "../../shared/features/graphs/definitions";
import type { RunReport } from "../../shared/features/graphs/runs";
import type { Method, Params, Result } from "../../shared/protocol/methods";
import type { Proposal } from "../../shared/protocol/proposal";

export interface Draft {
  definition: Definition;
  /** As it was opened or last saved. */
  original: Definition;
  /** Null for a new one. */
  base: Pick<DefinitionEntry, "name" | "scope" | "version" | "path"> | null;
  /** Where a new one, or the copy of a built-in one, is to be saved. */
  scope?: Params<"definition/save">["scope"];
}

export interface Run extends Pick<Definition, "kind" | "name"> {
  sessionId: string;
  report: RunReport | null;
}

/** What the page may ask of its host. */
export interface StudioActions {
  /** The page has loaded, and has nothing. */
  ready(): Promise<{ cwd: string; draft?: Draft; run?: Run; proposal?: Proposal }>;
  request<M extends Method>(method: M, params: Params<M>): Promise<Result<M>>;
  /** Unsaved work outlives the tab. Null when there is none. */
  keepDraft(draft: Draft | null): Promise<void>;
  choose(question: string, detail: string, buttons: string[]): Promise<string | undefined>;
  openFile(path: string): Promise<void>;
  run(kind: Definition["kind"], name: string, input: string): Promise<void>;
  showSession(sessionId: string): Promise<void>;
  openAssistant(scope: "global" | "project"): Promise<void>;
}

export type News = { type: "stale" } | { type: "run"; run: Run } | { type: "preview"; proposal: Proposal };
