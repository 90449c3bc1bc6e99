// Runs a command in a pseudo-terminal. This process is itself launched as the command, so the terminal is confined,
// stopped and relayed as any command is. Its argument is the path of bash, and TILLER_COMMAND holds the command.

import { constants, openSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import type * as NodePty from "@lydell/node-pty";
import { InputWatch } from "./input-watch";
import { INITIAL_SIZE, type FromTerminal, type ToTerminal } from "./messages";

const MAX_UNSENT_BYTES = 1_000_000;
const EXIT_CODE_OF_SIGNALS = 128;
const MAX_REACTION_MS = 500;
/** A program may discard what is typed between its reaction to one key and its next read. */
const KEY_PAUSE_MS = 30;

function send(message: FromTerminal, onSent?: () => void): void {
  process.stdout.write(`${JSON.stringify(message)}\n`, onSent);
}

/** Writes each part once the program has printed something for the last one, or has had the time to. */
async function type(terminal: NodePty.IPty, parts: string[]): Promise<void> {
  for (const [index, part] of parts.entries()) {
    terminal.write(part);
    if (index === parts.length - 1) return;
    let listener: NodePty.IDisposable | undefined;
    await Promise.race([new Promise((resolve) => (listener = terminal.onData(resolve))), sleep(MAX_REACTION_MS)]);
    listener?.dispose();
    await sleep(KEY_PAUSE_MS);
  }
}

function start(bash: string): void {
  // The library finds its native part by the name of a package, so both are shipped as packages.
  const { spawn } = createRequire(join(__dirname, "native", "index.js"))("@lydell/node-pty") as typeof NodePty;
  const { TILLER_NODE_OPTIONS, NODE_OPTIONS: _own, ELECTRON_RUN_AS_NODE: _electron, ...env } = process.env;
  // Git is otherwise told that nobody can type a password.
  delete env.GIT_TERMINAL_PROMPT;
  if (TILLER_NODE_OPTIONS) env.NODE_OPTIONS = TILLER_NODE_OPTIONS;
  const terminal = spawn(bash, ["--norc", "-c", 'eval "unset TILLER_COMMAND; $TILLER_COMMAND"', "bash"], {
    name: "xterm-256color",
    cols: INITIAL_SIZE.columns,
    rows: INITIAL_SIZE.rows,
    env,
  });

  // Holding the program's end open also keeps Node from taking its exit for the end of output that is still unread.
  const { ptsName: path } = terminal as { ptsName?: string };
  const device = path ? { path, fd: openSync(path, constants.O_RDWR | constants.O_NOCTTY) } : undefined;
  const watch = new InputWatch({ pid: terminal.pid, device }, (waiting) => send({ waiting }));

  terminal.onData((output) => {
    send({ output });
    watch.noteOutput(output);
    if (process.stdout.writableLength > MAX_UNSENT_BYTES) terminal.pause();
  });
  process.stdout.on("drain", () => terminal.resume());
  terminal.onExit(({ exitCode, signal }) =>
    send({ output: "" }, () => process.exit(signal ? EXIT_CODE_OF_SIGNALS + signal : exitCode)),
  );

  let typing = Promise.resolve();
  createInterface(process.stdin)
    .on("line", (line) => {
      const message = JSON.parse(line) as ToTerminal;
      if ("size" in message) return terminal.resize(message.size.columns, message.size.rows);
      if ("answer" in message) return terminal.write(message.answer);
      typing = typing.then(() => type(terminal, message.input)).then(() => watch.noteInput());
    })
    // The server has gone. Closing the terminal hangs up on its programs.
    .on("close", () => process.exit(1));
}

try {
  start(process.argv[2] ?? "bash");
} catch (error) {
  const [reason] = (error as Error).message.split("\n");
  const output = `No terminal can be started on this machine (${reason}), so run the command without tty.`;
  send({ output }, () => process.exit(1));
}
