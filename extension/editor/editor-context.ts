import { stripVTControlCharacters } from "node:util";
import * as vscode from "vscode";
import type { Attachment } from "../../shared/protocol/turn";
import { Owner } from "../owner";
import { problemsIn } from "./language";

const MAX_PROBLEMS = 200;
const KEPT_COMMANDS = 5;
const KEPT_CHARACTERS = 8000;

/** What `@problems` and `@terminal` attach. */
export class EditorContext extends Owner {
  /** A terminal's past cannot be read, so it is heard as it happens. It stays in memory until the user mentions it. */
  private readonly commands: { line: string; output: string }[] = [];

  constructor() {
    super();
    this.own(vscode.window.onDidStartTerminalShellExecution(({ execution }) => this.record(execution)));
  }

  /** Nothing for a mention that is not one of these. */
  attachmentFor(mention: string): Attachment | undefined {
    if (mention === "problems") return { path: "@problems", text: this.problems() };
    return mention === "terminal" ? { path: "@terminal", text: this.terminal() } : undefined;
  }

  private problems(): string {
    const lines = vscode.languages.getDiagnostics().flatMap(([uri, diagnostics]) => {
      return problemsIn(diagnostics).map(
        ({ line, severity, message }) => `${vscode.workspace.asRelativePath(uri)}:${line} ${severity}: ${message}`,
      );
    });
    const more = lines.length > MAX_PROBLEMS ? [`(${lines.length - MAX_PROBLEMS} more are left out.)`] : [];
    return [...lines.slice(0, MAX_PROBLEMS), ...more].join("\n") || "The editor reports no problems.";
  }

  private terminal(): string {
    const shown = this.commands.map(
      ({ line, output }) => `$ ${line}\n${stripVTControlCharacters(output).replaceAll("\r", "").trim()}`,
    );
    return shown.join("\n\n") || "No command has run in a terminal with shell integration since this window opened.";
  }

  private async record(execution: vscode.TerminalShellExecution): Promise<void> {
    const command = { line: execution.commandLine.value, output: "" };
    if (this.commands.push(command) > KEPT_COMMANDS) this.commands.shift();
    for await (const text of execution.read()) command.output = (command.output + text).slice(-KEPT_CHARACTERS);
  }
}
