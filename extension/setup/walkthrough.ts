import * as vscode from "vscode";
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
