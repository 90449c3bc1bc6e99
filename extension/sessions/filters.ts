import { basename } from "node:path";
import * as vscode from "vscode";
import type { Commands } from "../notify";
import { projectFolder } from "../workspace";
import type { Filter, SessionList } from "./session-list";

/** Each choice sets one part of the filter. Undefined is that part's default. */
const CHOICES: { group: string; label: string; filter: Filter }[] = [
  { group: "State", label: "Any state", filter: { statuses: undefined } },
  { group: "State", label: "Working", filter: { statuses: ["running"] } },
  { group: "State", label: "Needs you", filter: { statuses: ["waiting"] } },
  { group: "State", label: "Failed or interrupted", filter: { statuses: ["failed", "interrupted"] } },
  { group: "State", label: "Idle", filter: { statuses: ["idle"] } },
  { group: "Archive", label: "Not archived", filter: { archived: undefined } },
  { group: "Archive", label: "Archived", filter: { archived: true } },
  { group: "Archive", label: "Archived or not", filter: { archived: "any" } },
  { group: "Kind", label: "Chats", filter: { kinds: undefined } },
  { group: "Kind", label: "Workers", filter: { kinds: ["worker"] } },
  { group: "Kind", label: "Assistants", filter: { kinds: ["assistant"] } },
  { group: "Kind", label: "Project managers", filter: { kinds: ["manager"] } },
  { group: "Kind", label: "Agent sub-sessions", filter: { kinds: ["subagent"] } },
];

function holds(choice: Filter, filter: Filter): boolean {
  return JSON.stringify({ ...filter, ...choice }) === JSON.stringify(filter);
}

/** Empty for the usual filter. */
export function describeFilter(filter: Filter): string {
  const { query, cwd } = filter;
  const chosen = CHOICES.filter((choice) => Object.values(choice.filter)[0] && holds(choice.filter, filter));
  const project = cwd !== projectFolder() && (cwd ? basename(cwd) : "All projects");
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
      const prompt = "Words in a title, a tag or a message.";
      const query = await vscode.window.showInputBox({
        title: "Search Sessions",
        prompt,
        value: sessions.filter.query,
      });
      if (query !== undefined) await show({ ...sessions.filter, query: query.trim() || undefined });
    },

    async "tiller.filterSessions"() {
      await sessions.load();
      const choices = [
        ...CHOICES,
        { group: "Project", label: "All projects", filter: { cwd: undefined, registered: true } },
        ...sessions.projects.map(({ path }) => ({
          group: "Project",
          label: path,
          filter: { cwd: path, registered: undefined },
        })),
      ];
      const rows = choices.flatMap(({ group, label, filter }, index) => [
        ...(group === choices[index - 1]?.group
          ? []
          : [{ label: group, kind: vscode.QuickPickItemKind.Separator, filter }]),
        { label, filter, iconPath: new vscode.ThemeIcon(holds(filter, sessions.filter) ? "check" : "blank") },
      ]);
      const picked = await vscode.window.showQuickPick(rows, { title: "Filter Sessions" });
      if (picked) await show({ ...sessions.filter, ...picked.filter });
    },
  };
}
