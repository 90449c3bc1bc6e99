// A program of its own, which sandbox.ts starts in a working folder.

import { SandboxManager } from "@anthropic-ai/sandbox-runtime";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { FromHolder, ToHolder } from "./sandbox";

const [, , ripgrep = "", applyPath] = process.argv;
// The library points TMPDIR here, and does not make the folder.
const temporary = (process.env.CLAUDE_CODE_TMPDIR = mkdtempSync(join(tmpdir(), "tiller-sandbox-")));
let ready: Promise<void> | undefined;

async function answer(message: ToHolder): Promise<string | undefined> {
  if ("isOver" in message) return void SandboxManager.cleanupAfterCommand();
  if (process.platform === "win32") throw new Error("it is not available on Windows");
  const { writable, readOnly, hidden } = message.confinement;
  const filesystem = { allowWrite: [...writable, temporary], denyWrite: readOnly, denyRead: hidden };
  const network = { allowedDomains: [], deniedDomains: [] };
  await (ready ??= SandboxManager.initialize({
    network,
    filesystem,
    ripgrep: { command: ripgrep },
    seccomp: { applyPath },
  }));
  return SandboxManager.wrapWithSandbox(message.command, message.shell, { filesystem });
}

process.on("message", (message: ToHolder) => {
  const send = (outcome: Omit<FromHolder, "id">): unknown =>
    process.connected && process.send?.({ id: message.id, ...outcome });
  answer(message).then(
    (line) => send({ line }),
    (error: Error) => send({ error: error.message }),
  );
});

process.once("disconnect", () => {
  void SandboxManager.reset().finally(() => {
    rmSync(temporary, { recursive: true, force: true });
    process.exit();
  });
});
