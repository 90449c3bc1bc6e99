// Images and PDFs come from anywhere, and a small one can take minutes or gigabytes to decode. So each is decoded in a
// thread of its own, which is ended at a limit.

import { once } from "node:events";
import { join } from "node:path";
import { Worker } from "node:worker_threads";
import PQueue from "p-queue";
import { installFolder } from "../installation";

const TIME_LIMIT_SECONDS = 30;
const MAX_GROWTH_BYTES = 2 * 1024 ** 3;
const CHECK_MEMORY_EVERY_MS = 100;

const queue = new PQueue({ concurrency: 2 });

export class DecodingLimit extends Error {}

/** Gives `job` to a script as its `workerData`, and resolves with the first message that the script posts. */
export function runInThread<Result>(
  script: "image-thread" | "pdf-thread",
  job: unknown,
  signal?: AbortSignal,
): Promise<Result> {
  return queue.add(() => run<Result>(script, job, signal), { signal });
}

async function run<Result>(script: string, workerData: unknown, signal: AbortSignal | undefined): Promise<Result> {
  // The server's standard output may carry the protocol, so what a library prints is dropped.
  const worker = new Worker(join(installFolder, `${script}.cjs`), {
    workerData,
    execArgv: [],
    stdout: true,
    stderr: true,
  });
  for (const printed of [worker.stdout, worker.stderr]) printed.resume();
  const limit = new AbortController();
  const giveUp = (need: string): void => limit.abort(new DecodingLimit(`it takes more than ${need} to decode`));
  const timer = setTimeout(giveUp, TIME_LIMIT_SECONDS * 1000, `${TIME_LIMIT_SECONDS} seconds`);
  // A thread's own memory limit does not cover buffers, so the whole process is watched.
  const maxBytes = process.memoryUsage.rss() + MAX_GROWTH_BYTES;
  const watch = setInterval(() => process.memoryUsage.rss() > maxBytes && giveUp("2 GiB"), CHECK_MEMORY_EVERY_MS);
  try {
    const stop = signal ? AbortSignal.any([signal, limit.signal]) : limit.signal;
    const [result] = (await once(worker, "message", { signal: stop })) as [Result];
    return result;
  } catch (error) {
    throw limit.signal.reason ?? error;
  } finally {
    clearTimeout(timer);
    clearInterval(watch);
    void worker.on("error", () => undefined).terminate();
  }
}
