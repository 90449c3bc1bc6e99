import { stripVTControlCharacters } from "node:util";
import * as z from "zod";
import type { CommandResult } from "../../platform/environment/environment";
import description from "./bash.md";
import { defineTool, type ToolResult } from "./tool";

const DEFAULT_TIMEOUT_MS = 120_000;
const MAX_TIMEOUT_MS = 3_600_000;
const MAX_OUTPUT_CHARACTERS = 30_000;
/** Linux refuses a longer argument. */
const MAX_COMMAND_CHARACTERS = 100_000;

export const bash = defineTool({
  name: "Bash",
  description,
  input: z.strictObject({
    command: z.string().min(1).max(MAX_COMMAND_CHARACTERS),
    description: z.string().optional().describe("What it does, in a few words, for the user."),
    timeout: z.int().min(1).max(MAX_TIMEOUT_MS).optional().describe("In milliseconds. Default: 120000."),
    run_in_background: z.literal(false, "is not available: run the command in the foreground").optional(),
  }),
  prepare: ({ command, timeout: timeoutMs = DEFAULT_TIMEOUT_MS }, context) => ({
    access: { kind: "execute", command },
    async run() {
      const { environment, callId, workDir: cwd, signal, onOutput } = context;
      const { ending, output } = await environment.runCommand(
        { callId, command, cwd, timeoutMs, maxCharacters: MAX_OUTPUT_CHARACTERS },
        { signal, onOutput: (text) => onOutput(stripVTControlCharacters(text)) },
      );
      const { status, note } = outcomeOf(ending, timeoutMs);
      const text = [stripVTControlCharacters(output).trimEnd(), note].filter(Boolean).join("\n");
      return { status, output: text || "(No output.)" };
    },
  }),
});

function outcomeOf(
  ending: CommandResult["ending"],
  timeoutMs: number,
): { status: ToolResult["status"]; note?: string } {
  switch (ending?.kind) {
    case undefined:
      return { status: "ok" };
    case "exit":
      return ending.code ? { status: "error", note: `(Exit code ${ending.code}.)` } : { status: "ok" };
    case "signal":
      return { status: "error", note: `(Ended by ${ending.signal}.)` };
    case "timeout":
      return { status: "error", note: `(Timed out after ${timeoutMs} ms, and was stopped.)` };
    case "aborted":
      return { status: "cancelled", note: "(Stopped before it finished.)" };
  }
}
