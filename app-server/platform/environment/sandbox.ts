import { fork, type ChildProcess } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { installFolder, nativeFile } from "../installation";
import type { Confinement } from "./environment";
import { within } from "./paths";
import { findBash } from "./shell";

export type ToHolder =
  { id: number; command: string; shell: string; confinement: Confinement } | { id: number; isOver: true };
export interface FromHolder {
  id: number;
  line?: string;
  error?: string;
}

/** A command line that runs confined, and what to do once it has ended. */
export interface Confined {
  line: string;
  cleanUp: () => Promise<unknown>;
}

/**
 * The OS sandbox. Its library protects files relative to the working folder of its own process, so each folder gets
 * a small process (sandbox-holder.ts), which also removes the library's placeholder files if the server dies.
 */
export class Sandboxes {
  private readonly holders = new Map<string, ChildProcess>();
  private lastId = 0;

  /** Throws the reason if the sandbox cannot start. */
  async confine(command: string, cwd: string, confinement: Confinement, env: NodeJS.ProcessEnv): Promise<Confined> {
    const holder = this.holders.get(cwd) ?? this.start(cwd, env);
    const { line, error } = await ask(holder, { id: ++this.lastId, command, shell: findBash(env), confinement });
    if (line === undefined) throw new Error(error);
    return { line, cleanUp: () => ask(holder, { id: ++this.lastId, isOver: true }) };
  }

  /** Those in `folder`, or all. */
  async close(folder?: string): Promise<void> {
    const ending = [...this.holders].filter(([cwd]) => !folder || within(folder, cwd) !== undefined);
    await Promise.all(ending.map(([, holder]) => (holder.connected && holder.disconnect(), once(holder, "exit"))));
  }

  private start(cwd: string, env: NodeJS.ProcessEnv): ChildProcess {
    const natives = [nativeFile("rg"), nativeFile("apply-seccomp")];
    const holder = fork(join(installFolder, "sandbox-holder.cjs"), natives, {
      ...{ cwd, detached: true, execArgv: [], stdio: "ignore" },
      env: { ...env, ELECTRON_RUN_AS_NODE: "1" },
    });
    const forget = (): void => void this.holders.delete(cwd);
    this.holders.set(cwd, holder.setMaxListeners(0).once("exit", forget).on("error", forget));
    return holder;
  }
}

function ask(holder: ChildProcess, message: ToHolder): Promise<FromHolder> {
  return new Promise((resolve) => {
    const onExit = (): void => onMessage({ id: message.id, error: "its process ended" });
    function onMessage(answer: FromHolder): void {
      if (answer.id !== message.id) return;
      holder.off("message", onMessage).off("exit", onExit);
      resolve(answer);
    }
    holder.on("message", onMessage).once("exit", onExit);
    holder.send(message, (error) => error && onExit());
  });
}
