// The contract has thousands of zod schemas, and a process uses a few dozen. In the server's bundle each is built on first use:
// a constant becomes a function that remembers its value, and a schema in a table becomes a getter.

import { transformSync } from "esbuild";
import { analyze } from "eslint-scope";
import { parse } from "espree";
import { readFileSync } from "node:fs";
import { dirname, resolve } from "node:path";

const DECLARES_SCHEMAS =
  /[\\/]shared[\\/](protocol[\\/]|features[\\/](index|[\w-]+[\\/](protocol|settings|definitions|runs|trash))\.ts)|[\\/]settings[\\/]schema\.ts$/;
const IMPORTS_SCHEMAS = /import \{[^}]*\} from "[^"]*(protocol\/|features\/|\.\/|\/schema")/;
const LANGUAGE = { ecmaVersion: 2025, sourceType: "module" };

const modules = new Map();

function moduleAt(path) {
  if (!modules.has(path)) modules.set(path, rewrite(path));
  return modules.get(path);
}

/** Returns the module's new code, and the names that have become functions. */
function rewrite(path) {
  const source = readFileSync(path, "utf8");
  const { code } = transformSync(source, { loader: "ts", target: "es2024" });
  const program = parse(code, { ...LANGUAGE, range: true });
  const scope = analyze(program, LANGUAGE).globalScope.childScopes[0];
  const lazy = new Set();
  const edits = [];
  let memos = 0;
  const insert = (at, text) => edits.push({ at, text });

  for (const { type, source, specifiers } of program.body) {
    const from =
      type === "ImportDeclaration" &&
      source.value[0] === "." &&
      resolve(dirname(path), `${source.value.replace(/features$/, "features/index")}.ts`);
    if (!from || !DECLARES_SCHEMAS.test(from)) continue;
    for (const { imported, local } of specifiers) if (moduleAt(from).lazy.has(imported.name)) lazy.add(local.name);
  }

  const buildsSchema = ({ range: [start, end] }) =>
    scope.references.some(
      ({ identifier: { name, range } }) => range[0] >= start && range[1] <= end && (name === "z" || lazy.has(name)),
    );
  const isTable = (node) =>
    node.type === "ObjectExpression" &&
    node.properties.every((entry) => !buildsSchema(entry) || (entry.key && !entry.shorthand));

  function deferEntries({ properties }) {
    for (const { key, value } of properties.filter(buildsSchema)) {
      if (isTable(value)) deferEntries(value);
      else {
        insert(key.range[0], "get ");
        edits.push({
          at: key.range[1],
          text: `() { return $memo${memos++} ??= (`,
          until: code.indexOf(":", key.range[1]) + 1,
        });
        edits.push({ at: value.range[1], text: ") }", isLast: true });
      }
    }
  }

  const constants = program.body.flatMap((node) => (node.declaration ?? node).declarations ?? []);
  for (const { id, init } of DECLARES_SCHEMAS.test(path) ? constants : []) {
    if (!init || !buildsSchema(init)) continue;
    if (isTable(init)) deferEntries(init);
    else if (id.type === "Identifier") {
      lazy.add(id.name);
      insert(init.range[0], `() => $memo${memos++} ??= (`);
      edits.push({ at: init.range[1], text: ")", isLast: true });
    }
  }
  if (!lazy.size && !edits.length) return { lazy };

  const [shorthands, exported] = [new Set(), new Set()];
  JSON.stringify(program, (_, node) => {
    if (node?.shorthand) shorthands.add(node.value);
    if (node?.type === "ExportSpecifier") exported.add(node.local);
    return typeof node === "bigint" ? undefined : node;
  });
  for (const name of lazy) {
    for (const { identifier, init } of scope.set.get(name).references)
      if (!init && !exported.has(identifier))
        insert(identifier.range[1], shorthands.has(identifier) ? `: ${name}()` : "()");
  }

  let [contents, done] = ["", 0];
  for (const { at, text, until = at } of edits.sort((a, b) => a.at - b.at || !!a.isLast - !!b.isLast)) {
    contents += code.slice(done, at) + text;
    done = until;
  }
  const declared = Array.from({ length: memos }, (_, index) => `var $memo${index};`).join("");
  return { lazy, contents: contents + code.slice(done) + declared };
}

export const lazySchemas = {
  name: "lazy-schemas",
  setup(build) {
    build.onLoad({ filter: /[\\/](app-server|shared)[\\/].*\.ts$/ }, ({ path }) => {
      // Most files take only types from there, and need no parsing.
      const mayMatter = DECLARES_SCHEMAS.test(path) || IMPORTS_SCHEMAS.test(readFileSync(path, "utf8"));
      if (path.includes("node_modules") || !mayMatter) return undefined;
      const { contents } = moduleAt(path);
      return contents ? { contents, loader: "js" } : undefined;
    });
  },
};
