import { hostname } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import * as vscode from "vscode";
import { Name } from "../../shared/features/machines/protocol";
import { choose, confirm, inform } from "../notify";
import { t } from "../l10n";
import { projectFolders, requireFolder } from "../workspace";
import type { TeamServer } from "./team-server";

const POLL_MS = 500;
/**
 * Keeps the terminal open after a failure, so that the error can be read. Arguments are passed apart, and never parsed
 * as shell code.
 */
const RUN_AND_STAY = '"$@" || read -r _';

export async function pairMachine(teamServer: TeamServer, launcher: string): Promise<void> {
  const connection = teamServer.requireConnection();
  const folders = projectFolders();
  const { address = "" } = teamServer;
  requireFolder();
  const name = await askForName();
  if (!name) return;
  if ((await teamServer.machines())?.some((machine) => machine.name === name)) {
    const detail = t("The new one takes its place and its sessions.");
    if (!(await confirm(t("There is a machine named {0} already.", name), detail, t("Replace")))) return;
  }
  const run = t("Run in a Terminal");
  const copy = t("Copy the Command");
  const pressed = await choose(
    t("Share these folders with {0}?", address),
    `${folders.join("\n")}\n\n${t("The server can read and change all that is in them, and run commands there in a sandbox.")}`,
    [run, copy],
  );
  if (!pressed) return;

  const { code } = await connection.request("machine/pair", { name });
  const args = ["machine", "connect", address, "--code", code, ...folders.flatMap((folder) => ["--folder", folder])];
  if (pressed === copy) {
    await vscode.env.clipboard.writeText(["tiller", ...args].map(quoted).join(" "));
    void inform(t("Copied. The code in it works once, within ten minutes."));
    return;
  }
  if (await cameOnline(teamServer, name, runInTerminal(name, [launcher, ...args]))) await teamServer.workOn(name);
}

async function askForName(): Promise<string | undefined> {
  const own = hostname().toLowerCase().split(".")[0];
  const rule = t("Use up to 63 lowercase letters, digits, dots, dashes and underscores.");
  const typed = await vscode.window.showInputBox({
    title: t("Pair a Machine"),
    prompt: t("A name for this machine on the server."),
    value: Name.safeParse(own).data,
    validateInput: (text) => (Name.safeParse(text.trim()).success ? undefined : rule),
    ignoreFocusOut: true,
  });
  return typed?.trim();
}

/** Runs on the editor's own Node, because `tiller` may not be on the PATH. */
function runInTerminal(name: string, args: string[]): vscode.Terminal {
  const terminal = vscode.window.createTerminal({
    name: t("Tiller machine {0}", name),
    env: { ELECTRON_RUN_AS_NODE: "1" },
    ...(process.platform === "win32"
      ? { shellPath: process.execPath, shellArgs: args }
      : { shellPath: "/bin/sh", shellArgs: ["-c", RUN_AND_STAY, "sh", process.execPath, ...args] }),
  });
  terminal.show(true);
  return terminal;
}

/** Polls, because the server sends no notification when a machine connects. */
async function cameOnline(teamServer: TeamServer, name: string, terminal: vscode.Terminal): Promise<boolean> {
  const title = t("Waiting for the machine {0} to connect…", name);
  const options = { title, location: vscode.ProgressLocation.Notification, cancellable: true };
  return vscode.window.withProgress(options, async (_, wait) => {
    while (!wait.isCancellationRequested && !terminal.exitStatus) {
      if ((await teamServer.machines())?.some((machine) => machine.name === name && machine.isOnline)) return true;
      await sleep(POLL_MS);
    }
    return false;
  });
}

/** Quotes a word for a POSIX shell, or for PowerShell on Windows. */
function quoted(word: string): string {
  if (/^[\w./:-]+$/.test(word)) return word;
  return `'${process.platform === "win32" ? word.replace(/['‘-‛]/g, "$&$&") : word.replaceAll("'", "'\\''")}'`;
}
