// Reads and writes a definition's file. The folder gives the definition's kind, and the file's name gives its name.

import { applyEdits, modify, parse } from "jsonc-parser";
import { basename } from "node:path";
import { isDeepStrictEqual } from "node:util";
import * as z from "zod";
import type { Definition } from "../../../../../shared/features/graphs/definitions";
import { parseConfig, type Key } from "../../../../platform/settings/parse";
import { textOfAgent } from "../../delegation";
import { FILE_SCHEMAS, type FileKind } from "./file-schemas";
import { modelTarget } from "./references";

export function parseDefinition(kind: FileKind, path: string, text: string): Definition {
  const typed = parseConfig(path, text, z.unknown(), () => undefined).value ?? { nodes: [] };
  const upgraded = withTargetRefs(typed);
  // A file that needs no upgrade is parsed from its own text, so that an error can name the line.
  const source = isDeepStrictEqual(upgraded, parse(text)) ? text : JSON.stringify(upgraded);
  const { value } = parseConfig<{ $schema?: string }>(path, source, FILE_SCHEMAS[kind], () => undefined);
  const { $schema: _, ...fields } = value ?? {};
  return { ...fields, kind, name: basename(path).slice(0, -".json".length) } as Definition;
}

/**
 * Accepts the older ways to give a node's target: a `model`, with its provider as a prefix or in `provider`, or a
 * graph's name in `teamRef`.
 */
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

/** The file's new text. Whatever has not changed is kept as `before` has it, including comments. */
export async function textOfDefinition(
  definition: Definition,
  { path: file, before }: { path: string; before: string | null },
): Promise<string> {
  const [, byteOrderMark = "", old = ""] = /^(\uFEFF?)(.*)/s.exec(before ?? "") ?? [];
  const eol = old.includes("\r\n") ? "\r\n" : "\n";
  if (definition.kind === "agent") {
    const { kind: _, ...agent } = definition;
    return byteOrderMark + (await textOfAgent(agent, file, old.replaceAll("\r\n", "\n"))).replace(/\r?\n/g, eol);
  }
  const typed: unknown = parse(old);
  const { kind, name, ...fields } = JSON.parse(JSON.stringify(definition)) as Definition;
  if (!isRecord(typed)) return `${JSON.stringify(fields, null, 2)}\n`;
  const kept = Object.entries({ $schema: typed.$schema, kind, name }).filter(([key]) => key in typed);
  let text = old;
  for (const [path, value] of editsOf(typed, { ...Object.fromEntries(kept), ...fields }, []))
    text = applyEdits(text, modify(text, path, value, { formattingOptions: { insertSpaces: true, tabSize: 2, eol } }));
  return byteOrderMark + text;
}

function editsOf(before: unknown, after: unknown, path: Key[]): [Key[], unknown][] {
  if (isDeepStrictEqual(before, after)) return [];
  if (Array.isArray(before) && Array.isArray(after) && isInPlace(before, after))
    return after.flatMap((item, index) => editsOf(before[index], item, [...path, index]));
  if (!isRecord(before) || !isRecord(after)) return [[path, after]];
  return Object.keys({ ...after, ...before }).flatMap((key) => editsOf(before[key], after[key], [...path, key]));
}

/**
 * Whether a list's items keep their positions, so that editing them one by one leaves each comment with its item. One
 * item may be renamed.
 */
function isInPlace(before: unknown[], after: unknown[]): boolean {
  const identityOf = (item: unknown): unknown => (isRecord(item) ? (item.id ?? [item.from, item.to].join()) : item);
  const moved = before.filter((item, index) => identityOf(item) !== identityOf(after[index]));
  return before.length === after.length ? moved.length <= 1 : before.length < after.length && !moved.length;
}

function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}
