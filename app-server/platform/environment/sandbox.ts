import { fork, type ChildProcess } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { installFolder, nativeProgram } from "../installation";
import type { Confinement } from "./environment";
import { within } from "./paths";
import { findBash } from "./shell";

export type ToHelper =
  { id: number; command: string; shell: string; confinement: Confinement } | { id: number; isOver: true };
export interface FromHelper {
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
 * a small process (sandbox-helper.ts), which also removes the library's placeholder files if the server dies.
 */
export class Sandboxes {
  private readonly helpers = new Map<string, ChildProcess>();
  private lastId = 0;

  /** Throws the reason if the sandbox cannot start. */
  async confine(command: string, cwd: string, confinement: Confinement, env: NodeJS.ProcessEnv): Promise<Confined> {
    const helper = this.helpers.get(cwd) ?? this.start(cwd, env);
    const { line, error } = await ask(helper, { id: ++this.lastId, command, shell: findBash(env), confinement });
    if (line === undefined) throw new Error(error);
    return { line, cleanUp: () => ask(helper, { id: ++this.lastId, isOver: true }) };
  }

  /** Ends the helper processes within `folder`, or all of them. */
  async close(folder?: string): Promise<void> {
    const ending = [...this.helpers].filter(([cwd]) => !folder || within(folder, cwd) !== undefined);
    const exits = ending.map(([, helper]) => {
      if (helper.connected) helper.disconnect();
      return once(helper, "exit");
    });
    await Promise.all(exits);
  }

  private start(cwd: string, env: NodeJS.ProcessEnv): ChildProcess {
    const natives = [nativeProgram("rg"), nativeProgram("apply-seccomp")];
    const helper = fork(join(installFolder, "sandbox-helper.cjs"), natives, {
      cwd,
      detached: true,
      execArgv: [],
      stdio: "ignore",
      env: { ...env, ELECTRON_RUN_AS_NODE: "1" },
    });
    const forget = (): void => void this.helpers.delete(cwd);
    this.helpers.set(cwd, helper.setMaxListeners(0).once("exit", forget).on("error", forget));
    return helper;
  }
}

function ask(helper: ChildProcess, message: ToHelper): Promise<FromHelper> {
  return new Promise((resolve) => {
    const onExit = (): void => onMessage({ id: message.id, error: "its process ended" });
    function onMessage(answer: FromHelper): void {
      if (answer.id !== message.id) return;
      helper.off("message", onMessage).off("exit", onExit);
      resolve(answer);
    }
    helper.on("message", onMessage).once("exit", onExit);
    helper.send(message, (error) => {
      if (error) onExit();
    });
  });
}
