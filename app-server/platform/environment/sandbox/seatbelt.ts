import { fork, type ChildProcess } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { installFolder } from "../../installation";
import { launchDirectly, type Launch, type Launched } from "../launch";
import { within } from "../paths";
import { findBash } from "../shell";
import type { Layout } from "./layout";
import { confinedVariables } from "./variables";

export interface ToHelper {
  id: number;
  command: string;
  shell: string;
  /** The port of Tiller's proxy, which is all that a command may connect to. Without it there is no network. */
  proxyPort?: number;
  hasTerminal: boolean;
  filesystem: { allowWrite: string[]; denyWrite: string[]; denyRead: string[] };
}

export interface FromHelper {
  id: number;
  line?: string;
  error?: string;
}

/**
 * The sandbox on macOS, with the sandbox library's own profile for each command. The library protects files relative to
 * the working folder of its own process, so each folder gets a small process (seatbelt-helper.ts).
 */
export class Seatbelts {
  private readonly helpers = new Map<string, ChildProcess>();
  private lastId = 0;

  /** Throws the reason if the sandbox cannot start. */
  async launch(launch: Launch, layout: Layout, variables: NodeJS.ProcessEnv, proxyPort?: number): Promise<Launched> {
    const { command, cwd } = launch;
    const env = confinedVariables(variables);
    const holdsNothingWritable = (folder: string): boolean =>
      layout.writable.every((path) => within(folder, path) === undefined);
    const filesystem = {
      // Git takes this lock whenever it deletes a ref, even one of a worktree's own.
      allowWrite: [...layout.writable, ...layout.emptied.map((folder) => join(folder, "packed-refs.lock"))],
      denyWrite: [...layout.guarded, ...layout.readOnly, ...layout.readable.filter(holdsNothingWritable)],
      denyRead: layout.hidden,
    };
    // The library takes its proxy once, so each proxy needs a helper of its own.
    const key = join(cwd, String(proxyPort ?? ""));
    const helper = this.helpers.get(key) ?? this.start(key, cwd, env);
    const { line, error } = await ask(helper, {
      id: ++this.lastId,
      command,
      shell: findBash(env),
      filesystem,
      proxyPort,
      hasTerminal: Boolean(launch.terminal),
    });
    if (line === undefined) throw new Error(error);
    return launchDirectly({ ...launch, command: line }, env);
  }

  /** Ends the helper processes within `folder`, or all of them. */
  async close(folder?: string): Promise<void> {
    const ending = [...this.helpers].filter(([key]) => !folder || within(folder, key) !== undefined);
    const exits = ending.map(([, helper]) => {
      if (helper.connected) helper.disconnect();
      return once(helper, "exit");
    });
    await Promise.all(exits);
  }

  private start(key: string, cwd: string, env: NodeJS.ProcessEnv): ChildProcess {
    const helper = fork(join(installFolder, "seatbelt-helper.cjs"), {
      cwd,
      detached: true,
      execArgv: [],
      stdio: "ignore",
      env: { ...env, ELECTRON_RUN_AS_NODE: "1" },
    });
    const forget = (): void => void this.helpers.delete(key);
    this.helpers.set(key, helper.setMaxListeners(0).once("exit", forget).on("error", forget));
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
