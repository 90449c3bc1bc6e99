// Shows a running command in an editor terminal, in which the user can watch it or take over.

import * as vscode from "vscode";
import { isKind, messageOf } from "../../shared/protocol/errors";
import type { SessionSummary } from "../../shared/protocol/session";
import { revealHidden, startOf } from "../../shared/state/wording";
import { DisposableStore } from "../disposable-store";
import { t } from "../l10n";
import { inform, reportError } from "../notify";
import type { Server } from "../server/server";
import type { RunningCommand } from "./messages";

const MAX_SIZE = { columns: 1000, rows: 300 };

export class CommandTerminals extends DisposableStore {
  /** By session and call. */
  private readonly terminals = new Map<string, vscode.Terminal>();
  /** By session, the call whose password prompt has been announced. */
  private readonly announced = new Map<string, string | undefined>();

  constructor(
    private readonly server: Server,
    private readonly isChatShowing: (sessionId: string) => boolean,
  ) {
    super();
    this.own(
      server.onDidConnect((client) => client.on("session/changed", ({ session }) => this.announcePassword(session))),
      vscode.window.onDidCloseTerminal((closed) => {
        for (const [key, terminal] of this.terminals) if (terminal === closed) this.terminals.delete(key);
      }),
    );
  }

  open(command: RunningCommand): void {
    const key = keyOf(command);
    const terminal =
      this.terminals.get(key) ??
      vscode.window.createTerminal({
        name: `Tiller: ${revealHidden(startOf(command.command))}`,
        pty: new CommandTerminal(this.server, command),
        isTransient: true,
      });
    this.terminals.set(key, terminal);
    terminal.show();
  }

  /** The terminal does not open by itself, because it would take keys that were meant for something else. */
  private announcePassword({ sessionId, passwordFor }: SessionSummary): void {
    const isNew = passwordFor?.callId !== this.announced.get(sessionId);
    if (passwordFor) this.announced.set(sessionId, passwordFor.callId);
    else this.announced.delete(sessionId);
    const command = passwordFor && { sessionId, ...passwordFor };
    if (!isNew || !command || this.isChatShowing(sessionId) || this.terminals.has(keyOf(command))) return;
    const text = t("A command is waiting for your password: {0}", revealHidden(startOf(command.command)));
    inform(text, t("Open Terminal"))
      .then((isChosen) => isChosen && this.open(command))
      .catch(reportError);
  }
}

function keyOf({ sessionId, callId }: RunningCommand): string {
  return `${sessionId}/${callId}`;
}

/** Closing it leaves the command running. */
class CommandTerminal implements vscode.Pseudoterminal {
  private readonly written = new vscode.EventEmitter<string>();
  private readonly closed = new vscode.EventEmitter<void>();
  readonly onDidWrite = this.written.event;
  readonly onDidClose = this.closed.event;

  private readonly call: { sessionId: string; callId: string };
  private state: "opening" | "watching" | "typing" | "ended" | "closed" = "opening";
  private size: vscode.TerminalDimensions | undefined;
  private hasExplained = false;
  /** Each request waits for the last, so that keys arrive in their order. */
  private sending: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly server: Server,
    { sessionId, callId }: RunningCommand,
  ) {
    this.call = { sessionId, callId };
  }

  open(size: vscode.TerminalDimensions | undefined): void {
    this.size = size;
    void this.follow()
      .catch((error: unknown) => (isKind(error, "notFound") ? t("The command is no longer running") : messageOf(error)))
      .then((outcome) => {
        if (this.state === "closed") return;
        this.state = "ended";
        this.note(t("{0}. Press a key to close this terminal.", outcome.replace(/\.$/, "")));
      });
  }

  close(): void {
    this.state = "closed";
    this.written.dispose();
    this.closed.dispose();
  }

  handleInput(text: string): void {
    if (this.state === "ended") return this.closed.fire();
    if (this.state !== "watching")
      return this.send(() => this.server.request("terminal/write", { ...this.call, text }));
    if (!this.hasExplained) this.note(t("This command takes no input. You can stop it in the chat."));
    this.hasExplained = true;
  }

  setDimensions(size: vscode.TerminalDimensions): void {
    this.size = size;
    if (this.state !== "typing") return;
    const columns = Math.min(size.columns, MAX_SIZE.columns);
    const rows = Math.min(size.rows, MAX_SIZE.rows);
    this.send(() => this.server.request("terminal/resize", { ...this.call, columns, rows }));
  }

  /** Returns how the command has ended. */
  private async follow(): Promise<string> {
    for (let after = 0; ;) {
      const { text, next, takesInput, outcome } = await this.server.request("terminal/read", { ...this.call, after });
      if (this.state === "closed") return "";
      this.written.fire(text);
      if (outcome) return outcome;
      after = next;
      const wasTyping = this.state === "typing";
      this.state = takesInput ? "typing" : "watching";
      if (!wasTyping && this.size) this.setDimensions(this.size);
    }
  }

  /** A failure means that the command has ended or the server has gone, which `follow` shows. */
  private send(request: () => Promise<unknown>): void {
    this.sending = this.sending.then(request).catch(() => undefined);
  }

  private note(text: string): void {
    this.written.fire(`\r\n\x1b[0;2m${text}\x1b[0m\r\n`);
  }
}
