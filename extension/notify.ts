import * as vscode from "vscode";
import { messageOf } from "../shared/protocol/errors";
import { truncate } from "../shared/util/truncate";
import { translateMessage } from "./l10n";

const MAX_NOTIFICATION_CHARACTERS = 200;

/** Command handlers by command id. An error that a handler throws is shown to the user. */
export type Commands = Record<string, (argument: never, more: never) => unknown>;

/**
 * Breaks Markdown links. A notification makes `[label](command:…)` clickable, and its text may come from a model or a
 * file's name.
 */
export function withoutLinks(text: string): string {
  return text.replaceAll("](", "] (");
}

export function shortened(text: string): string {
  return truncate(text, MAX_NOTIFICATION_CHARACTERS);
}

export function reportError(error: unknown): void {
  void vscode.window.showErrorMessage(withoutLinks(translateMessage(messageOf(error))));
}

/** Shows a modal dialog, and returns the button that was pressed. */
export async function choose(question: string, detail: string, buttons: string[]): Promise<string | undefined> {
  return vscode.window.showWarningMessage(
    withoutLinks(question),
    { modal: true, detail: withoutLinks(detail) },
    ...buttons,
  );
}

export async function confirm(question: string, detail: string, button: string): Promise<boolean> {
  return (await choose(question, detail, [button])) === button;
}

export async function inform(text: string, ...buttons: string[]): Promise<string | undefined> {
  return vscode.window.showInformationMessage(withoutLinks(text), ...buttons);
}

export async function withProgress<T>(title: string, work: Promise<T>): Promise<T> {
  return vscode.window.withProgress({ title, location: vscode.ProgressLocation.Notification }, () => work);
}

/**
 * Shows a progress bar on the chat view. Use it for work that is usually quick, where a notification would only flash.
 */
export async function whileBusy<T>(work: Promise<T>): Promise<T> {
  return vscode.window.withProgress({ location: { viewId: "tiller.chat" } }, () => work);
}
