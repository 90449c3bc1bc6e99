import { isUtf8 } from "node:buffer";
import { fstatSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { TillerError } from "../../../shared/protocol/errors";
import { MAX_MESSAGE_CHARACTERS } from "../../../shared/protocol/spec";
import { isBinary, textOf } from "../../platform/environment/text";

/**
 * How long to wait for the first input. Many programs give a child a socket and never write to it, but a command in a
 * shell's pipeline needs time to start.
 */
const FIRST_INPUT_TIMEOUT_MS = { pipe: 3000, socket: 20 };
/** One UTF-16 code unit takes at most this many bytes in UTF-8. */
const MAX_UTF8_BYTES = 3;

/** Reads what is piped or redirected to standard input. Unless `isExpected` is true, it returns "" if nothing arrives soon. */
export async function readPipedInput(isExpected: boolean): Promise<string> {
  const stats = fstatSync(0);
  if (stats.isCharacterDevice()) return "";
  const chunks: Buffer[] = [];
  const whole = readInto(chunks);
  if (isExpected || stats.isFile()) return whole;
  const text = await Promise.race([whole, sleep(FIRST_INPUT_TIMEOUT_MS[stats.isFIFO() ? "pipe" : "socket"])]);
  if (text !== undefined || chunks.length) return whole;
  process.stdin.destroy();
  if (stats.isFIFO()) console.error("tiller: Standard input is silent, so it is left out. --stdin waits for it.");
  return "";
}

async function readInto(chunks: Buffer[]): Promise<string> {
  const tooLong = new TillerError(
    "tooLarge",
    `Standard input is over ${MAX_MESSAGE_CHARACTERS.toLocaleString("en-US")} characters. Save it, and name the file in the prompt.`,
  );
  let length = 0;
  for await (const chunk of process.stdin as AsyncIterable<Buffer>) {
    chunks.push(chunk);
    length += chunk.length;
    if (length > MAX_UTF8_BYTES * MAX_MESSAGE_CHARACTERS) throw tooLong;
  }
  const bytes = Buffer.concat(chunks);
  if (isBinary(bytes))
    throw new TillerError("invalidParams", "Standard input is binary or UTF-16. Give it as UTF-8 text.");
  if (!isUtf8(bytes)) console.error("tiller: Standard input is not UTF-8, so some of it cannot be read.");
  const text = textOf(bytes);
  if (text.length > MAX_MESSAGE_CHARACTERS) throw tooLong;
  return text;
}
