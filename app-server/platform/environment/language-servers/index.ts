// The language servers of this machine. See docs/language-servers.md.

import { messageOf, TillerError } from "../../../../shared/protocol/errors";
import { oneLine } from "../../../../shared/util/truncate";
import { shortHash } from "../../hash";
import type { LanguageCall } from "../environment";
import { within } from "../paths";
import type { LanguageAnswers, LanguageQuery } from "./calls";
import { FLOODED } from "./connection";
import { LANGUAGES } from "./languages";
import { ServerPool } from "./pool";
import { programFor, rootOf } from "./programs";
import { HUNG, startServer, STOPPED, type LanguageServer, type ServerParts } from "./server";

/** A server that fails this often is left alone until its first failure is this old. */
const MAX_FAILURES = 3;
const FAILURE_LIFE_MS = 10 * 60_000;
const MAX_REASON_CHARACTERS = 300;
/** A server's key is a hash of what it may do, and then its root. */
const KEY_HASH_LENGTH = 16;
const CRASHED = Symbol("crashed");

export class LanguageServers {
  private readonly pool = new ServerPool<LanguageServer>();
  private failures: { key: string; reason: string; at: number }[] = [];
  private isClosed = false;

  constructor(
    private readonly parts: ServerParts,
    private readonly variables: () => Promise<NodeJS.ProcessEnv>,
  ) {}

  async ask<Query extends LanguageQuery>(call: LanguageCall<Query>): Promise<LanguageAnswers[Query["kind"]] | null> {
    const { language, folder, confinement, mayRunProjectCode, documents, isUrgent = false } = call;
    const file = documents[0]?.path ?? folder;
    const root = rootOf(call, file);
    const program = programFor(call, file, await this.variables());
    const rights = JSON.stringify([language, mayRunProjectCode, confinement && { ...confinement, sessionId: "" }]);
    const key = `${shortHash(rights, KEY_HASH_LENGTH)}${root}`;
    const failure = (reason: string): TillerError =>
      new TillerError("unavailable", `${LANGUAGES[language].server} ${oneLine(reason, MAX_REASON_CHARACTERS)}.`);
    const start = async (): Promise<LanguageServer> => {
      const reason = this.isClosed ? STOPPED : this.reasonToGiveUp(key);
      if (reason) throw failure(reason);
      const server = await startServer(this.parts, call, root, program).catch((error: unknown) => {
        this.noteFailure(key, `could not start (${messageOf(error)})`);
        throw failure(`could not start (${messageOf(error)})`);
      });
      server.ended.addEventListener("abort", () => this.noteFailure(key, messageOf(server.ended.reason)));
      return server;
    };
    const work = (server: LanguageServer): Promise<unknown> =>
      server.ask(call).catch((error: unknown) => {
        if (!server.ended.aborted) throw failure(`could not answer: ${messageOf(error).replace(/\.$/, "")}`);
        if (messageOf(server.ended.reason) === STOPPED) throw failure(STOPPED);
        return CRASHED;
      });

    // Each crash is noted, so `start` ends this loop.
    for (;;) {
      const answer = await this.pool.use(key, isUrgent, start, work);
      if (answer !== CRASHED) return answer as LanguageAnswers[Query["kind"]] | null;
    }
  }

  /** Ends the servers that work in a folder that is about to be removed. */
  releaseFolder(folder: string): Promise<void> {
    return this.pool.stopWhere((key) => within(folder, key.slice(KEY_HASH_LENGTH)) !== undefined);
  }

  close(): Promise<void> {
    this.isClosed = true;
    return this.pool.stopWhere(() => true);
  }

  private noteFailure(key: string, reason: string): void {
    if (reason !== STOPPED) this.failures.push({ key, reason, at: Date.now() });
  }

  private reasonToGiveUp(key: string): string | undefined {
    this.failures = this.failures.filter(({ at }) => Date.now() - at < FAILURE_LIFE_MS);
    const reasons = this.failures.flatMap((failure) => (failure.key === key ? failure.reason : []));
    // Another try would cost as much again.
    const isCostly = reasons.includes(HUNG) || reasons.includes(FLOODED);
    return reasons.length >= MAX_FAILURES || isCostly ? reasons.at(-1) : undefined;
  }
}
