// How the trees show statuses, times and amounts.

import * as vscode from "vscode";
import type { Usage } from "../shared/protocol/model";
import { describeCost, shortNumber } from "../shared/state/wording";
import { t } from "./words";

/** How a tree shows a status. */
export interface Look {
  words: string;
  icon: string;
  color?: string;
}

export const WARNING = { icon: "warning", color: "list.warningForeground" };
export const FAILED = { icon: "error", color: "list.errorForeground" };
export const PASSED = { icon: "pass", color: "testing.iconPassed" };

/** Of whatever works: a chat, an agent, a worker or a job. */
export const WORK_STATUSES = {
  running: { words: t("Working"), icon: "loading~spin" },
  waiting: { words: t("Needs you"), icon: "bell-dot", color: WARNING.color },
  paused: { words: t("Paused"), icon: "debug-pause", color: WARNING.color },
  completed: { words: t("Done"), ...PASSED },
  failed: { words: t("Failed"), ...FAILED },
  cancelled: { words: t("Stopped"), icon: "circle-slash" },
  interrupted: { words: t("Interrupted"), icon: "debug-disconnect" },
};

export function iconOf({ icon, color }: Omit<Look, "words">): vscode.ThemeIcon {
  return new vscode.ThemeIcon(icon, color ? new vscode.ThemeColor(color) : undefined);
}

/** A row that says something of its parent, stands in for an empty list, or runs a command. */
export function noteItem(
  label: string,
  look: Omit<Look, "words">,
  command?: string,
  argument?: object,
): vscode.TreeItem {
  const action = command ? { command, title: label, arguments: [argument] } : undefined;
  // Or a screen reader would read a row's tooltip in place of its label.
  return { label, tooltip: label, accessibilityInformation: { label }, iconPath: iconOf(look), command: action };
}

/** Not "5 minutes ago", which would go stale in a view that nothing redraws. */
export function timeOf(at: number): string {
  const isToday = new Date(at).toDateString() === new Date().toDateString();
  return new Date(at).toLocaleString(vscode.env.language, isToday ? { timeStyle: "short" } : { dateStyle: "medium" });
}

export function tokensOf(amount: number): string {
  return t("{0} tokens", shortNumber(amount));
}

export function spendOf({ inputTokens, outputTokens, costUsd }: Usage): string {
  const tokens = inputTokens + outputTokens;
  return tokens ? `${tokensOf(tokens)} · ${describeCost(costUsd)}` : tokensOf(tokens);
}
