// What programs can rely on, as a set of one-line facts. A later version may add facts, and must keep the released ones.

import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import ts from "typescript";
import { ROOT, TILLER } from "../support/world";

const read = (name) => JSON.parse(readFileSync(join(ROOT, name), "utf8"));

/** In what is sent, a bound and what is required are promises. In what is read, what is always there. */
export function schemaFacts(roots: [path: string, schema, way: "sends" | "reads"][], definitions): string[] {
  const facts = new Set<string>();
  function walk(path, schema, way) {
    if (typeof schema !== "object") return;
    const name = schema.$ref?.split("/").at(-1);
    const say = (fact) => facts.add(`${way} ${path} ${fact}`);
    if (name) {
      say(`is ${name}`);
      if (!seen.has(way + name)) walk(name, seen.add(way + name) && definitions[name], way);
    }
    for (const type of [schema.type ?? []].flat()) say(`is ${type}`);
    for (const value of schema.enum ?? ("const" in schema ? [schema.const] : []))
      say(`can be ${JSON.stringify(value)}`);
    for (const part of [...(schema.anyOf ?? schema.oneOf ?? []), ...(schema.allOf ?? [])]) {
      const tag = Object.values(part.properties ?? {}).find((field) => "const" in field);
      walk(tag ? `${path}(${tag.const})` : path, part, way);
    }
    for (const [key, field] of Object.entries(schema.properties ?? {})) walk(`${path}.${key}`, field, way);
    for (const inner of [schema.items, schema.additionalProperties]) if (inner) walk(`${path}[]`, inner, way);
    if (way === "reads") return schema.required?.forEach((key) => say(`always has ${key}`));
    if (schema.properties) say(`needs only [${schema.required ?? []}]`);
    for (const bound of ["maximum", "maxLength", "maxItems"]) if (bound in schema) say(`goes up to ${schema[bound]}`);
  }
  const seen = new Set();
  for (const root of roots) walk(...root);
  return [...facts];
}

function protocolFacts() {
  const { methods, editorRequests, toolRequests, notifications, events, $defs } = read("docs/schemas/protocol.json");
  const calls = (table, params, result) =>
    Object.entries(table).flatMap(([name, call]) => [
      [`${name} params`, call.params, params],
      [`${name} result`, call.result, result],
    ]);
  const told = Object.entries({ ...notifications, ...events }).map(([name, schema]) => [name, schema, "reads"]);
  const files = ["settings", "graph", "workflow", "router"].flatMap((name) => {
    const schema = read(`docs/schemas/${name}.json`);
    return schemaFacts([[`${name}.json`, schema, "sends"]], schema.definitions ?? {});
  });
  const roots = [
    ...calls(methods, "sends", "reads"),
    ...calls({ ...editorRequests, ...toolRequests }, "reads", "sends"),
    ...told,
  ];
  return [...schemaFacts(roots, $defs), ...files];
}

/** Each export, and the members of each named type of the SDK's own that they lead to. */
function sdkFacts() {
  const entries = Object.entries(read("package.json").exports).filter(([, { types }]) => types);
  const program = ts.createProgram(
    entries.map(([, { types }]) => join(ROOT, types)),
    { strict: true, types: [] },
  );
  const checker = program.getTypeChecker();
  const [facts, seen] = [new Set<string>(), new Set()];
  const fileOf = (symbol) => symbol?.declarations?.[0]?.getSourceFile().fileName ?? "";
  const isOwn = (symbol) =>
    /dist\/types\/(sdk|shared\/(features\/initiative\/coordinators|client))\//.test(fileOf(symbol));

  function walk(path, type, depth) {
    const symbol = type.aliasSymbol ?? type.symbol;
    const isNamed =
      symbol &&
      !symbol.name.startsWith("__") &&
      !type.getCallSignatures().length &&
      !type.getConstructSignatures().length;
    if (!isNamed) return open(path, type, depth);
    facts.add(`sdk ${path} is ${symbol.name}`);
    for (const inner of type.aliasTypeArguments ?? type.typeArguments ?? [])
      if (depth < 4) walk(`${path}<>`, inner, depth + 1);
    if (isOwn(symbol) && !seen.has(symbol))
      open(symbol.name, seen.add(symbol) && checker.getDeclaredTypeOfSymbol(symbol), 0);
  }

  function open(path, type, depth) {
    if (type.isUnionOrIntersection()) return type.types.forEach((part) => walk(path, part, depth));
    if (!(type.flags & ts.TypeFlags.Object))
      return void facts.add(`sdk ${path} is ${checker.typeToString(type).slice(0, 60)}`);
    for (const signature of [...type.getCallSignatures(), ...type.getConstructSignatures()]) {
      facts.add(`sdk ${path}() needs ${signature.minArgumentCount} arguments`);
      signature.parameters.forEach(
        (one, index) => depth < 4 && walk(`${path}(${index})`, checker.getTypeOfSymbol(one), depth + 1),
      );
      if (depth < 4) walk(`${path}()`, signature.getReturnType(), depth + 1);
    }
    const isPublic = (one) =>
      !(ts.getCombinedModifierFlags(one.declarations?.[0] ?? {}) & ts.ModifierFlags.NonPublicAccessibilityModifier);
    const members = type.getProperties().filter((one) => !/^(__@|#|prototype$)/.test(one.name) && isPublic(one));
    for (const member of members) {
      facts.add(`sdk ${path} has ${member.name}`);
      if (depth < 3 && isOwn(member)) walk(`${path}.${member.name}`, checker.getTypeOfSymbol(member), depth + 1);
    }
  }

  for (const [entry, { types }] of entries) {
    for (const exported of checker.getExportsOfModule(
      checker.getSymbolAtLocation(program.getSourceFile(join(ROOT, types))),
    )) {
      const symbol = exported.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(exported) : exported;
      facts.add(`sdk ${entry} exports ${exported.name}`);
      if (symbol.flags & ts.SymbolFlags.Value) walk(exported.name, checker.getTypeOfSymbol(symbol), 0);
      else walk(exported.name, checker.getDeclaredTypeOfSymbol(symbol), 0);
    }
  }
  return [...facts];
}

async function commandFacts(...words: string[]): Promise<string[]> {
  const { stdout } = await promisify(execFile)(process.execPath, [TILLER, ...words, "--help"]);
  const name = ["tiller", ...words].join(" ");
  const flags = [...stdout.matchAll(/^ {2}(?:-\w, )?(--[\w-]+)/gm)].map(([, flag]) => `${name} takes ${flag}`);
  const below = [...(stdout.split("Commands:\n")[1] ?? "").matchAll(/^ {2}(?!help)([a-z]+)/gm)];
  return [...flags, ...(await Promise.all(below.map(([, word]) => commandFacts(...words, word)))).flat()];
}

export async function contractFacts() {
  const commands = commandFacts();
  return [...protocolFacts(), ...sdkFacts(), ...(await commands)].sort();
}

/** Types that the SDK does not export, so that no program can name them. Their members are still checked. */
const RENAMED_TYPES = { Seat: "SessionConnection" };

export function releasedFacts(text: string): string[] {
  const rename = (name: string) => (Object.hasOwn(RENAMED_TYPES, name) ? RENAMED_TYPES[name] : name);
  return text
    .trim()
    .split("\n")
    .map((fact) => (fact.startsWith("sdk ") ? fact.replace(/\w+/g, rename) : fact));
}

/** The released facts that no longer hold. A bound may grow or go, and less may be needed. */
export function broken(released: string[], now: string[]): string[] {
  const [kept, measures] = [new Set(now), new Map()];
  const MEASURE = /^(.*) (goes up to|needs only|needs) (\S+)/;
  for (const [, path, kind, value] of now.map((fact) => MEASURE.exec(fact) ?? [])) measures.set(path + kind, value);
  return released.filter((fact) => {
    const [, path, kind, was] = MEASURE.exec(fact) ?? [];
    const is = measures.get(path + kind);
    if (kept.has(fact) || !kind) return !kept.has(fact);
    if (kind === "goes up to") return Number(is) < Number(was);
    if (is === undefined) return true;
    return kind === "needs"
      ? Number(is) > Number(was)
      : (is.match(/\w+/g) ?? []).some((key) => !was.match(/\w+/g)?.includes(key));
  });
}
