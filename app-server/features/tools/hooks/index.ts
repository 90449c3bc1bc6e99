// The user's own commands, run before a tool, after an edit and at the end of a turn.

import { randomUUID } from "node:crypto";
import type { ToolCall } from "../../../../shared/protocol/model";
import type { KnownFile } from "../../../../shared/protocol/turn";
import { inputOf } from "../../../../shared/state/wording";
import { textHead } from "../../../../shared/util/truncate";
import { matchesWildcards } from "../../../../shared/util/wildcards";
import type { AgentHooks, RunningCall, Step } from "../../../core/agent/step";
import { pathsOfAccess } from "../../../core/approvals/access";
import { layersOf } from "../../../core/approvals/context";
import type { Feature } from "../../../core/feature";
import type { ToolResult } from "../../../core/tools/tool";
import { displayPath } from "../../../platform/environment/paths";
import { quoted } from "../../../platform/environment/shell";
import { textOf } from "../../../platform/environment/text";
import type { Hook, Hooks } from "../../../platform/settings/schema";
import type { Layer } from "../../../platform/settings/workspace-settings";

const DEFAULT_TIMEOUT_SECONDS = 60;
const MAX_OUTPUT_CHARACTERS = 10_000;

/** A project's hook runs code that the model can edit, so it is confined as the model's commands are. */
type SourcedHook = Hook & { isProjects: boolean };

interface HookInput {
  hook: keyof Hooks;
  toolName?: string;
  input?: unknown;
  file?: string;
}

export function userHooks(): Feature {
  return { name: "hooks", hooks };
}

const hooks: AgentHooks = {
  async aroundCall(running, run) {
    const { step, call, access, context } = running;
    const files = access && "path" in access ? [...new Set(pathsOfAccess(access).map(({ path }) => path))] : [];
    for (const hook of hooksFor(context.layers, "beforeTool", namesOf(running))) {
      for (const file of files.length ? files : [undefined]) {
        const { status, output } = await runHook(step, hook, { hook: "beforeTool", ...about(call, file) });
        if (status !== "ok")
          return {
            status: status === "error" ? "denied" : status,
            output: `The user's hook \`${hook.command}\` stopped this call.\n${output}`,
          };
      }
    }
    let result = await run();
    const after = result.diff ? hooksFor(context.layers, "afterEdit", namesOf(running)) : [];
    for (const file of after.length ? files : []) result = await afterEdit(running, after, file, result);
    return result;
  },

  async afterAnswer(step) {
    if (step.state.lineage) return;
    for (const hook of hooksFor(await layersOf(step.services, step.state), "turnEnd")) {
      const { status, output } = await runHook(step, hook, { hook: "turnEnd" });
      if (status === "error")
        await step.runner.append(() => [
          { type: "notice.added", text: `The hook \`${hook.command}\` failed.\n${output}` },
        ]);
    }
  },
};

/** A patch and a rename do the work of Edit and Write, so the hooks for those run for them too. */
function namesOf({ call: { name }, access }: RunningCall): string[] {
  // What is typed into a shell is a command.
  if (name === "BashInput") return [name, "Bash"];
  return access?.kind === "write" && ["apply_patch", "LookUp"].includes(name) ? [name, "Edit", "Write"] : [name];
}

/** A hook that was written for Edit finds each file of a patch or a rename where it expects it. */
function about(call: ToolCall, file: string | undefined): Omit<HookInput, "hook"> {
  const input = inputOf(call);
  if (call.name === "BashInput") return { toolName: call.name, input: { ...input, command: input.text } };
  const mayWriteSeveral = call.name === "apply_patch" || input.what === "rename";
  return { toolName: call.name, file, input: mayWriteSeveral && file ? { ...input, file_path: file } : input };
}

/** A hook is often a formatter, so the model is shown what it changed, and need not read the file again. */
async function afterEdit(
  { step, call, context }: RunningCall,
  all: SourcedHook[],
  file: string,
  result: ToolResult,
): Promise<ToolResult> {
  const { openDocument } = await import("../../../core/tools/documents");
  const written = await openDocument(context, file);
  if (!written) return result;
  const notes = [result.output];
  for (const hook of all) {
    const { output } = await runHook(step, hook, { hook: "afterEdit", ...about(call, file) });
    if (output) notes.push(`The user's hook \`${hook.command}\` says:\n${output}`);
  }
  const now = await openDocument(context, file);
  if (!now || now.version === written.version) return { ...result, output: notes.join("\n") };

  const { lines } = (await import("../../../core/tools/edit-diff")).diffOf(
    file,
    textOf(written.bytes),
    textOf(now.bytes),
  );
  const name = result.diff?.files ? displayPath(context.workDir, file) : "the file";
  notes.push(`A hook then changed ${name}:\n${textHead(lines.join("\n"), MAX_OUTPUT_CHARACTERS)}`);
  const updated = (known: KnownFile): KnownFile =>
    known.path === file && known.version === written.version ? { path: file, version: now.version } : known;
  return {
    ...result,
    output: notes.join("\n"),
    file: result.file && updated(result.file),
    otherFiles: result.otherFiles?.map(updated),
  };
}

function hooksFor(layers: Layer[], kind: keyof Hooks, toolNames?: string[]): SourcedHook[] {
  const isWanted = (wanted: string, name: string): boolean =>
    wanted.split("|").some((one) => matchesWildcards(one.trim().toLowerCase(), name.toLowerCase()));
  const fits = ({ toolName: wanted = "*" }: Hook): boolean => toolNames?.some((name) => isWanted(wanted, name)) ?? true;
  return layers
    .flatMap(({ settings, folder }) =>
      (settings.hooks?.[kind] ?? []).map((hook) => ({ ...hook, isProjects: folder !== undefined })),
    )
    .filter(fits);
}

/** What the model wrote reaches a hook as data, on its input and in a variable, and never as part of its command. */
async function runHook(
  { services, environment, state, signal }: Step,
  hook: SourcedHook,
  hookInput: HookInput,
): Promise<Required<Pick<ToolResult, "status" | "output">>> {
  const { toolResultOf } = await import("../../../core/tools/bash");
  const { sessionId, workDir: cwd } = state;
  const { sandboxOf } = await import("../../../core/approvals/confinement");
  const sandbox = hook.isProjects ? await sandboxOf(services, state, await layersOf(services, state)) : undefined;
  const call = {
    confinement: await sandbox?.confine?.(),
    callId: randomUUID(),
    command: `export TILLER_FILE=${quoted(hookInput.file ?? "")}\n${hook.command}`,
    input: JSON.stringify({ ...hookInput, sessionId, cwd }),
    timeoutMs: 1000 * (hook.timeoutSeconds ?? DEFAULT_TIMEOUT_SECONDS),
  };
  return toolResultOf(await environment.runCommand({ ...call, cwd, maxCharacters: MAX_OUTPUT_CHARACTERS }, { signal }));
}
