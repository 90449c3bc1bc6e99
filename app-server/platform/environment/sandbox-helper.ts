// The entry point of the helper process that sandbox.ts starts for each working folder. It wraps command lines so that
// they run in the sandbox.

import { SandboxManager } from "@anthropic-ai/sandbox-runtime";
import { mkdtempSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { removeTree } from "../remove";
import type { FromHelper, ToHelper } from "./sandbox";

const [, , ripgrep = "", applyPath] = process.argv;
// The library points TMPDIR here, and does not make the folder.
const temporary = mkdtempSync(join(tmpdir(), "tiller-sandbox-"));
process.env.CLAUDE_CODE_TMPDIR = temporary;
let ready: Promise<void> | undefined;

async function answer(message: ToHelper): Promise<string | undefined> {
  if ("isOver" in message) {
    SandboxManager.cleanupAfterCommand();
    return undefined;
  }
  if (process.platform === "win32") throw new Error("it is not available on Windows");
  const { writable, readOnly, hidden } = message.confinement;
  const filesystem = { allowWrite: [...writable, temporary], denyWrite: readOnly, denyRead: hidden };
  const network = { allowedDomains: [], deniedDomains: [] };
  ready ??= SandboxManager.initialize({ network, filesystem, ripgrep: { command: ripgrep }, seccomp: { applyPath } });
  await ready;
  return SandboxManager.wrapWithSandbox(message.command, message.shell, { filesystem });
}

process.on("message", (message: ToHelper) => {
  const send = (outcome: Omit<FromHelper, "id">): void => {
    if (process.connected) process.send?.({ id: message.id, ...outcome });
  };
  answer(message).then(
    (line) => send({ line }),
    (error: Error) => send({ error: error.message }),
  );
});

process.once("disconnect", () => {
  void SandboxManager.reset().finally(() => {
    removeTree(temporary);
    process.exit();
  });
});
