// What `@problems` and `@terminal` attach.

import * as vscode from "vscode";
import type { Attachment } from "../../shared/protocol/turn-methods";
import { textTail } from "../../shared/util/truncate";
import { problemsIn } from "./language";

const MAX_PROBLEMS = 200;
const MAX_TERMINAL_CHARACTERS = 20_000;

/** Returns undefined for any other mention. */
export async function editorAttachment(mention: string): Promise<Attachment | undefined> {
  if (mention === "problems") return { path: "@problems", text: problems() };
  return mention === "terminal" ? { path: "@terminal", text: await terminal() } : undefined;
}

function problems(): string {
  const lines = vscode.languages.getDiagnostics().flatMap(([uri, diagnostics]) => {
    return problemsIn(diagnostics).map(
      ({ line, severity, message }) => `${vscode.workspace.asRelativePath(uri)}:${line} ${severity}: ${message}`,
    );
  });
  const more = lines.length > MAX_PROBLEMS ? [`(${lines.length - MAX_PROBLEMS} more are left out.)`] : [];
  return [...lines.slice(0, MAX_PROBLEMS), ...more].join("\n") || "The editor reports no problems.";
}

/**
 * Reads the terminal through the clipboard, because no stable API reads its screen and shell integration drops the
 * output of quick commands.
 */
async function terminal(): Promise<string> {
  if (!vscode.window.activeTerminal) return "No terminal is open.";
  const { clipboard } = vscode.env;
  const savedClipboard = await clipboard.readText();
  try {
    // Otherwise a failed copy would send the user's own clipboard to the model.
    await clipboard.writeText("");
    for (const step of ["selectAll", "copySelection", "clearSelection"])
      await vscode.commands.executeCommand(`workbench.action.terminal.${step}`);
    return textTail((await clipboard.readText()).trim(), MAX_TERMINAL_CHARACTERS) || "The terminal is empty.";
  } finally {
    await clipboard.writeText(savedClipboard);
  }
}
