/** Resolves with the result of `work`, or with undefined after `ms` or an abort. The work goes on. */
export function atMost<T>(ms: number, work: Promise<T>, signals: AbortSignal[]): Promise<T | undefined> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(giveUp, ms);
    function stopWaiting(): void {
      clearTimeout(timer);
      for (const signal of signals) signal.removeEventListener("abort", giveUp);
    }
    function giveUp(): void {
      stopWaiting();
      resolve(undefined);
    }
    for (const signal of signals) signal.addEventListener("abort", giveUp);
    if (signals.some(({ aborted }) => aborted)) giveUp();
    work.finally(stopWaiting).then(resolve, reject);
  });
}
