// The entry point of the helper process that seatbelt.ts starts for each working folder. It wraps command lines so that
// they run in the sandbox.

import { SandboxManager } from "@anthropic-ai/sandbox-runtime";
import { mkdtempSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { removeTree } from "../../remove";
import type { FromHelper, ToHelper } from "./seatbelt";

// The library points TMPDIR here, and does not make the folder.
const temporary = mkdtempSync(join(tmpdir(), "tiller-sandbox-"));
process.env.CLAUDE_CODE_TMPDIR = temporary;
let ready: Promise<void> | undefined;

async function answer(message: ToHelper): Promise<string> {
  const filesystem = { ...message.filesystem, allowWrite: [...message.filesystem.allowWrite, temporary] };
  const { proxyPort } = message;
  const network = { allowedDomains: [], deniedDomains: [], httpProxyPort: proxyPort, socksProxyPort: proxyPort };
  ready ??= SandboxManager.initialize({ network, filesystem });
  await ready;
  return SandboxManager.wrapWithSandbox(message.command, message.shell, { filesystem, allowPty: message.hasTerminal });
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
