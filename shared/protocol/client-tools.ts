import * as z from "zod";
import { AgentDefinition } from "./agent";
import type { MethodTable } from "./spec";

const Texts = z.record(z.string(), z.string());

/** Unknown fields are allowed, because other programs read the same entries. */
export const McpServerSettings = z.looseObject({
  command: z.string().optional().describe("The program to run, for a server on standard input and output."),
  args: z.array(z.string()).optional(),
  env: Texts.optional(),
  url: z.string().optional().describe("The address, for a server on streamable HTTP."),
  headers: Texts.optional(),
  disabled: z.boolean().optional(),
  startupSeconds: z
    .number()
    .positive()
    .max(86_400)
    .optional()
    .describe("The time that a turn waits for the server to start. Default: 10."),
});
export type McpServerSettings = z.infer<typeof McpServerSettings>;

export const ClientToolset = z.strictObject({
  tools: z
    .array(
      z.strictObject({
        name: z.string().regex(/^[\w-]{1,64}$/, "use up to 64 letters, digits, dashes and underscores"),
        description: z.string().max(20_000),
        inputSchema: z.looseObject({ type: z.literal("object") }).describe("The JSON Schema of the tool's input."),
        readOnly: z.boolean().optional().describe("If true, the tool changes nothing, so it also runs in plan mode."),
      }),
    )
    .max(200)
    .optional()
    .describe("The client runs these tools when it gets `tool/call`. They are allowed unless a rule says otherwise."),
  mcpServers: z.record(z.string(), McpServerSettings).optional(),
  agents: z.array(AgentDefinition).max(200).optional(),
  skills: z
    .array(z.strictObject({ name: z.string().regex(/^\S{1,100}$/), description: z.string(), body: z.string() }))
    .max(200)
    .optional(),
});
export type ClientToolset = z.infer<typeof ClientToolset>;

/** The requests that the server sends to a client that has added client tools. */
export const toolRequests = {
  "tool/call": {
    summary: "Run a client tool. If the call is cancelled meanwhile, `tool/cancel` follows and the answer is ignored.",
    params: z.object({
      sessionId: z.string(),
      lentTo: z
        .string()
        .describe(
          "The session that the tool was added to. It is `sessionId`, or a session that `sessionId` works for.",
        ),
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
