import { problemOf, TillerError, type Problem } from "../../../../shared/protocol/errors";
import type { CallControl, CommandCall, CommandResult, Ending, Environment } from "../../../platform/environment/environment";
import { serverLog } from "../../../platform/server-log";
import type { Journal } from "./journal";

/** Empty from the start until there is an outcome. `ending` is that of what went on in the background. */
export interface CommandRecord {
  round?: string;
  result?: CommandResult;
  problem?: Problem;
  ending?: Ending;
}

interface Running {
  result: Promise<CommandResult>;
  abort: AbortController;
  handTo(control: CallControl): void;
}

const CUT: CommandResult = {
  ending: { kind: "signal", signal: "a restart" },
  output: "The machine's daemon was restarted while this command ran. It was not run again: check how far it got.",
};

/** Runs a command once for its `callId`, whoever asks and however often. */
export class CommandsOnce {
  private readonly running = new Map<string, Running>();
  private readonly lingering = new Map<string, Promise<Ending>>();
  private isClosed = false;

  constructor(
    private readonly environment: Environment,
    private readonly journal: Journal<CommandRecord>,
  ) {}

  async run(call: CommandCall, control: CallControl): Promise<CommandResult> {
    const running = this.running.get(call.callId);
    if (running) return (running.handTo(control), running.result);
    const earlier = this.journal.get(call.callId);
    const kept = earlier?.round === call.round ? earlier : undefined;
    if (kept?.problem) throw new TillerError(kept.problem.kind, kept.problem.message);
    if (kept) return kept.result ?? CUT;
    this.journal.set(call.callId, { round: call.round });
    return this.start(call, control);
  }

  async ending(callId: string): Promise<Ending> {
    return this.lingering.get(callId) ?? this.journal.get(callId)?.ending ?? { kind: "aborted" };
  }

  /** Those that are running count as cut. */
  async close(): Promise<void> {
    this.isClosed = true;
    await Promise.allSettled([...this.running.values()].map(({ abort, result }) => (abort.abort(), result)));
  }

  private start(call: CommandCall, first: CallControl): Promise<CommandResult> {
    const { callId } = call;
    const [abort, detach] = [new AbortController(), new AbortController()];
    // Only the last to ask has a say: a worker that has been replaced must not stop its successor's command.
    let owner = first;
    const handTo = (control: CallControl): void => {
      owner = control;
      whenAborted(control.signal, () => owner === control && abort.abort());
      whenAborted(control.detach, () => owner === control && detach.abort());
    };
    handTo(first);
    let onBackgroundEnd: (ending: Ending) => void = () => undefined;
    const ended = new Promise<Ending>((resolve) => (onBackgroundEnd = resolve));

    const result = (async () => {
      const onOutput = (text: string): void => owner.onOutput?.(text);
      return this.environment.runCommand(call, {
        signal: abort.signal,
        detach: detach.signal,
        onOutput,
        onBackgroundEnd,
      });
    })()
      .then(
        (result) => {
          this.keep(call, { result });
          if (!result.isInBackground) return result;
          this.lingering.set(callId, ended);
          void ended.then((ending) => (this.keep(call, { result, ending }), this.lingering.delete(callId)));
          return result;
        },
        (error: unknown) => {
          this.keep(call, { problem: problemOf(error) });
          throw error;
        },
      )
      .finally(() => this.running.delete(callId));
    this.running.set(callId, { result, abort, handTo });
    return result;
  }

  /** A full disk must not cost the caller its answer. */
  private keep({ callId, round }: CommandCall, record: CommandRecord): void {
    try {
      if (!this.isClosed) this.journal.set(callId, { ...record, round });
    } catch (error) {
      serverLog("Cannot keep a command's result", error);
    }
  }
}

function whenAborted(signal: AbortSignal | undefined, react: () => void): void {
  if (signal?.aborted) react();
  else signal?.addEventListener("abort", react, { once: true });
}
