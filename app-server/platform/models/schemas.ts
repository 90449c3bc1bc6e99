// Turns the JSON Schema of a tool into one that providers accept. The tool still checks its own arguments, so a schema
// may be loosened.

export type Schema = Record<string, unknown>;

const MAPS_OF_SCHEMAS = ["properties", "$defs", "definitions", "patternProperties"];
const LISTS_OF_SCHEMAS = ["anyOf", "oneOf", "allOf", "prefixItems"];
const SINGLE_SCHEMAS = ["items", "additionalProperties", "not"];
const TYPES = ["string", "number", "integer", "boolean", "array", "object", "null"];

/** llama.cpp writes out each repetition in its grammar, and gives up on a bound this large. */
const LARGE_BOUND = 1000;
/** References may be circular or fan out, so a simple schema stops expanding them here. */
const MAX_DEPTH = 8;
const MAX_EXPANDED_REFERENCES = 200;
/** A simple schema keeps these constraints in its description, where the model still reads them. */
const DESCRIBED = ["default", "format", "pattern", "minimum", "maximum", "minItems", "maxItems"];

/** Mends what providers reject in any tool. The top must be one plain object. */
export function validSchema(schema: Schema): Schema {
  const { $schema: _, oneOf, anyOf, allOf, enum: _enum, not: _not, ...top } = mended(schema);
  const parts = [top, oneOf, anyOf, allOf].flat().map((part) => dereferenced(part, top));
  const properties = Object.fromEntries(parts.flatMap((part) => Object.entries(asSchema(part.properties))));
  const { $ref, ...plain } = top;
  const required = $ref ? parts[0]?.required : top.required;
  return { ...plain, type: "object", properties, ...(Array.isArray(required) && { required }) };
}

function mended(given: Schema): Schema {
  const schema = { ...given };
  for (const key of MAPS_OF_SCHEMAS.filter((name) => name in schema)) {
    const entries = Object.entries(asSchema(schema[key]));
    schema[key] = Object.fromEntries(entries.map(([name, inner]) => [name, mended(asSchema(inner))]));
  }
  // Older drafts write a tuple as a list of items.
  if (Array.isArray(schema.items)) schema.items = schema.items.length ? { anyOf: schema.items } : {};
  for (const key of LISTS_OF_SCHEMAS) {
    const list = schema[key];
    if (Array.isArray(list)) schema[key] = list.map((inner) => mended(asSchema(inner)));
  }
  for (const key of SINGLE_SCHEMAS) if (isSchema(schema[key])) schema[key] = mended(schema[key]);

  const types = [schema.type].flat();
  if (!types.every((type) => TYPES.includes(type as string))) delete schema.type;
  if (types.includes("array") && !isSchema(schema.items)) schema.items = {};
  if (Array.isArray(schema.required)) schema.required = [...new Set(schema.required)];
  else delete schema.required;
  if (typeof schema.description !== "string") delete schema.description;
  for (const key of ["exclusiveMinimum", "exclusiveMaximum"]) if (typeof schema[key] !== "number") delete schema[key];
  for (const key of ["maxLength", "maxItems"]) if (Number(schema[key]) >= LARGE_BOUND) delete schema[key];
  return schema;
}

/** Keeps only types, descriptions, properties, items, required names and lists of strings. `root` must be valid. */
export function simpleSchema(root: Schema): Schema {
  let expanded = 0;

  function resolve(given: unknown, depth: number): Schema {
    const mayExpand = asSchema(given).$ref && depth < MAX_DEPTH && expanded++ < MAX_EXPANDED_REFERENCES;
    const { anyOf, oneOf, allOf, ...own } = mayExpand ? dereferenced(given, root) : asSchema(given);
    const variants = [anyOf, oneOf, allOf]
      .flat()
      .filter(isSchema)
      .map((variant) => resolve(variant, depth + 1))
      .filter(({ type }) => type !== "null");
    return variants.length ? { ...merged(variants, own, Boolean(allOf)), ...withoutProperties(own) } : own;
  }

  function simplify(given: unknown, depth: number): Schema {
    const schema = resolve(given, depth);
    const values = "const" in schema ? [schema.const] : [schema.enum ?? []].flat().filter((value) => value !== null);
    const type = typeOf(schema, values);
    const isEnum =
      type === "string" && values.length > 0 && values.every((value) => value && typeof value === "string");
    const notes = DESCRIBED.filter((key) => key in schema).map((key) => `${key}: ${JSON.stringify(schema[key])}`);
    if (values.length && !isEnum) notes.push(`one of: ${JSON.stringify(values)}`);
    const description = [schema.description, notes.length && `(${notes.join(", ")})`].filter(Boolean).join(" ");

    const simple: Schema = { type, ...(description && { description }), ...(isEnum && { enum: values }) };
    if (type === "array") simple.items = simplify(schema.items, depth + 1);
    if (type !== "object") return simple;
    const properties = asSchema(schema.properties);
    const entries = Object.entries(properties).map(([name, inner]) => [name, simplify(inner, depth + 1)]);
    const required = [schema.required ?? []].flat().filter((name) => Object.hasOwn(properties, name as string));
    return { ...simple, properties: Object.fromEntries(entries), ...(required.length > 0 && { required }) };
  }

  return simplify(root, 0);
}

/** The first variant decides the type. Variants of that type contribute their properties and their values. */
function merged(variants: Schema[], own: Schema, mustAllHold: boolean): Schema {
  const { const: _, enum: _enum, required: _required, ...first } = variants[0] ?? {};
  const alike = variants.filter(({ type }) => type === first.type);
  const properties = [...alike, own].flatMap((variant) => Object.entries(asSchema(variant.properties)));
  const values = alike.map((variant) => ("const" in variant ? [variant.const] : variant.enum));
  const lists = alike.map(({ required }) => (Array.isArray(required) ? (required as unknown[]) : []));
  const required = lists.flat().filter((name) => mustAllHold || lists.every((list) => list.includes(name)));
  return {
    ...first,
    ...(properties.length > 0 && { properties: Object.fromEntries(properties), required: [...new Set(required)] }),
    ...(values.every(Array.isArray) && { enum: values.flat() }),
  };
}

function typeOf(schema: Schema, values: unknown[]): string {
  const declared = [schema.type].flat().find((type) => type && type !== "null");
  if (declared) return declared as string;
  if (schema.properties || schema.$ref) return "object";
  if (schema.items) return "array";
  return ["number", "boolean"].find((type) => typeof values[0] === type) ?? "string";
}

/** Replaces a reference within the same schema by its target. Any other reference stays. */
export function dereferenced(given: unknown, root: Schema): Schema {
  const { $ref, ...own } = asSchema(given);
  if (typeof $ref !== "string" || !$ref.startsWith("#")) return asSchema(given);
  const steps = $ref
    .split("/")
    .slice(1)
    .map((step) => step.replaceAll("~1", "/").replaceAll("~0", "~"));
  const target = steps.reduce<unknown>((parent, step) => (parent as Schema | undefined)?.[step], root);
  return isSchema(target) ? { ...target, ...own } : asSchema(given);
}

function withoutProperties({ properties: _, ...schema }: Schema): Schema {
  return schema;
}

export function isSchema(value: unknown): value is Schema {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export function asSchema(value: unknown): Schema {
  return isSchema(value) ? value : {};
}
