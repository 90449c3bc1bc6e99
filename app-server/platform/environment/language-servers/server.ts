// One language server's process, from its start to its end.

import { randomUUID } from "node:crypto";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { serverLog } from "../../server-log";
import type { LanguageCall, ServerScope } from "../environment";
import type { FileTrees } from "../file-tree";
import type { LocalCommands } from "../local-commands";
import { killTree, quoted, withCommandMark } from "../shell";
import { Connection } from "./connection";
import { DiskChanges } from "./disk-changes";
import type { PooledServer } from "./pool";
import type { Program } from "./programs";
import { answerQuery } from "./queries";
import { reloadIfNeeded } from "./typescript";

export interface ServerParts {
  commands: Pick<LocalCommands, "startProgram">;
  trees: FileTrees;
  /** Ends a sandbox, and removes its files. */
  forgetSandbox(sessionId: string): Promise<void>;
}

export interface LanguageServer extends PooledServer {
  ask(call: LanguageCall): Promise<unknown>;
}

/** A large project takes minutes to load. Nobody waits this long, but a later query gains from it. */
const HANG_MS = 3 * 60_000;
export const HUNG = "did not answer for three minutes";
export const STOPPED = "was stopped";

export async function startServer(
  parts: ServerParts,
  scope: ServerScope,
  root: string,
  program: Program,
): Promise<LanguageServer> {
  const { language } = scope;
  const changes = new DiskChanges(parts.trees, language, root);
  // It may serve several sessions and outlive them, so it has a sandbox and a temporary folder of its own.
  const id = randomUUID();
  const confinement = scope.confinement && {
    ...scope.confinement,
    sessionId: id,
    skillFolders: program.needs ?? [],
  };
  const temporary = confinement ? undefined : await mkdtemp(join(tmpdir(), "tiller-language-"));
  const removeFiles = (): Promise<void> =>
    (temporary ? rm(temporary, { recursive: true, force: true, maxRetries: 3 }) : parts.forgetSandbox(id)).catch(
      (error: unknown) => serverLog("Cannot remove a language server's files", error),
    );
  // In a sandbox, what it logs would share a channel with the protocol.
  const command = `exec 2>/dev/null; export TMPDIR=${temporary ? quoted(temporary) : '"${TMPDIR:-/tmp}"'}; ${program.command}`;
  const child = await parts.commands
    .startProgram(withCommandMark(command, id), root, confinement)
    .catch(async (error: unknown) => {
      await removeFiles();
      throw error;
    });
  const connection = new Connection(child, language, program);
  let initialized: Promise<void> | undefined;

  return {
    ended: connection.ended,

    async ask({ documents, query }) {
      const hang = setTimeout(() => connection.end(HUNG), HANG_MS);
      try {
        await (initialized ??= connection.initialize(root).catch(() => connection.end("failed to start")));
        const changed = changes.take();
        await connection.show(documents, changed);
        if (language === "typescript") reloadIfNeeded(connection, changed);
        // Clangd knows the uses of a name only in the open files that it has compiled.
        if (language === "c" && "at" in query)
          await Promise.all(documents.map(({ path }) => connection.publishedDiagnostics(path)));
        return await answerQuery(connection, query);
      } finally {
        clearTimeout(hang);
      }
    },

    async stop() {
      connection.end(STOPPED);
      await killTree(child.pid, id);
      for (const pipe of child.output) pipe.destroy();
      child.release();
      await removeFiles();
    },
  };
}
