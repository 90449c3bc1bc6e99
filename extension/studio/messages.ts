// The messages between the extension and the Agents page, or the form of a trigger source, which shares its bundle.

import type { Definition, DefinitionEntry } from "../../shared/features/graphs/definitions";
import type { RunReport } from "../../shared/features/graphs/runs";
import type { TriggerSource } from "../../shared/features/triggers/settings";
import type { Method, Params, Result } from "../../shared/protocol/methods";
import type { Proposal } from "../../shared/protocol/proposal";

/** A definition that is being edited. An unsaved one is stored in the editor's workspace state. */
export interface Draft {
  definition: Definition;
  /** The definition as it was opened or last saved. */
  original: Definition;
  /** The saved entry that the draft came from. Null for a new definition. */
  base: Pick<DefinitionEntry, "name" | "scope" | "version" | "path"> | null;
  /** Where to save a new definition, or the copy of a built-in one. */
  scope?: Params<"definition/save">["scope"];
}

export interface Run extends Pick<Definition, "kind" | "name"> {
  sessionId: string;
  report: RunReport | null;
}

/** A proposal to preview, or a definition to edit, which is a new one if it has no name. */
export type Wanted = { proposal: Proposal } | { kind: Definition["kind"]; name?: string };

/** The requests that the page can send to the extension. */
export interface StudioActions {
  /** Reports that the page has loaded, and returns its initial state. */
  ready(): Promise<{ cwd: string; draft?: Draft; run?: Run; wanted?: Wanted }>;
  request<M extends Method>(method: M, params: Params<M>): Promise<Result<M>>;
  /** Stores the draft, so that it outlives the tab. Null means that nothing is unsaved. */
  storeDraft(draft: Draft | null): Promise<void>;
  /** Shows a dialog. Returns the chosen button, or undefined if the user dismissed it. */
  choose(question: string, detail: string, buttons: string[]): Promise<string | undefined>;
  openFile(path: string): Promise<void>;
  run(kind: Definition["kind"], name: string, input: string): Promise<void>;
  showSession(sessionId: string): Promise<void>;
  openAssistant(scope: "global" | "project"): Promise<void>;
}

/** What the extension tells the page without being asked. */
export type ExtensionMessage =
  /** The definitions or proposals may have changed, so the page loads them again. */
  | { type: "stale" }
  /** A run has started or changed. */
  | { type: "run"; run: Run }
  /** The user has asked for something from outside the page. */
  | { type: "open"; wanted: Wanted };

export interface SourceDraft {
  /** For a new source, this is empty until the user types a name of their own. */
  name: string;
  source: TriggerSource;
  /** The settings as they were when the form opened. Null for a new source. */
  base: TriggerSource | null;
}

/** The requests that the form of a trigger source can send to the extension. */
export interface SourceActions {
  /** Returns the draft to start with, and the names that the sources have. */
  ready(): Promise<{ draft: SourceDraft; taken: string[] }>;
  /** Stores what has been typed, so that it outlives the tab and the window. */
  storeDraft(draft: SourceDraft): Promise<void>;
  checkSchedule(schedule: Params<"trigger/checkSchedule">): Promise<Result<"trigger/checkSchedule">>;
  /** Closes the form, unless someone else has changed the same field. Then it returns the settings as they are now. */
  save(draft: SourceDraft): Promise<{ problem: string; saved: TriggerSource } | undefined>;
  cancel(): Promise<void>;
  openSettings(): Promise<void>;
}
