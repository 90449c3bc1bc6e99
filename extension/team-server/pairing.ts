import { hostname } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import * as vscode from "vscode";
import { Name } from "../../shared/features/machines/protocol";
import { choose, confirm, inform } from "../notify";
import { t } from "../words";
import { projectFolders, requireFolder } from "../workspace";
import type { Team } from "./team";

const POLL_MS = 500;
/** The terminal stays after a failure, so that the reason can be read. The arguments never become part of it. */
const RUN_AND_STAY = '"$@" || read -r _';

export async function pairMachine(team: Team, launcher: string): Promise<void> {
  const [hub, folders, { address = "" }] = [team.requireHub(), projectFolders(), team];
  requireFolder();
  const name = await askForName();
  if (!name) return;
  if ((await team.machines())?.some((machine) => machine.name === name)) {
    const detail = t("The new one takes its place and its sessions.");
    if (!(await confirm(t("There is a machine named {0} already.", name), detail, t("Replace")))) return;
  }
  const [run, copy] = [t("Run in a Terminal"), t("Copy the Command")];
  const pressed = await choose(
    t("Lend these folders to {0}?", address),
    `${folders.join("\n")}\n\n${t("The server can read and change all that is in them, and run commands there in a sandbox.")}`,
    [run, copy],
  );
  if (!pressed) return;

  const { code } = await hub.request("machine/pair", { name });
  const args = ["machine", "connect", address, "--code", code, ...folders.flatMap((folder) => ["--folder", folder])];
  if (pressed === copy) {
    await vscode.env.clipboard.writeText(["tiller", ...args].map(quoted).join(" "));
    return void inform(t("Copied. The code in it works once, within ten minutes."));
  }
  if (await cameOnline(team, name, runInTerminal(name, [launcher, ...args]))) await team.workOn(name);
}

async function askForName(): Promise<string | undefined> {
  const own = hostname().toLowerCase().split(".")[0];
  const rule = t("Use up to 63 small letters, digits, dots, dashes and underscores.");
  const typed = await vscode.window.showInputBox({
    title: t("Pair a Machine"),
    prompt: t("A name for this machine on the server."),
    value: Name.safeParse(own).data,
    validateInput: (text) => (Name.safeParse(text.trim()).success ? undefined : rule),
    ignoreFocusOut: true,
  });
  return typed?.trim();
}

/** On the editor's own Node, as `tiller` need not be on the PATH. */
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

/** The server tells no client when a machine connects, so this asks. */
async function cameOnline(team: Team, name: string, terminal: vscode.Terminal): Promise<boolean> {
  const title = t("Waiting for the machine {0} to connect…", name);
  const options = { title, location: vscode.ProgressLocation.Notification, cancellable: true };
  return vscode.window.withProgress(options, async (_, wait) => {
    while (!wait.isCancellationRequested && !terminal.exitStatus) {
      if ((await team.machines())?.some((machine) => machine.name === name && machine.isOnline)) return true;
      await sleep(POLL_MS);
    }
    return false;
  });
}

/** For a POSIX shell, or for PowerShell on Windows. */
function quoted(word: string): string {
  if (/^[\w./:-]+$/.test(word)) return word;
  return `'${process.platform === "win32" ? word.replace(/['‘-‛]/g, "$&$&") : word.replaceAll("'", "'\\''")}'`;
}
