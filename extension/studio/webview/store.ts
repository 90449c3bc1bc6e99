import type { Definition, DefinitionEntry } from "../../../shared/features/graphs/definitions";
import type { RunReport } from "../../../shared/features/graphs/runs";
import type { Result } from "../../../shared/protocol/methods";
import type { Proposal } from "../../../shared/protocol/proposal";
import { createStore } from "../../page/webview/store";
import type { Draft, Run } from "../messages";

/** A node, step or route, or a field of the definition itself. */
export interface Place {
  nodeId?: string;
  field?: string;
}

export interface PageState extends Result<"definition/check"> {
  cwd: string;
  isLoading: boolean;
  list: Result<"definition/list"> | null;
  /** The page shows one of these three, or none. */
  draft: Draft | null;
  broken: DefinitionEntry | null;
  config: string | null;
  /** With it, the draft is a preview that cannot be changed. */
  proposal: Proposal | null;
  /** Grows with each thing that is opened. */
  openings: number;
  past: Definition[];
  future: Definition[];
  /** The canvas's keys of nodes and edges. */
  selected: string[];
  /** Where the user last asked to be taken. */
  place: Place | null;
  run: Run | null;
  /** Why the user's last action failed. */
  error: string | null;
}

export const NOTHING_OPEN = {
  draft: null,
  broken: null,
  config: null,
  proposal: null,
  past: [],
  future: [],
  selected: [],
  place: null,
  problems: [],
  error: null,
} satisfies Partial<PageState>;

const store = createStore<PageState>({
  ...NOTHING_OPEN,
  cwd: "",
  isLoading: true,
  list: null,
  openings: 0,
  targets: [],
  run: null,
});

export const { get: getPage, set: setPage, use: usePage, subscribe, attempt } = store;

export function isUnsaved(draft: Draft | null): boolean {
  if (!draft || draft.definition === draft.original) return false;
  return JSON.stringify(draft.definition) !== JSON.stringify(draft.original);
}

/** A built-in one is saved only as a copy, under another name. */
export function canSave(draft: Draft): boolean {
  const { definition, base } = draft;
  return base?.scope === "builtIn" ? definition.name !== base.name : !base || isUnsaved(draft);
}

/** The latest run, if it is of what is open. */
export function shownRun({ run, draft }: PageState): Run | null {
  return run && run.kind === draft?.definition.kind && run.name === draft.base?.name ? run : null;
}

export function useNodeReport(id: string): RunReport["nodes"][number] | undefined {
  return usePage((page) => shownRun(page)?.report?.nodes.find((node) => node.id === id));
}
