import { findNodeAtLocation, parseTree, printParseErrorCode, type Node, type ParseError } from "jsonc-parser";
import * as z from "zod";
import { TillerError } from "../../../shared/protocol/errors";

export type Key = string | number;

/**
 * Reads JSON with comments as people type it. What is not understood is left out with a warning, except where
 * leaving it out would lift a restriction or send a request to the wrong address: that is an error.
 */
export function parseConfig<T>(
  file: string,
  text: string,
  schema: z.ZodType<T>,
  /** Returns the path of the part to ignore for a mistake at `path`. Undefined if ignoring it would be unsafe. */
  partToIgnore: (path: Key[], isUnknown: boolean, parent: unknown) => Key[] | undefined,
): { value?: T; warnings: string[] } {
  const errors: ParseError[] = [];
  const root = parseTree(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
  const at = (offset = 0): string => `${file}, line ${text.slice(0, offset).split("\n").length}`;
  const refuse = (offset: number | undefined, reason: string): never => {
    throw new TillerError("invalidSettings", `${at(offset)}: ${reason}. Fix the file; Tiller has not changed it.`);
  };
  if (errors[0]) refuse(errors[0].offset, inWords(printParseErrorCode(errors[0].error)));
  if (!root) return { warnings: [] };

  const value = valueOf(root, schema, (node, name) => refuse(node.offset, `"${name}" is given twice`));
  const warnings: string[] = [];
  for (;;) {
    const parsed = schema.safeParse(value);
    if (parsed.success) return { value: parsed.data, warnings };
    const dropped = parsed.error.issues.flatMap((issue) => {
      const isUnknown = issue.code === "unrecognized_keys";
      const paths = (isUnknown ? issue.keys.map((key) => [...issue.path, key]) : [issue.path]) as Key[][];
      return paths.map((path) => {
        const offset = (findNodeAtLocation(root, [...path]) ?? findNodeAtLocation(root, path.slice(0, -1)))?.offset;
        const reason = `${path.join(".") || "the file"}: ${isUnknown ? "no such setting" : issue.message}`;
        const part = (path.length && partToIgnore(path, isUnknown, parentOf(value, path))) || refuse(offset, reason);
        warnings.push(`${at(offset)}: ${reason}. ${part.length < path.length ? part.join(".") : "It"} is ignored.`);
        return part;
      });
    });
    for (const path of dropped) remove(value, path);
    closeGaps(value);
  }
}

/** The value of a node, with keys and choices in the schema's letter case, and a number as text where text is due. */
function valueOf(node: Node, expected: unknown, onDuplicate: (node: Node, name: string) => never): unknown {
  const schema = expected instanceof z.ZodOptional ? expected.unwrap() : expected;
  const children = node.children ?? [];
  if (node.type === "array") {
    return children.map((child) => valueOf(child, schema instanceof z.ZodArray && schema.element, onDuplicate));
  }
  if (node.type === "object") {
    const shape: Record<string, unknown> = schema instanceof z.ZodObject ? schema.shape : {};
    const entries = new Map<string, unknown>();
    for (const [key, child] of children.map((property) => property.children as [Node, Node])) {
      const name = spelledAs(Object.keys(shape), key.value as string);
      if (entries.has(name)) onDuplicate(key, name);
      const declared = Object.hasOwn(shape, name) && shape[name];
      const childSchema = schema instanceof z.ZodRecord ? schema.valueType : declared;
      entries.set(name, valueOf(child, childSchema, onDuplicate));
    }
    return Object.fromEntries(entries);
  }
  if (schema instanceof z.ZodEnum && node.type === "string") {
    return spelledAs(schema.options as string[], node.value as string);
  }
  return schema instanceof z.ZodString && ["number", "boolean"].includes(node.type) ? String(node.value) : node.value;
}

function spelledAs(names: string[], typed: string): string {
  return names.find((name) => name.toLowerCase() === typed.trim().toLowerCase()) ?? typed;
}

/** Removes the value at `path`, or its parent if it is the value's absence that is wrong. */
function remove(root: unknown, path: Key[]): void {
  const parent = parentOf(root, path);
  const key = path.at(-1);
  if (!parent || key === undefined) return;
  if (Object.hasOwn(parent, key)) Reflect.deleteProperty(parent, key);
  else if (!Array.isArray(parent)) remove(root, path.slice(0, -1));
}

function parentOf(root: unknown, path: Key[]): unknown {
  return path.slice(0, -1).reduce((value, key) => (value as Record<Key, unknown> | undefined)?.[key], root);
}

/**
 * `remove` leaves holes in arrays, so that the paths of other mistakes stay valid. This closes those holes afterwards.
 */
function closeGaps(value: unknown): void {
  if (Array.isArray(value)) value.splice(0, value.length, ...(value as unknown[]).filter(() => true));
  if (value && typeof value === "object") Object.values(value).forEach(closeGaps);
}

function inWords(code: string): string {
  return code.replace(/(?<=.)[A-Z]/g, " $&").toLowerCase();
}
