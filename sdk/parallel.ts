import PQueue from "p-queue";
import { TillerError } from "../shared/protocol/errors";
import { taskSignal } from "./turn-stream";

export type Task<T> = (signal: AbortSignal) => Promise<T>;

/** Runs the tasks, and returns their results in order. If one fails, the others are cancelled. */
export function parallel<T>(tasks: Task<T>[], { maxConcurrency = Infinity } = {}): Promise<T[]> {
  if (!(maxConcurrency >= 1))
    return Promise.reject(new TillerError("invalidParams", "maxConcurrency must be at least 1."));
  const queue = new PQueue({ concurrency: maxConcurrency });
  const scopes = tasks.map(() => new AbortController());
  const runs = tasks.map((task, index) => {
    const run = withScope(scopes[index], task);
    return queue.add(() =>
      run().catch((error: unknown) => {
        for (const scope of scopes) scope.abort();
        throw error;
      }),
    );
  });
  return Promise.all(runs);
}

/** Returns the result of the first task to succeed, and cancels the others. */
export async function race<T>(tasks: Task<T>[]): Promise<T> {
  const scopes = tasks.map(() => new AbortController());
  try {
    const winner = await Promise.any(
      tasks.map(async (task, index) => ({ index, value: await withScope(scopes[index], task)() })),
    );
    scopes.splice(winner.index, 1);
    return winner.value;
  } catch (error) {
    throw (error as AggregateError).errors[0] ?? new TillerError("invalidParams", "A race needs at least one task.");
  } finally {
    for (const scope of scopes) scope.abort();
  }
}

/** Wraps a task, so that the runs that it starts are cancelled with `scope` or with the enclosing task. */
function withScope<T>(scope: AbortController | undefined, task: Task<T>): () => Promise<T> {
  const signal = AbortSignal.any([scope?.signal, taskSignal.getStore()].filter((one) => one !== undefined));
  return async () => {
    signal.throwIfAborted();
    return taskSignal.run(signal, task, signal);
  };
}
