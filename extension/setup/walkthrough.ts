import * as vscode from "vscode";
import { askUntilSaved } from "../dashboard/ask-until-saved";
import { t } from "../l10n";
import type { Server } from "../server/server";
import type { CurrentSession } from "../sessions/current-session";

export async function openWalkthrough(extensionId: string, server: Server, current: CurrentSession): Promise<void> {
  const { commands, window } = vscode;
  const id = `${extensionId}#start`;
  // The walkthrough is opened twice. On the first call the editor is still loading walkthroughs and shows one of its
  // own, whose title the tab would keep.
  await commands.executeCommand("workbench.action.openWalkthrough", id);
  const tab = window.tabGroups.activeTabGroup.activeTab;
  if (tab && !tab.input) await window.tabGroups.close(tab);
  await commands.executeCommand("workbench.action.openWalkthrough", id);

  // The editor does not tick a step that was completed before it loaded the walkthroughs.
  const done = { model: (await server.request("model/list", {})).ready, task: Boolean(current.id) };
  for (const [step, isDone] of Object.entries(done))
    if (isDone) await commands.executeCommand("welcome.markStepComplete", `${id}#${step}`);
}

/** The walkthrough's way to a first goal. It sends the command that the user would otherwise type. */
export async function startGoal(current: CurrentSession): Promise<void> {
  const title = t("Set a Goal");
  const objective = await vscode.window.showInputBox({
    title,
    prompt: t("What should be true when Tiller is done?"),
    ignoreFocusOut: true,
  });
  if (!objective?.trim()) return;
  const options = { title, prompt: t("A command that passes once the goal is reached."), value: "npm test" };
  if (await askUntilSaved(options, (check) => current.send(`/goal ${objective.trim()} --check ${check}`, [])))
    await vscode.commands.executeCommand("tiller.openChat");
}
