// Repairs a tool call where only one thing can be meant. What stays wrong fails the tool's own check, which tells the
// model. The repaired call is what is logged, so approvals, hooks and the model's history all see the same one.

import { isDeepStrictEqual } from "node:util";
import type { ToolCall, ToolDefinition } from "../../../../shared/protocol/model";
import type { ModelRequest } from "../request";
import { asSchema, dereferenced, isSchema, type Schema } from "../schemas";
import { parseJson, parseLooseJson } from "./json";
import { repairPatchCall } from "./patches";

const NUMBER = /^\s*-?(0|[1-9]\d{0,14})(\.\d+)?\s*$/;
/** Models write these for an argument that they mean to leave out. */
const NOTHING = /^(null|none|undefined|)$/i;
const WRAPPERS = ["arguments", "parameters", "input", "args", "properties"];
const MAX_DEPTH = 20;

export function repairCall(call: ToolCall, request: ModelRequest): ToolCall {
  const tool = toolNamed(call.name, request.tools);
  if (!tool) return call;
  const patchCall = repairPatchCall(call, tool, request);
  if (patchCall) return patchCall;
  const { name, inputSchema } = tool;
  const given = unwrapped(parseLooseJson(call.arguments.trim() || "{}"), inputSchema);
  if (!isSchema(given)) return { ...call, name };
  const repaired = repairObject(given, [inputSchema], inputSchema, 0);
  const isUnchanged = isDeepStrictEqual(repaired, parseJson(call.arguments));
  return { ...call, name, arguments: isUnchanged ? call.arguments : JSON.stringify(repaired) };
}

/** Models change a name's case and punctuation, put a namespace before it, or let a special token follow it. */
export function toolNamed(name: string, tools: ToolDefinition[]): ToolDefinition | undefined {
  const exact = tools.find((tool) => tool.name === name);
  if (exact) return exact;
  const bare = name
    .replace(/<\|.*/s, "")
    .replace(/^\s*(functions?|tools?|default_api)[.:/]/, "")
    .replace(/:\d+$/, "");
  return onlyOne(tools.filter((tool) => letters(tool.name) === letters(bare)));
}

/** Arguments may come encoded twice, in a list of one, or inside an object that is named for them. */
function unwrapped(given: unknown, schema: Schema): unknown {
  if (given === null) return {};
  if (typeof given === "string") return parseLooseJson(given);
  if (Array.isArray(given)) return given.length === 1 ? given[0] : given;
  const [name = "", inner] = onlyOne(Object.entries(asSchema(given))) ?? [];
  const properties = asSchema(schema.properties);
  if (!WRAPPERS.includes(name) || Object.hasOwn(properties, name) || !Object.keys(properties).length) return given;
  const value = typeof inner === "string" ? parseLooseJson(inner) : inner;
  return isSchema(value) ? value : given;
}

function repairObject(given: Schema, variants: Schema[], root: Schema, depth: number): Schema {
  const declared = variants.flatMap(({ properties }) => Object.entries(asSchema(properties)));
  const required = variants.flatMap((variant) =>
    Array.isArray(variant.required) ? (variant.required as string[]) : [],
  );
  const missing = new Set(declared.map(([name]) => name).filter((name) => !Object.hasOwn(given, name)));

  const entries = Object.entries(given).flatMap(([key, value]) => {
    const isDeclared = declared.some(([name]) => name === key);
    const name = isDeclared ? key : (meantName(key, [...missing], required) ?? key);
    missing.delete(name);
    const schemas = declared.flatMap(([other, schema]) => (other === name ? variantsOf(schema, root) : []));
    const isLeftOut = typeof value === "string" && NOTHING.test(value) && !required.includes(name);
    if (isLeftOut && !allows(schemas, "string")) return [];
    return [[name, repairValue(value, schemas, root, depth + 1)]];
  });
  return Object.fromEntries(entries) as Schema;
}

/** `filePath` can only mean `file_path`, and so can `path` if `file_path` is required and missing. */
function meantName(key: string, missing: string[], required: string[]): string | undefined {
  return (
    onlyOne(missing.filter((name) => letters(name) === letters(key))) ??
    onlyOne(missing.filter((name) => required.includes(name) && name.endsWith(`_${key}`)))
  );
}

function repairValue(given: unknown, variants: Schema[], root: Schema, depth: number): unknown {
  if (depth > MAX_DEPTH || !variants.length) return given;
  const value = converted(given, variants);
  if (isSchema(value)) return repairObject(value, variants, root, depth);
  if (Array.isArray(value)) {
    const items = variants.flatMap((variant) => (isSchema(variant.items) ? variantsOf(variant.items, root) : []));
    return value.map((item) => repairValue(item, items, root, depth + 1));
  }
  if (typeof value !== "string" || !variants.every((variant) => Array.isArray(variant.enum))) return value;
  const choices = variants.flatMap((variant) => variant.enum as unknown[]);
  const alike = choices.filter((choice) => typeof choice === "string" && choice.toLowerCase() === value.toLowerCase());
  return onlyOne(alike) ?? value;
}

/** Converts a value whose own type the schema does not allow. */
function converted(value: unknown, variants: Schema[]): unknown {
  if (value === null || Array.isArray(value) || allows(variants, typeof value)) return value;
  if (typeof value === "string") {
    if (allows(variants, "number") && NUMBER.test(value)) return Number(value);
    if (allows(variants, "boolean") && /^(true|false)$/i.test(value)) return value.toLowerCase() === "true";
    if (/^\s*[[{]/.test(value)) {
      const parsed = parseLooseJson(value);
      return parsed === undefined ? value : converted(parsed, variants);
    }
    // A comma may or may not separate the items of a list.
    if (value.includes(",")) return value;
  }
  // A fraction may have lost digits on its way through JSON.
  if (allows(variants, "string") && (Number.isSafeInteger(value) || typeof value === "boolean"))
    return JSON.stringify(value);
  return allows(variants, "array") ? [value] : value;
}

/** A schema that names no type allows any, and so does a lack of any schema. */
function allows(variants: Schema[], type: string): boolean {
  const named = type === "number" ? ["number", "integer"] : [type];
  return (
    !variants.length ||
    variants.some((one) => !one.type || [one.type].flat().some((own) => named.includes(own as string)))
  );
}

function variantsOf(given: unknown, root: Schema): Schema[] {
  const schema = dereferenced(given, root);
  const listed = [schema.anyOf, schema.oneOf, schema.allOf].flat().filter(isSchema);
  return listed.length ? listed.map((variant) => ({ type: schema.type, ...dereferenced(variant, root) })) : [schema];
}

function letters(name: string): string {
  return name.toLowerCase().replace(/[^\p{L}\p{N}]/gu, "");
}

function onlyOne<T>(items: T[]): T | undefined {
  return items.length === 1 ? items[0] : undefined;
}
