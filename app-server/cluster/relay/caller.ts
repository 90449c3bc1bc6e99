import { randomUUID } from "node:crypto";
import { TillerError } from "../../../shared/protocol/errors";
import type { CallControl } from "../../platform/environment/environment";
import type { Fence, ToCallee, ToCaller } from "./messages";

const POLL_MS = 1000;
const RECEIPT_MS = 500;
/** How long a callee that is out of reach is still told of an abort. */
const ABORT_POLLS = 3600;

export interface Call extends Pick<CallControl, "signal" | "detach" | "onOutput"> {
  method: string;
  args: unknown;
  fence?: Fence;
  /** Called each second in which the callee has said nothing. It may throw, to give the call up. */
  onSilence?: (seconds: number) => void;
}

interface Open {
  hear(message: ToCaller): void;
  fail(error: Error): void;
}

/** The same id is sent until it is answered, so a call is made once however often the way breaks. */
export class Caller {
  private readonly open = new Map<string, Open>();
  private received: string[] = [];

  /** Answers come back to `name`. */
  constructor(
    private readonly name: string,
    private readonly send: (message: ToCallee) => void,
  ) {}

  call({ method, args, fence, signal, detach, onOutput, onSilence }: Call): Promise<unknown> {
    const address = { id: randomUUID(), from: this.name };
    const ask = (): void => this.send({ type: "call", ...address, method, args, fence });
    let [silence, isGivenUp] = [0, false];
    const isAborted = (): boolean => isGivenUp || Boolean(signal?.aborted);
    const poll = (): void =>
      this.send({ type: "poll", ...address, isAborted: isAborted(), isDetached: Boolean(detach?.aborted) });

    return new Promise((resolve, reject) => {
      const end = (): void => {
        clearInterval(timer);
        for (const one of [signal, detach]) one?.removeEventListener("abort", poll);
        this.open.delete(address.id);
      };
      const timer = setInterval(() => {
        poll();
        if (isGivenUp) return void (++silence > ABORT_POLLS && end());
        try {
          if (silence++) onSilence?.(silence);
        } catch (error) {
          isGivenUp = true;
          timer.unref();
          reject(error instanceof Error ? error : new Error(String(error)));
        }
      }, POLL_MS);
      for (const one of [signal, detach]) one?.addEventListener("abort", poll);

      this.open.set(address.id, {
        fail: (error) => (end(), reject(error)),
        hear: (message) => {
          silence = 0;
          if (message.type === "output") return onOutput?.(message.text);
          if (message.type === "running") return;
          if (message.type === "unknown" && !isAborted()) return ask();
          end();
          if (this.received.push(address.id) === 1) setTimeout(() => this.confirm(), RECEIPT_MS).unref();
          if (message.type === "result") resolve(message.value);
          else if (message.type !== "error") reject(new TillerError("closed", "It was stopped before it began."));
          else reject(new TillerError(message.problem.kind, message.problem.message, message.problem.conflicts));
        },
      });
      ask();
      if (signal?.aborted || detach?.aborted) poll();
    });
  }

  hear(message: ToCaller): void {
    this.open.get(message.id)?.hear(message);
  }

  /** Fails the calls that are open. */
  failAll(error: Error): void {
    for (const call of [...this.open.values()]) call.fail(error);
  }

  private confirm(): void {
    this.send({ type: "received", ids: this.received.splice(0) });
  }
}
