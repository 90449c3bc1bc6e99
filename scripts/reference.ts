// Writes the protocol's reference and the JSON Schemas from the tables in shared/protocol.
// With --check it writes nothing, and fails if they are out of date.

import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import * as z from "zod";
import { FILE_SCHEMAS } from "../app-server/features/agents/graphs/definitions/file-schemas";
import { Settings } from "../app-server/platform/settings/schema";
import { toolRequests } from "../shared/protocol/client-tools";
import { editorRequests } from "../shared/protocol/editor";
import { editorModelRequests } from "../shared/protocol/editor-models";
import { errorKinds } from "../shared/protocol/errors";
import { EventEnvelope, eventPayloads } from "../shared/protocol/events";
import { methods, notifications } from "../shared/protocol/methods";
import { PROTOCOL_VERSION } from "../shared/protocol/server";
import { resultSchemaOf, type MethodTable } from "../shared/protocol/spec";

type Schema = z.core.JSONSchema.JSONSchema;

const definitions: Record<string, Schema> = {};

/** Named types move to `definitions`, which all the schemas share. */
function schemaOf(type: z.ZodType): Schema {
  const { $schema: _, $defs, ...schema } = z.toJSONSchema(type, { io: "input", unrepresentable: "any" });
  Object.assign(definitions, $defs);
  return schema;
}

function mapValues<In, Out>(table: Record<string, In>, map: (value: In) => Out): Record<string, Out> {
  return Object.fromEntries(Object.entries(table).map(([name, value]) => [name, map(value)]));
}

async function schemasOf(table: MethodTable) {
  const entries = [];
  for (const [name, spec] of Object.entries(table)) {
    const { summary, params, errors } = spec;
    const result = await resultSchemaOf(spec);
    entries.push([name, { summary, params: schemaOf(params), result: schemaOf(result), errors }] as const);
  }
  return Object.fromEntries(entries);
}

const contract = {
  methods: await schemasOf(methods),
  editorRequests: await schemasOf({ ...editorRequests, ...editorModelRequests }),
  toolRequests: await schemasOf(toolRequests),
  notifications: mapValues(notifications, schemaOf),
  events: mapValues(eventPayloads, schemaOf),
};
const envelope = schemaOf(EventEnvelope);
definitions.SessionEvent = {
  ...envelope,
  properties: { type: { type: "string" }, ...envelope.properties },
  required: ["type", ...(envelope.required ?? [])],
  oneOf: Object.keys(eventPayloads).map((type) => ({
    properties: { type: { const: type } },
    $ref: `#/events/${type}`,
  })),
};

function typeOf(schema: Schema): string {
  const name = schema.$ref?.split("/").at(-1);
  if (name) return `[${name}](#${name.toLowerCase()})`;
  const literals = schema.enum ?? (schema.const === undefined ? undefined : [schema.const]);
  if (literals) return literals.map((value) => `\`${String(value)}\``).join(", ");
  const choices = schema.anyOf ?? schema.oneOf;
  if (choices) return choices.map(typeOf).join(" or ");
  if (schema.items) return `list of ${typeOf(schema.items as Schema)}`;
  if (!schema.properties) return [schema.type ?? "any"].flat().join(" or ");
  return `{ ${fieldsOf(schema)
    .map(([field, inner]) => `${field}: ${typeOf(inner)}`)
    .join("; ")} }`;
}

function fieldsOf({ properties = {}, required = [] }: Schema): [string, Schema][] {
  return Object.entries(properties).map(([name, inner]) => [
    `\`${name}${required.includes(name) ? "" : "?"}\``,
    inner as Schema,
  ]);
}

function tableOf(title: string, schema: Schema): string {
  if (!schema.properties) return `${title}: ${typeOf(schema)}`;
  const rows = fieldsOf(schema).map(([name, inner]) => `| ${name} | ${typeOf(inner)} | ${inner.description ?? ""} |`);
  return rows.length ? [`| ${title} | Type | |`, "| --- | --- | --- |", ...rows].join("\n") : "";
}

function sectionsOf(schemas: Record<string, Schema>): string[] {
  return Object.entries(schemas).flatMap(([name, schema]) => {
    return [`### ${name}`, schema.description ?? "", tableOf(schema.properties ? "Field" : "Values", schema)];
  });
}

function callsOf(calls: typeof contract.methods): string[] {
  return Object.entries(calls).flatMap(([name, { summary, params, result, errors }]) => [
    `### ${name}`,
    summary,
    tableOf("Parameter", params),
    tableOf("Result", result),
    errors.length ? `Errors: ${errors.map((kind) => `\`${kind}\``).join(", ")}.` : "",
  ]);
}

const reference = [
  "# Protocol reference",
  "Generated from `shared/protocol` by `npm run reference`. [The protocol](protocol.md) explains how the parts fit, and [protocol.json](schemas/protocol.json) has the same as JSON Schema.",
  "## Methods",
  ...callsOf(contract.methods),
  "## Requests to an editor",
  ...callsOf(contract.editorRequests),
  "## Requests to a client with client tools",
  ...callsOf(contract.toolRequests),
  "## Notifications",
  ...sectionsOf(contract.notifications),
  "## Events",
  "Each also has the fields of [SessionEvent](#sessionevent).",
  ...sectionsOf(contract.events),
  "## Errors",
  [
    "| `data.kind` | Meaning |",
    "| --- | --- |",
    ...Object.entries(errorKinds).map(([kind, meaning]) => `| \`${kind}\` | ${meaning} |`),
  ].join("\n"),
  "## Types",
  ...sectionsOf(Object.fromEntries(Object.entries(definitions).sort(([a], [b]) => (a < b ? -1 : 1)))),
];

const json = (value: unknown): string => `${JSON.stringify(value, null, 2)}\n`;
const files = {
  "docs/protocol-reference.md": `${reference.filter(Boolean).join("\n\n")}\n`,
  "docs/schemas/protocol.json": json({
    $schema: "https://json-schema.org/draft/2020-12/schema",
    protocolVersion: PROTOCOL_VERSION,
    ...contract,
    $defs: definitions,
  }),
  ...Object.fromEntries(
    Object.entries({ settings: Settings, ...FILE_SCHEMAS }).map(([name, schema]) => [
      `docs/schemas/${name}.json`,
      json({
        ...z.toJSONSchema(schema, { io: "input", target: "draft-7" }),
        allowComments: true,
        allowTrailingCommas: true,
      }),
    ]),
  ),
};

for (const [path, text] of Object.entries(files)) {
  if (!process.argv.includes("--check")) {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text);
  } else if (!existsSync(path) || readFileSync(path, "utf8") !== text) {
    console.error(`${path} is out of date. Run: npm run reference`);
    process.exitCode = 1;
  }
}
