import { spawn } from "node:child_process";
import { once } from "node:events";
import { TillerError } from "../../../shared/protocol/errors";
import { nativeProgram } from "../installation";
import type { CallControl, Environment } from "./environment";

const TIMEOUT_MS = 60_000;
const ERROR_EXIT = 2;

export async function search(
  { cwd, args, maxLines }: Parameters<Environment["search"]>[0],
  { signal }: CallControl = {},
): ReturnType<Environment["search"]> {
  const ripgrep = nativeProgram("rg");
  const child = spawn(ripgrep, ["--no-config", "--no-messages", "--path-separator=/", ...args], {
    cwd,
    signal,
    timeout: TIMEOUT_MS,
    stdio: ["ignore", "pipe", "pipe"],
    windowsHide: true,
  });
  const lines: string[] = [];
  let partial = "";
  let stderr = "";
  child.stderr.setEncoding("utf8").on("data", (text: string) => (stderr += text));
  child.stdout.setEncoding("utf8").on("data", (text: string) => {
    const whole = (partial + text).split("\n");
    partial = whole.pop() ?? "";
    for (const line of whole) lines.push(line);
    if (lines.length > maxLines) child.kill();
  });
  const [code] = (await once(child, "close")) as [number | null];
  // Without a message on standard error, that exit code only means that some file could not be read.
  if (code === ERROR_EXIT && stderr && !lines.length && !stderr.includes("No files were searched")) {
    throw new TillerError("invalidParams", stderr.trim());
  }
  return { lines: lines.slice(0, maxLines), truncated: lines.length > maxLines || code === null };
}
