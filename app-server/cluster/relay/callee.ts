import { problemOf } from "../../../shared/protocol/errors";
import { textTail } from "../../../shared/util/truncate";
import type { CallControl } from "../../platform/environment/environment";
import type { ToCallee, ToCaller } from "./messages";

/** An answer that nobody has confirmed is kept this long, and an id this much longer. */
const KEPT_ANSWER_MS = 86_400_000;
const KEPT_ID_MS = 60_000;
const OUTPUT_MS = 50;
const MAX_OUTPUT_CHARACTERS = 16_000;

export type Handle = (call: Extract<ToCallee, { type: "call" }>, control: CallControl) => Promise<unknown>;

interface Known {
  abort: AbortController;
  detach: AbortController;
  answer?: ToCaller;
  forget?: NodeJS.Timeout;
}

/** Makes each call once, and keeps its answer until the caller has it. */
export class Callee {
  private readonly known = new Map<string, Known>();

  constructor(
    private readonly handle: Handle,
    private readonly send: (message: ToCaller) => void,
  ) {}

  hear(message: ToCallee): void {
    if (message.type === "received") return message.ids.forEach((id) => this.drop(id));
    const [address, known] = [{ id: message.id, to: message.from }, this.known.get(message.id)];
    if (!known && message.type === "call") return this.start(message);
    if (!known) {
      const answer = { type: "unknown", ...address } as const;
      if (message.type === "poll" && message.isAborted) this.withdraw(answer);
      return this.send(answer);
    }
    if (message.type === "poll" && message.isAborted) known.abort.abort();
    if (message.type === "poll" && message.isDetached) known.detach.abort();
    this.send(known.answer ?? { type: "running", ...address });
  }

  abortAll(): void {
    for (const { abort } of this.known.values()) abort.abort();
  }

  private start(call: Extract<ToCallee, { type: "call" }>): void {
    const address = { id: call.id, to: call.from };
    const known: Known = { abort: new AbortController(), detach: new AbortController() };
    this.known.set(call.id, known);
    // It is only for those who watch, so a flood is cut to its end.
    let output = "";
    const flush = (): void => {
      if (output && !known.answer) this.send({ type: "output", ...address, text: output });
      output = "";
    };
    const onOutput = (text: string): void => {
      if (!output) setTimeout(flush, OUTPUT_MS);
      output = textTail(output + text, MAX_OUTPUT_CHARACTERS);
    };
    void (async () => this.handle(call, { signal: known.abort.signal, detach: known.detach.signal, onOutput }))()
      .then(
        (value): ToCaller => ({ type: "result", ...address, value }),
        (error: unknown): ToCaller => ({ type: "error", ...address, problem: problemOf(error) }),
      )
      .then((answer) => {
        known.answer = answer;
        this.forgetIn(call.id, known, KEPT_ANSWER_MS);
        this.send(answer);
      });
  }

  /** The call may have been overtaken by its own abort, and must not begin when it arrives. */
  private withdraw(answer: ToCaller): void {
    const known: Known = { abort: new AbortController(), detach: new AbortController(), answer };
    this.known.set(answer.id, known);
    this.forgetIn(answer.id, known, KEPT_ID_MS);
  }

  /** A copy of the call may still be on its way. */
  private drop(id: string): void {
    const known = this.known.get(id);
    if (!known?.answer) return;
    known.answer = undefined;
    this.forgetIn(id, known, KEPT_ID_MS);
  }

  private forgetIn(id: string, known: Known, ms: number): void {
    clearTimeout(known.forget);
    known.forget = setTimeout(() => this.known.delete(id), ms).unref();
  }
}
