// A paired machine as an environment. While the machine is offline, a client's request is refused and a turn waits.

import { AsyncLocalStorage } from "node:async_hooks";
import { TillerError } from "../../../shared/protocol/errors";
import { LeaseLost } from "../../core/sessions/lease";
import type { SessionRunner } from "../../core/sessions/runner";
import type { AttachedEditors } from "../../platform/environment/editors";
import { within } from "../../platform/environment/paths";
import type { Machines } from "../database/machines";
import { Caller, type Call } from "../relay/caller";
import { remoteEnvironment, type RemoteMethod } from "../relay/environment";
import type { Fence, ToCaller } from "../relay/messages";
import type { Channels } from "./channels";

/** A machine that has answered this recently is assumed to be online. */
const FRESH_MS = 1000;
/** How long a client's request waits for a machine that counts as connected but does not answer. */
const REQUEST_TIMEOUT_SECONDS = 15;

/** These calls change nothing, so a turn may release its worker node and repeat them later. */
const READ_ONLY_METHODS: RemoteMethod[] = [
  "describe",
  "resolve",
  "stamp",
  "folderId",
  "listFolder",
  "stampFolder",
  "listFiles",
  "readFile",
];
/** The machine refuses these calls from a worker node whose session has been taken over. */
const FENCED_METHODS: RemoteMethod[] = ["runCommand", "writeCommand", "writeFiles", "git"];

/**
 * The runner on whose behalf a call is made. It is cleared when the runner ends, because work that it started may
 * outlive it.
 */
const currentRunner = new AsyncLocalStorage<{ runner?: SessionRunner }>();

/** The id includes the creation time, because a session that is deleted and created again restarts its epochs. */
function fenceOf(runner: SessionRunner): Fence {
  return { sessionId: `${runner.state().createdAt} ${runner.sessionId}`, epoch: runner.epoch };
}

export class RemoteMachine {
  readonly environment = remoteEnvironment((call) => this.call(call));
  private lastAnswerAt = 0;

  private constructor(
    private readonly machines: Machines,
    private readonly name: string,
    private readonly caller: Caller,
  ) {}

  static async connect(machines: Machines, name: string, channels: Channels): Promise<RemoteMachine> {
    const caller = new Caller(channels.self, (message) => channels.publish("machine", message));
    const machine = new RemoteMachine(machines, name, caller);
    await channels.listen(`machine answer ${channels.self}`, (answer: ToCaller) => {
      machine.lastAnswerAt = Date.now();
      caller.receive(answer);
    });
    return machine;
  }

  aroundRunner(runner: SessionRunner, run: () => Promise<void>): Promise<void> {
    const context: { runner?: SessionRunner } = { runner };
    return currentRunner.run(context, run).finally(() => delete context.runner);
  }

  /** Applies the owner's policy to the editors' unsaved text, just as it applies to the files themselves. */
  restrictEditors(editors: AttachedEditors): AttachedEditors {
    return {
      ...editors,
      ask: async (call) => {
        const { path } = call.params;
        if (call.request === "editor/write" || call.request === "editor/writeCell") await this.requireWritable(path);
        const answers = await editors.ask(call);
        return answers.length && (await this.environment.resolve({ from: path, path })).refusal ? [] : answers;
      },
    };
  }

  private async requireWritable(path: string): Promise<void> {
    const machine = await this.machines.get(this.name);
    const writable = machine ? [machine.home, ...(machine.isReadOnly ? [] : machine.folders)] : [];
    if (!writable.some((folder) => within(folder, path)))
      throw new TillerError("forbidden", `This machine's owner does not let ${path} be written.`);
  }

  private async call(call: Call & { method: RemoteMethod }): Promise<unknown> {
    const { method } = call;
    if (method === "awaitCommand") return this.caller.call(call);
    const runner = currentRunner.getStore()?.runner;
    if (Date.now() - this.lastAnswerAt > FRESH_MS) await this.waitIfOffline(runner, method);

    let failure: Error | undefined;
    const onSilence = (seconds: number): void => {
      if (failure) throw failure;
      const shouldGiveUp = runner
        ? !runner.isCurrent() || runner.state().turn?.cancelRequested
        : seconds >= REQUEST_TIMEOUT_SECONDS;
      if (shouldGiveUp) throw this.offlineError(method);
      this.waitIfOffline(runner, method).catch((error: Error) => (failure = error));
    };
    const fence = runner && FENCED_METHODS.includes(method) ? fenceOf(runner) : undefined;
    return this.caller.call({ ...call, fence, onSilence });
  }

  /**
   * If the machine is offline, logs that the turn waits for it. Returns if the call should keep trying, and throws if
   * the call fails or the turn is parked.
   */
  private async waitIfOffline(runner: SessionRunner | undefined, method: RemoteMethod): Promise<void> {
    if (await this.isOnline()) return;
    if (!runner?.isCurrent() || !runner.state().turn || runner.state().turn?.cancelRequested)
      throw this.offlineError(method);
    if (runner.state().turn?.waitingForMachine) return;
    // Check again under the write lock. A machine that reconnects wakes its turns under the same lock, so no wake-up is
    // lost.
    const { turn } = await runner.append(async ({ turn }) => {
      if (!turn || turn.waitingForMachine || (await this.isOnline())) return [];
      const isParked = READ_ONLY_METHODS.includes(method) && !turn.calls.some(({ started }) => started);
      return [{ type: "turn.waitingForMachine", name: this.name, isParked }];
    });
    if (turn?.waitingForMachine?.isParked) throw new LeaseLost();
  }

  private async isOnline(): Promise<boolean> {
    return Boolean((await this.machines.get(this.name))?.isOnline);
  }

  private offlineError(method: RemoteMethod): TillerError {
    const next = FENCED_METHODS.includes(method)
      ? "What it was asked may or may not have happened."
      : "Run tiller machine connect on it.";
    return new TillerError("unavailable", `The machine "${this.name}" is not connected. ${next}`);
  }
}
