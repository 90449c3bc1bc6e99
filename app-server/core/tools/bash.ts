import { stripVTControlCharacters } from "node:util";
import * as z from "zod";
import { textHead } from "../../../shared/util/truncate";
import type { CommandResult, Confinement, Ending } from "../../platform/environment/environment";
import { serverLog } from "../../platform/server-log";
import { restrictionsOf } from "../approvals/restrictions";
import { commandKey } from "../sessions/background";
import { resultAfterInterjection } from "../sessions/turn-transitions";
import description from "./bash.md";
import { explainRefusals } from "./sandbox-refusals";
import { defineTool, type Tool, type ToolContext, type ToolResult } from "./tool";

const DEFAULT_TIMEOUT_MS = 120_000;
const MAX_TIMEOUT_MS = 3_600_000;
/** Long enough for a command that fails at once to say so. */
const BACKGROUND_AFTER_MS = 300;
const MAX_OUTPUT_CHARACTERS = 1_000_000;
/** Linux refuses a longer argument. */
const MAX_COMMAND_BYTES = 100_000;

export const bash = defineTool({
  name: "Bash",
  description,
  input: z.strictObject({
    command: z
      .string()
      .min(1)
      .refine(
        (text) => Buffer.byteLength(text) <= MAX_COMMAND_BYTES && !text.includes("\0"),
        "is over 100,000 bytes, or holds a NUL",
      ),
    description: z.string().optional().describe("What it does, in a few words."),
    timeout: z.int().min(1).max(MAX_TIMEOUT_MS).optional().describe("In milliseconds. Default: 120000."),
    run_in_background: z.boolean().optional(),
    outside_sandbox: z
      .boolean()
      .optional()
      .describe("Only after the sandbox has refused the command. The user is asked."),
  }),
  async prepare(
    { command, timeout = DEFAULT_TIMEOUT_MS, run_in_background: isBackground, outside_sandbox, description },
    context,
  ) {
    const { planCommand } = await import("./command-plan");
    const { access, confine, prelude = "" } = await planCommand(command, Boolean(outside_sandbox), context);
    const timing = { isBackground, timeoutMs: isBackground ? BACKGROUND_AFTER_MS : timeout };
    return {
      access,
      preview: async () => ({ description: description && textHead(description, 300) }),
      run: async () => run(prelude + command, await confine?.(), timing, context),
    };
  },
});

/** With no sandbox, `outside_sandbox` is still accepted, but the model is not told of it. */
export const bashWithoutSandbox: Tool = { ...bash, hiddenInputs: ["outside_sandbox"] };

async function run(
  command: string,
  confinement: Confinement | undefined,
  timing: { timeoutMs: number; isBackground?: boolean },
  context: ToolContext,
): Promise<ToolResult> {
  const { environment, callId, workDir: cwd, signal, services, state } = context;
  let onBackgroundEnd: (ending: Ending) => void = () => undefined;
  const ended = new Promise<Ending>((resolve) => {
    onBackgroundEnd = resolve;
  });
  const approvals = confinement?.hasNetwork
    ? new (await import("../approvals/network-approvals")).NetworkApprovals(context, command)
    : undefined;
  const running = environment.runCommand(
    {
      callId: commandKey(state, callId),
      round: state.lastEventId ?? undefined,
      command,
      cwd,
      ...timing,
      confinement,
      mayLinger: true,
      maxCharacters: MAX_OUTPUT_CHARACTERS,
    },
    {
      signal,
      detach: context.interjection(),
      onBackgroundEnd,
      onNotice: noticeTeller(services, state.sessionId),
      network: await approvals?.control(),
      onOutput: (text) => context.onOutput(stripVTControlCharacters(text)),
    },
  );
  const result = await running.finally(() => approvals?.close());
  const isMoved = result.isInBackground && !result.ending && !timing.isBackground;
  const foregroundTurnId = timing.isBackground ? undefined : state.turn?.turnId;
  if (result.isInBackground)
    await services.background.track(state, { callId, command, foregroundTurnId, isMoved }, ended.then(describeEnding));

  const { status, output } = toolResultOf(result);
  // If the command was moved to the background, the reply's later calls are cancelled, as they may rely on its having
  // ended.
  const later = isMoved
    ? (state.turn?.calls ?? []).filter(({ call, taskId }) => call.callId !== callId && !taskId)
    : [];
  const notes = [
    isMoved &&
      "(A message arrived. You will be notified when the command ends. If it is no longer wanted, stop it with KillShell.)",
    result.isInBackground &&
      `(${result.ending ? "What it started" : "It"} is running in the background, with the id ${callId}.)`,
    ...(approvals?.notes ?? []),
    confinement &&
      explainRefusals(result.output, confinement, {
        hasFailed: status === "error",
        mayAsk: context.policy.permissionMode !== "plan" && !restrictionsOf(services, state)?.isUnattended,
      }),
  ];
  return {
    status,
    output: [output, ...notes].filter(Boolean).join("\n") || "(No output.)",
    alsoLog: [
      ...later.map(resultAfterInterjection),
      ...(result.notices ?? []).map((text) => ({ type: "notice.added" as const, text })),
    ],
  };
}

/** It outlives the call, so it must not hold on to the call's context. */
function noticeTeller({ log }: ToolContext["services"], sessionId: string): (text: string) => void {
  return (text) =>
    void log
      .append(sessionId, () => [{ type: "notice.added", text }])
      .catch((error: unknown) => serverLog(`Cannot tell the user: ${text}`, error));
}

export function toolResultOf({
  ending,
  output,
  notices = [],
}: CommandResult): Required<Pick<ToolResult, "status" | "output">> {
  const isFine = !ending || (ending.kind === "exit" && !ending.code);
  const text = [stripVTControlCharacters(output).trimEnd(), !isFine && `(${describeEnding(ending)}.)`, ...notices];
  const shown = text.filter(Boolean).join("\n");
  if (isFine) return { status: "ok", output: shown };
  return { status: ending.kind === "aborted" ? "cancelled" : "error", output: shown };
}

export function describeEnding(ending: Ending): string {
  if (ending.kind === "exit") return `Exit code ${ending.code}`;
  if (ending.kind === "signal") return `Ended by ${ending.signal}`;
  return ending.kind === "timeout" ? "Timed out, and was stopped" : "Stopped before it finished";
}
