import { problemOf } from "../../shared/protocol/errors";
import { revealHidden } from "../../shared/state/wording";

const ENDING_SIGNALS = ["SIGTERM", "SIGINT", "SIGHUP"] as const;

/** Resolves on the first termination signal. That signal does not kill the process, so it can shut down cleanly. */
export function terminationRequested(): Promise<void> {
  return new Promise((resolve) => {
    for (const signal of ENDING_SIGNALS) process.once(signal, () => resolve());
  });
}

/** `command` resolves with the exit code, or with nothing for 0. */
export async function exitAfter(command: () => Promise<number | void>): Promise<void> {
  // A reader such as `head` may close the pipe early.
  process.stdout.on("error", () => undefined);
  const code = await command().catch((error: unknown) => {
    process.stderr.write(`tiller: ${revealHidden(problemOf(error).message)}\n`);
    return 1;
  });
  // Kept-alive sockets and an open standard input would otherwise keep the process alive.
  process.stdout.write("", () => process.exit(code ?? 0));
}
