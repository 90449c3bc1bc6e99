// Runs a command in a pseudo-terminal. This process is itself launched as the command, so the terminal is confined,
// stopped and relayed as any command is. Its argument is the path of bash, and TILLER_COMMAND holds the command.

import { constants, openSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { createInterface } from "node:readline";
import type * as NodePty from "@lydell/node-pty";
import { InputWatch } from "./input-watch";
import { INITIAL_SIZE, type FromTerminal, type ToTerminal } from "./messages";

const MAX_UNSENT_BYTES = 1_000_000;
const EXIT_CODE_OF_SIGNALS = 128;

function send(message: FromTerminal, onSent?: () => void): void {
  process.stdout.write(`${JSON.stringify(message)}\n`, onSent);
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

  createInterface(process.stdin)
    .on("line", (line) => {
      const message = JSON.parse(line) as ToTerminal;
      if ("size" in message) return terminal.resize(message.size.columns, message.size.rows);
      if ("answer" in message) return terminal.write(message.answer);
      terminal.write(message.input);
      watch.noteInput();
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
