/** Runs the work of each key one piece at a time, in the order of the calls, within this process. */
export class KeyedMutex {
  private readonly last = new Map<string, Promise<unknown>>();

  /** Work that fails does not stop the next. If `signal` aborts during the wait, this rejects and `work` never runs. */
  run<T>(key: string, work: () => Promise<T>, signal?: AbortSignal): Promise<T> {
    const previous = this.last.get(key) ?? Promise.resolve();
    const result = (signal ? unlessAborted(previous, signal) : previous).then(work);
    // A caller that gave up early must not let the next one overtake the work that is still running.
    const settled = result.then(
      () => undefined,
      () => previous,
    );
    this.last.set(key, settled);
    void settled.then(() => {
      if (this.last.get(key) === settled) this.last.delete(key);
    });
    return result;
  }
}

async function unlessAborted(wait: Promise<unknown>, signal: AbortSignal): Promise<void> {
  signal.throwIfAborted();
  let stopWaiting = (): void => undefined;
  await new Promise<void>((resolve) => {
    stopWaiting = resolve;
    signal.addEventListener("abort", stopWaiting);
    void wait.then(stopWaiting);
  });
  signal.removeEventListener("abort", stopWaiting);
  signal.throwIfAborted();
}
