// The Agents page's actions, which open, save and delete definitions.

import type {
  Definition,
  DefinitionEntry,
  DefinitionKind,
  Reference,
} from "../../../shared/features/graphs/definitions";
import { messageOf } from "../../../shared/protocol/errors";
import type { Proposal } from "../../../shared/protocol/proposal";
import { t } from "../../page/webview/l10n";
import type { Draft, Wanted } from "../messages";
import { blankDefinition, unusedName } from "./defaults";
import { nodeKey } from "./canvas/graph-edits";
import { withPositions } from "./canvas/layout";
import { previousNameOf } from "./validation";
import { host } from "./host";
import { getPage, isUnsaved, NOTHING_OPEN, setPage, type PageState, type FocusTarget } from "./store";
import { describeReference, KINDS } from "./wording";

function show(opened: Partial<PageState>): void {
  setPage({ ...NOTHING_OPEN, ...opened, openCount: getPage().openCount + 1 });
}

function draftOf(source: Definition, entry?: DefinitionEntry): Draft {
  const definition = source.kind === "graph" ? withPositions(source) : source;
  const base = entry ? { name: entry.name, scope: entry.scope, version: entry.version, path: entry.path } : null;
  return { definition, original: definition, base };
}

function showEntry(entry: DefinitionEntry | undefined): void {
  if (entry?.definition)
    show({ draft: draftOf(entry.definition, entry), problems: entry.problems, warnings: entry.warnings });
  else show({ broken: entry ?? null });
}

function findEntry(kind: DefinitionKind, name: string, scope?: DefinitionEntry["scope"]): DefinitionEntry | undefined {
  return getPage().list?.items.find(
    (item) => item.kind === kind && item.name === name && (!scope || item.scope === scope),
  );
}

/** The list's entry for what is open. */
export function openedEntry({ draft, broken } = getPage()): DefinitionEntry | undefined {
  if (broken) return findEntry(broken.kind, broken.name, broken.scope);
  return draft?.base ? findEntry(draft.definition.kind, draft.base.name, draft.base.scope) : undefined;
}

async function mayLeave(): Promise<boolean> {
  const { draft } = getPage();
  if (!draft || !isUnsaved(draft)) return true;
  const question = t("Save the changes to “{0}”?", draft.definition.name);
  const answer = await host.choose(question, t("Otherwise they are lost."), [t("Save"), t("Discard")]);
  if (answer === t("Save")) await save();
  return Boolean(answer);
}

export async function load(): Promise<void> {
  setPage({ isLoading: true, error: null });
  try {
    const { cwd, draft = null, run = null, wanted } = await host.ready();
    setPage({ cwd, draft, run });
    await refresh();
    if (wanted) await openWanted(wanted);
  } finally {
    setPage({ isLoading: false });
  }
}

export async function refresh(): Promise<void> {
  if (!getPage().cwd) return;
  setPage({ list: await host.request("definition/list", { cwd: getPage().cwd }) });
  const { draft, broken, proposal } = getPage();
  const base = broken ?? draft?.base;
  if (base && !isUnsaved(draft) && openedEntry()?.version !== base.version) showEntry(openedEntry());
  if (!proposal) return;
  const { proposal: latest } = await host.request("proposal/get", { proposalId: proposal.proposalId });
  if (getPage().proposal !== proposal) return;
  if (latest.status === "pending") setPage({ proposal: latest });
  else showEntry(latest.definition && findEntry(latest.definition.kind, latest.definition.name));
}

export async function openEntry(entry: DefinitionEntry): Promise<void> {
  if (entry !== openedEntry() && (await mayLeave())) showEntry(findEntry(entry.kind, entry.name, entry.scope));
}

export async function openConfig(config: string): Promise<void> {
  if (await mayLeave()) show({ config });
}

export async function openNew(kind: DefinitionKind): Promise<void> {
  if (!(await mayLeave())) return;
  const taken = getPage().list?.items.map(({ name }) => name) ?? [];
  show({ draft: draftOf(blankDefinition(kind, unusedName(kind, taken))) });
}

export async function openWanted(wanted: Wanted): Promise<void> {
  if ("proposal" in wanted) return preview(wanted.proposal);
  await refresh();
  const entry = wanted.name === undefined ? undefined : findEntry(wanted.kind, wanted.name);
  return entry ? openEntry(entry) : openNew(wanted.kind);
}

async function preview(proposal: Proposal): Promise<void> {
  if (proposal.definition && (await mayLeave())) show({ draft: draftOf(proposal.definition), proposal });
}

export async function decide(verb: "apply" | "reject", { proposalId }: Proposal): Promise<void> {
  await host.request(`proposal/${verb}`, { proposalId }).finally(refresh);
}

export function reveal(focusTarget: FocusTarget): void {
  const definition = getPage().draft?.definition;
  const index = definition?.kind === "graph" ? definition.nodes.findIndex(({ id }) => id === focusTarget.nodeId) : -1;
  setPage({ focusTarget: { ...focusTarget }, selected: index < 0 ? [] : [nodeKey(index)] });
}

export async function goTo({ kind, name, nodeId, field }: Reference): Promise<void> {
  const entry = findEntry(kind, name);
  if (!entry) throw new Error(t("The {0} “{1}” is no longer there.", KINDS[kind].name, name));
  await openEntry(entry);
  if (openedEntry()?.name === name) reveal({ nodeId, field });
}

export async function save(): Promise<void> {
  const { cwd, draft, proposal } = getPage();
  if (!draft || proposal) return;
  const { definition, base } = draft;
  const savedName = previousNameOf(draft);
  const { entry } = await host.request("definition/save", {
    cwd,
    definition,
    scope: draft.scope,
    baseVersion: savedName ? base?.version : null,
    previousName: savedName === definition.name ? undefined : savedName,
  });
  // The user may have kept typing during the save, and those edits must stay.
  const latest = getPage().draft;
  if (latest?.original === draft.original)
    setPage({ draft: { ...draftOf(definition, entry), definition: latest.definition }, error: null });
  await refresh();
}

export async function revert(): Promise<void> {
  if (!(await host.choose(t("Discard the unsaved changes?"), t("This cannot be undone."), [t("Discard")]))) return;
  await refresh();
  showEntry(openedEntry());
}

export async function remove(kind: DefinitionKind, name: string): Promise<void> {
  const { cwd } = getPage();
  const warning = await host.request("definition/references", { cwd, kind, name }).then(
    ({ items }) =>
      items.length ? [t("These use it, and will stop working:"), ...items.map(describeReference)].join("\n") : "",
    (error: unknown) => messageOf(error),
  );
  const question = t("Delete the {0} “{1}”?", KINDS[kind].name, name);
  if (!(await host.choose(question, warning || t("Nothing uses it."), [t("Delete")]))) return;
  await host.request("definition/delete", { cwd, kind, name, confirm: true, force: warning !== "" });
  show({});
  await refresh();
}
