// A definition's file. Its folder gives the kind, and its own name the name.

import { basename } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { applyEdits, modify, parse } from "jsonc-parser";
import { stringify } from "yaml";
import * as z from "zod";
import { Graph, Router, Workflow, type Definition, type SavedAgent } from "../../../../shared/protocol/definition";
import { parseConfig, type Key } from "../../../platform/settings/parse";
import { modelTarget } from "./references";

const ignored = { $schema: z.string().optional(), name: z.string().optional().describe("The file's name holds.") };
export const FILE_SCHEMAS = {
  router: Router.partial({ kind: true }).extend(ignored),
  graph: Graph.partial({ kind: true }).extend(ignored),
  workflow: Workflow.partial({ kind: true }).extend(ignored),
};
export type FileKind = keyof typeof FILE_SCHEMAS;

export function parseDefinition(kind: FileKind, path: string, text: string): Definition {
  const typed = parseConfig(path, text, z.unknown(), () => undefined).value ?? { nodes: [] };
  const upgraded = withTargetRefs(typed);
  // A file that needs no upgrade is read as it stands, so that a mistake has its line.
  const source = isDeepStrictEqual(upgraded, parse(text)) ? text : JSON.stringify(upgraded);
  const { value } = parseConfig<{ $schema?: string }>(path, source, FILE_SCHEMAS[kind], () => undefined);
  const { $schema: _, ...fields } = value ?? {};
  return { ...fields, kind, name: basename(path).slice(0, -".json".length) } as Definition;
}

/** Older files give a node a `model`, with its provider before it or beside it, or a graph's name as `teamRef`. */
function withTargetRefs(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withTargetRefs);
  if (!isRecord(value)) return value;
  const { model, provider, teamRef, ...rest } = value;
  if (!rest.targetRef && typeof teamRef === "string") return { ...rest, targetRef: { kind: "graph", name: teamRef } };
  if (!rest.targetRef && typeof model === "string")
    return { ...rest, targetRef: modelTarget(typeof provider === "string" ? `${provider}/${model}` : model) };
  return Object.fromEntries(
    Object.entries(rest.targetRef ? rest : value).map(([key, inner]) => [key, withTargetRefs(inner)]),
  );
}

/** What has not changed stays as `before` has it, with its comments. */
export function textOfDefinition(definition: Definition, before: string | null): string {
  const [, mark = "", old = ""] = /^(\uFEFF?)(.*)/s.exec(before ?? "") ?? [];
  const eol = old.includes("\r\n") ? "\r\n" : "\n";
  if (definition.kind === "agent") return mark + agentText(definition).replace(/\r?\n/g, eol);
  const typed: unknown = parse(old);
  const { kind, name, ...fields } = JSON.parse(JSON.stringify(definition)) as Definition;
  if (!isRecord(typed)) return `${JSON.stringify(fields, null, 2)}\n`;
  const kept = Object.entries({ $schema: typed.$schema, kind, name }).filter(([key]) => key in typed);
  let text = old;
  for (const [path, value] of editsOf(typed, { ...Object.fromEntries(kept), ...fields }, []))
    text = applyEdits(text, modify(text, path, value, { formattingOptions: { insertSpaces: true, tabSize: 2, eol } }));
  return mark + text;
}

function editsOf(before: unknown, after: unknown, path: Key[]): [Key[], unknown][] {
  if (isDeepStrictEqual(before, after)) return [];
  if (Array.isArray(before) && Array.isArray(after) && before.length <= after.length)
    return after.flatMap((item, index) => editsOf(before[index], item, [...path, index]));
  if (!isRecord(before) || !isRecord(after)) return [[path, after]];
  return Object.keys({ ...after, ...before }).flatMap((key) => editsOf(before[key], after[key], [...path, key]));
}

function agentText({ kind: _, standsAlone: _alone, instructions, ...fields }: SavedAgent): string {
  return `---\n${stringify(fields, { lineWidth: 0 })}---\n\n${instructions}\n`;
}

function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}
