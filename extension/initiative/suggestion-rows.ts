import * as vscode from "vscode";
import type { InitiativeStatus } from "../../shared/features/initiative/protocol";
import { revealHidden, startOf } from "../../shared/state/wording";
import type { Row } from "../dashboard/list-view";
import { formatTime, noteItem } from "../tree-items";
import { plainTextOf } from "./plain-text";
import type { SuggestionRef } from "./suggestions";
import { CHOICES, describeWait } from "./wording";

/** News that nobody has responded to leaves the list after this long. A question stays. */
const NEWS_MS = 3 * 86_400_000;

/** The open suggestions, except for those that are in the inbox. */
export function suggestionRows(status: InitiativeStatus): Row[] {
  const { suggestions, actions } = status;
  const open = suggestions.filter(({ kind, level, at, response }) => {
    if (response || level === "inbox" || level === "digest") return false;
    return kind !== "share" || Date.now() - at < NEWS_MS;
  });
  return open.map(({ id, kind, title, text, at }) => {
    const label = revealHidden(startOf(kind === "work" ? title : plainTextOf(title)));
    const wait = describeWait(actions.find((action) => action.id === id));
    const row: Row = {
      ...noteItem(label, CHOICES[kind]),
      id: `suggestion ${id}`,
      description: formatTime(at),
      tooltip: revealHidden(text),
      children: wait ? [withCommand(noteItem(wait, { icon: "clock" }), id, status)] : [],
      collapsibleState: wait ? vscode.TreeItemCollapsibleState.Expanded : undefined,
    };
    return withResponses(row, id, status);
  });
}

/** If the row stands for a suggestion it opens that, and has the buttons to respond while the suggestion is open. */
export function withResponses(row: Row, suggestionId: string, status: InitiativeStatus): Row & Partial<SuggestionRef> {
  const suggestion = status.suggestions.find(({ id }) => id === suggestionId);
  if (!suggestion) return row;
  const contextValue = suggestion.response ? undefined : "suggestion";
  return { ...withCommand(row, suggestionId, status), project: status.project, suggestionId, contextValue };
}

function withCommand(row: Row, suggestionId: string, { project }: InitiativeStatus): Row {
  return { ...row, command: { command: "tiller.openSuggestion", title: "", arguments: [{ project, suggestionId }] } };
}
