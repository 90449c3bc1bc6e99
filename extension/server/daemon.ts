import { execFile } from "node:child_process";
import { once } from "node:events";
import { createConnection } from "node:net";
import type * as vscode from "vscode";
import { CloseAction, ErrorAction, LanguageClient, RevealOutputChannelOn } from "vscode-languageclient/node";
import { Client } from "../../shared/client/client";
import { TillerError, type Problem } from "../../shared/protocol/errors";
import type { DaemonAddress } from "../../shared/protocol/server";
import type { DaemonLog } from "./daemon-log";
import type { OpenConnection, Endpoint } from "./server";

/** The endpoint of the user's own daemon. */
export function daemonEndpoint(launcher: string, log: vscode.LogOutputChannel, daemonLog: DaemonLog): Endpoint {
  return {
    async open() {
      const { socket, log: file, pid } = await startDaemon(launcher);
      daemonLog.follow(file);
      const connection = await openConnection(socket, log);
      log.info(`Connected to the server, process ${pid}.`);
      return connection;
    },
  };
}

/** Runs `tiller daemon start` on the editor's own Node. That finds the user's daemon, or starts one. */
async function startDaemon(launcher: string): Promise<DaemonAddress> {
  return JSON.parse(await runTiller(launcher, ["daemon", "start"])) as DaemonAddress;
}

/** Returns what the command printed. A failure that it prints as JSON keeps its kind. */
export function runTiller(launcher: string, args: string[]): Promise<string> {
  const options = { env: { ...process.env, ELECTRON_RUN_AS_NODE: "1" }, windowsHide: true };
  return new Promise((resolve, reject) => {
    execFile(process.execPath, [launcher, ...args], options, (error, stdout, stderr) => {
      if (!error) return resolve(stdout);
      const problem = stdout.startsWith('{"error"') ? (JSON.parse(stdout) as { error: Problem }).error : undefined;
      const message = stderr.replace(/^tiller: /, "").trim() || error.message;
      reject(new TillerError(problem?.kind ?? "internal", message));
    });
  });
}

async function openConnection(path: string, outputChannel: vscode.LogOutputChannel): Promise<OpenConnection> {
  const socket = createConnection(path);
  await once(socket, "connect");
  let isClosing = false;
  const lost = new Promise<void>((resolve) => {
    socket.once("close", () => {
      if (!isClosing) resolve();
    });
  });

  const connection = new LanguageClient("tiller", "Tiller", async () => ({ reader: socket, writer: socket }), {
    outputChannel,
    revealOutputChannelOn: RevealOutputChannelOn.Never,
    initializationFailedHandler: () => false,
    // The `Server` class reconnects, because the language client cannot restore the keys and the subscriptions.
    errorHandler: {
      error: () => ({ action: ErrorAction.Continue, handled: true }),
      closed: () => ({ action: CloseAction.DoNotRestart, handled: true, message: "The connection has closed." }),
    },
  });
  await connection.start();
  function close(): void {
    isClosing = true;
    connection.dispose().catch(() => socket.destroy());
  }
  return { client: new Client(connection), lost, close };
}
