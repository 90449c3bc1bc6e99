import { messageOf } from "../../shared/protocol/errors";
import { revealHidden } from "../../shared/state/wording";

const ENDING_SIGNALS = ["SIGTERM", "SIGINT", "SIGHUP"] as const;

/** Resolves when the process is told to end. Until then those signals no longer end it, so it can close in order. */
export function toldToEnd(): Promise<void> {
  return new Promise((resolve) => {
    for (const signal of ENDING_SIGNALS) process.once(signal, () => resolve());
  });
}

/** `command` resolves with the exit code, or with nothing for 0. */
export async function exitAfter(command: () => Promise<number | void>): Promise<void> {
  // A reader such as `head` may leave early.
  process.stdout.on("error", () => undefined);
  const code = await command().catch((error: unknown) => {
    process.stderr.write(`tiller: ${revealHidden(messageOf(error))}\n`);
    return 1;
  });
  // Kept-alive sockets and an open standard input would otherwise hold the process.
  process.stdout.write("", () => process.exit(code ?? 0));
}
