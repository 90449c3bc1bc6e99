// GPT models learnt to send a patch in several ways. Each becomes a call of the patch tool, with its text as `input`.

import { posix } from "node:path";
import type { ToolCall, ToolDefinition } from "../../../../shared/protocol/model";
import type { ModelRequest } from "../request";
import { asSchema } from "../schemas";
import { parseLooseJson } from "./json";

const PATCH = /^\s*\*\*\* Begin Patch/;
/** The whole command must be the patch, because whatever else it did would be lost. */
const HEREDOC =
  /^\s*(?:cd +(?<folder>[\w./-]+|'[^']+'|"[^"$`\\]+") *&&\s*)?apply_?patch *<<-? *(['"]?)(?<end>\w+)\2 *\r?\n(?<patch>.*)\n\k<end>\s*$/s;
const ARGUMENT = /^\s*apply_?patch +'(?<patch>[^']*)'\s*$/;
const PATH_IN_PATCH = /^(\*\*\* (?:(?:Add|Update|Delete) File|Move to): *)(.*)$/gm;

/** Undefined unless the call holds a patch in some other form than `{input}`. */
export function repairPatchCall(
  call: ToolCall,
  tool: ToolDefinition,
  { tools, shellFolder = "." }: ModelRequest,
): ToolCall | undefined {
  const patchTool = tools.find(({ isFreeForm }) => isFreeForm);
  if (!patchTool || (tool !== patchTool && tool.name !== "Bash")) return undefined;
  const input = tool === patchTool ? patchInArguments(call.arguments) : patchInCommand(call.arguments, shellFolder);
  return input === undefined ? undefined : { ...call, name: patchTool.name, arguments: JSON.stringify({ input }) };
}

/** A custom tool's input is the bare text. In JSON, models choose a name of their own for it, such as `patch`. */
function patchInArguments(text: string): string | undefined {
  if (!/^\s*["{]/.test(text)) return text;
  const given = parseLooseJson(text);
  if (typeof asSchema(given).input === "string") return undefined;
  const values = typeof given === "string" ? [given] : Object.values(asSchema(given)).flat();
  return values.find((value): value is string => typeof value === "string" && PATCH.test(value));
}

function patchInCommand(text: string, shellFolder: string): string | undefined {
  if (!text.includes("Begin Patch")) return undefined;
  const { command } = asSchema(parseLooseJson(text));
  if (typeof command !== "string") return undefined;
  const { folder = ".", end, patch } = (HEREDOC.exec(command) ?? ARGUMENT.exec(command))?.groups ?? {};
  if (!patch || !PATCH.test(patch) || (end && patch.split("\n").includes(end))) return undefined;
  const target = posix.join(folder.replace(/^['"]|['"]$/g, ""), ".");
  // As with any command, a `cd` that the model repeats out of habit leads to where the shell already is.
  const base = target === shellFolder ? target : from(shellFolder, target);
  if (base === ".") return patch;
  return patch.replace(PATH_IN_PATCH, (_, header: string, path: string) => header + from(base, path));
}

function from(folder: string, path: string): string {
  return /^([/~]|[a-z]:)/i.test(path) ? path : posix.join(folder, path);
}
