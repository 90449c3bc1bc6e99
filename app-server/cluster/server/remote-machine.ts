// A user's machine as an environment. While it is away a request is refused, and a turn waits.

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

/** A machine that was heard this lately is taken to be there. */
const FRESH_MS = 1000;
/** For a request, when the machine counts as connected and says nothing. */
const PATIENCE_SECONDS = 15;

/** These change nothing, so the turn may let go of its worker and ask again later. */
const LOOKS: RemoteMethod[] = ["describe", "resolve", "stamp", "folderId", "listFolder", "stampFolder", "readFile"];
/** The machine refuses these from a worker whose session has been taken over. */
const FENCED: RemoteMethod[] = ["runCommand", "writeFiles", "git"];

/** Emptied when the job ends, as what it has started may outlive it. */
const jobs = new AsyncLocalStorage<{ runner?: SessionRunner }>();

/** A session that is deleted and made again counts its epochs afresh. */
function fenceOf(runner: SessionRunner): Fence {
  return { sessionId: `${runner.state().createdAt} ${runner.sessionId}`, epoch: runner.epoch };
}

export class RemoteMachine {
  readonly environment = remoteEnvironment((call) => this.call(call));
  private heardAt = 0;

  private constructor(
    private readonly machines: Machines,
    private readonly name: string,
    private readonly caller: Caller,
  ) {}

  static async reach(machines: Machines, name: string, channels: Channels): Promise<RemoteMachine> {
    const caller = new Caller(channels.self, (message) => channels.publish("machine", message));
    const machine = new RemoteMachine(machines, name, caller);
    await channels.listen(`machine answer ${channels.self}`, (answer: ToCaller) => {
      machine.heardAt = Date.now();
      caller.hear(answer);
    });
    return machine;
  }

  aroundRunner(runner: SessionRunner, run: () => Promise<void>): Promise<void> {
    const context: { runner?: SessionRunner } = { runner };
    return jobs.run(context, run).finally(() => delete context.runner);
  }

  /** The editors' unsaved text is under the owner's terms, like the files that it stands for. */
  limit(editors: AttachedEditors): AttachedEditors {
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
    const runner = jobs.getStore()?.runner;
    if (Date.now() - this.heardAt > FRESH_MS) await this.waitIfAway(runner, method);

    let failure: Error | undefined;
    const onSilence = (seconds: number): void => {
      if (failure) throw failure;
      if (runner ? !runner.isCurrent() || runner.state().turn?.cancelRequested : seconds >= PATIENCE_SECONDS)
        throw this.away(method);
      this.waitIfAway(runner, method).catch((error: Error) => (failure = error));
    };
    const fence = runner && FENCED.includes(method) ? fenceOf(runner) : undefined;
    return this.caller.call({ ...call, fence, onSilence });
  }

  /** Returns if the call is to be kept up. */
  private async waitIfAway(runner: SessionRunner | undefined, method: RemoteMethod): Promise<void> {
    if (await this.isOnline()) return;
    if (!runner?.isCurrent() || !runner.state().turn || runner.state().turn?.cancelRequested) throw this.away(method);
    if (runner.state().turn?.waitingForMachine) return;
    // Under the write lock, under which a machine that comes back also wakes its turns.
    const { turn } = await runner.append(async ({ turn }) => {
      if (!turn || turn.waitingForMachine || (await this.isOnline())) return [];
      const isParked = LOOKS.includes(method) && !turn.calls.some(({ started }) => started);
      return [{ type: "turn.waitingForMachine", name: this.name, isParked }];
    });
    if (turn?.waitingForMachine?.isParked) throw new LeaseLost();
  }

  private async isOnline(): Promise<boolean> {
    return Boolean((await this.machines.get(this.name))?.isOnline);
  }

  private away(method: RemoteMethod): TillerError {
    const next = FENCED.includes(method)
      ? "What it was asked may or may not have happened."
      : "Run tiller machine connect on it.";
    return new TillerError("unavailable", `The machine "${this.name}" is not connected. ${next}`);
  }
}
