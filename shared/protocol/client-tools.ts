import * as z from "zod";
import { AgentDefinition } from "./agent";
import type { MethodTable } from "./spec";

const Texts = z.record(z.string(), z.string());

/** Loose, as the same entries are written for other programs too. */
export const McpServerSettings = z.looseObject({
  command: z.string().optional().describe("The program, for a server on standard input and output."),
  args: z.array(z.string()).optional(),
  env: Texts.optional(),
  url: z.string().optional().describe("The address, for a server on streamable HTTP."),
  headers: Texts.optional(),
  disabled: z.boolean().optional(),
  startupSeconds: z.number().positive().max(86_400).optional().describe("How long a turn waits for it. Default: 10."),
});
export type McpServerSettings = z.infer<typeof McpServerSettings>;

export const ClientToolset = z.strictObject({
  tools: z
    .array(
      z.strictObject({
        name: z.string().regex(/^[\w-]{1,64}$/, "use up to 64 letters, digits, dashes and underscores"),
        description: z.string().max(20_000),
        inputSchema: z.looseObject({ type: z.literal("object") }).describe("JSON Schema."),
        readOnly: z.boolean().optional().describe("It changes nothing, so it runs in plan mode too."),
      }),
    )
    .max(200)
    .optional()
    .describe("The client runs them, in answer to `tool/call`. They are allowed unless a rule says otherwise."),
  mcpServers: z.record(z.string(), McpServerSettings).optional(),
  agents: z.array(AgentDefinition).max(200).optional(),
  skills: z
    .array(z.strictObject({ name: z.string().regex(/^\S{1,100}$/), description: z.string(), body: z.string() }))
    .max(200)
    .optional(),
});
export type ClientToolset = z.infer<typeof ClientToolset>;

/** What the server asks of a client that has lent tools. */
export const toolRequests = {
  "tool/call": {
    summary: "Run a lent tool. If the call is stopped meanwhile, `tool/cancel` follows and the answer is ignored.",
    params: z.object({
      sessionId: z.string(),
      lentTo: z.string().describe("That session, or the one that it works for."),
      callId: z.string(),
      name: z.string(),
      input: z.record(z.string(), z.unknown()),
    }),
    result: z.object({ output: z.string(), isError: z.boolean().optional() }),
    errors: [],
  },
} as const satisfies MethodTable;

export type ToolRequest = z.infer<(typeof toolRequests)["tool/call"]["params"]>;
export type ToolAnswer = z.infer<(typeof toolRequests)["tool/call"]["result"]>;
