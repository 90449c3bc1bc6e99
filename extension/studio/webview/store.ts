import type { Definition, DefinitionEntry } from "../../../shared/features/graphs/definitions";
import type { RunReport } from "../../../shared/features/graphs/runs";
import type { Result } from "../../../shared/protocol/methods";
import type { Proposal } from "../../../shared/protocol/proposal";
import { createStore } from "../../page/webview/store";
import type { Draft, Run } from "../messages";

/** A node, step or route, or a field of the definition itself. */
export interface FocusTarget {
  nodeId?: string;
  field?: string;
}

export interface PageState extends Result<"definition/check"> {
  cwd: string;
  isLoading: boolean;
  list: Result<"definition/list"> | null;
  /** The page shows at most one of a draft, a file that cannot be parsed, and a model configuration. */
  draft: Draft | null;
  broken: DefinitionEntry | null;
  config: string | null;
  /** If set, the draft is a read-only preview of this proposal. */
  proposal: Proposal | null;
  /** A counter that rises each time that something is opened. */
  openCount: number;
  past: Definition[];
  future: Definition[];
  /** The keys of the nodes and edges that are selected on the canvas. */
  selected: string[];
  /** The node or field that the user last asked to go to. */
  focusTarget: FocusTarget | null;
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
  focusTarget: null,
  problems: [],
  warnings: [],
  error: null,
} satisfies Partial<PageState>;

const store = createStore<PageState>({
  ...NOTHING_OPEN,
  cwd: "",
  isLoading: true,
  list: null,
  openCount: 0,
  targets: [],
  run: null,
});

export const { get: getPage, set: setPage, use: usePage, subscribe, attempt } = store;

export function isUnsaved(draft: Draft | null): boolean {
  if (!draft || draft.definition === draft.original) return false;
  return JSON.stringify(draft.definition) !== JSON.stringify(draft.original);
}

/** A built-in definition can be saved only as a copy, under another name. */
export function canSave(draft: Draft): boolean {
  const { definition, base } = draft;
  return base?.scope === "builtIn" ? definition.name !== base.name : !base || isUnsaved(draft);
}

/** Returns the latest run, if it belongs to the open definition. */
export function shownRun({ run, draft }: PageState): Run | null {
  return run && run.kind === draft?.definition.kind && run.name === draft.base?.name ? run : null;
}

export function useNodeReport(id: string): RunReport["nodes"][number] | undefined {
  return usePage((page) => shownRun(page)?.report?.nodes.find((node) => node.id === id));
}
