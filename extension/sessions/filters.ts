import { basename } from "node:path";
import * as vscode from "vscode";
import type { Commands } from "../notify";
import { t } from "../l10n";
import { projectFolder } from "../workspace";
import type { Filter, SessionList } from "./session-list";

/** Each choice sets one field of the filter. An undefined value resets that field to its default. */
const CHOICES: { group: string; label: string; filter: Filter }[] = [
  { group: t("State"), label: t("Any state"), filter: { statuses: undefined } },
  { group: t("State"), label: t("Working"), filter: { statuses: ["running"] } },
  { group: t("State"), label: t("Needs you"), filter: { statuses: ["waiting"] } },
  { group: t("State"), label: t("Failed or interrupted"), filter: { statuses: ["failed", "interrupted"] } },
  { group: t("State"), label: t("Idle"), filter: { statuses: ["idle"] } },
  { group: t("Archive"), label: t("Not archived"), filter: { archived: undefined } },
  { group: t("Archive"), label: t("Archived"), filter: { archived: true } },
  { group: t("Archive"), label: t("Archived or not"), filter: { archived: "any" } },
  { group: t("Kind"), label: t("Chats"), filter: { kinds: undefined } },
  { group: t("Kind"), label: t("Workers"), filter: { kinds: ["worker"] } },
  { group: t("Kind"), label: t("Assistants"), filter: { kinds: ["assistant"] } },
  { group: t("Kind"), label: t("Project managers"), filter: { kinds: ["manager"] } },
  { group: t("Kind"), label: t("Agent sub-sessions"), filter: { kinds: ["subagent"] } },
];

function isSelected(choice: Filter, filter: Filter): boolean {
  return JSON.stringify({ ...filter, ...choice }) === JSON.stringify(filter);
}

/** Returns an empty string for the default filter. */
export function describeFilter(filter: Filter): string {
  const { query, cwd } = filter;
  const chosen = CHOICES.filter((choice) => Object.values(choice.filter)[0] && isSelected(choice.filter, filter));
  const project = cwd !== projectFolder() && (cwd ? basename(cwd) : t("All projects"));
  return [query && `“${query}”`, project, ...chosen.map(({ label }) => label)].filter(Boolean).join(" · ");
}

export function filterCommands(sessions: SessionList): Commands {
  async function show(filter: Filter): Promise<void> {
    await sessions.setFilter(filter);
    await vscode.commands.executeCommand("tiller.sessions.focus");
  }

  return {
    "tiller.clearSessionFilter": () => show({ cwd: projectFolder() }),

    async "tiller.searchSessions"() {
      const prompt = t("Words in a title, a tag or a message.");
      const query = await vscode.window.showInputBox({
        title: t("Search Sessions"),
        prompt,
        value: sessions.filter.query,
      });
      if (query !== undefined) await show({ ...sessions.filter, query: query.trim() || undefined });
    },

    async "tiller.filterSessions"() {
      await sessions.load();
      const choices = [
        ...CHOICES,
        { group: t("Project"), label: t("All projects"), filter: { cwd: undefined, registered: true } },
        ...sessions.projects.map(({ path }) => ({
          group: t("Project"),
          label: path,
          filter: { cwd: path, registered: undefined },
        })),
      ];
      const rows = choices.flatMap(({ group, label, filter }, index) => [
        ...(group === choices[index - 1]?.group
          ? []
          : [{ label: group, kind: vscode.QuickPickItemKind.Separator, filter }]),
        { label, filter, iconPath: new vscode.ThemeIcon(isSelected(filter, sessions.filter) ? "check" : "blank") },
      ]);
      const picked = await vscode.window.showQuickPick(rows, { title: t("Filter Sessions") });
      if (picked) await show({ ...sessions.filter, ...picked.filter });
    },
  };
}
