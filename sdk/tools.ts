import { AsyncLocalStorage } from "node:async_hooks";
import * as z from "zod";
import type { Client } from "../shared/client/client";
import type { AgentDefinition } from "../shared/protocol/agent";
import type { ClientToolset, McpServerSettings, ToolAnswer, ToolRequest } from "../shared/protocol/client-tools";
import { describeIssues, messageOf, TillerError } from "../shared/protocol/errors";
import { MAX_FRAME_BYTES } from "../shared/protocol/spec";
import { PLAIN_WORDING } from "../shared/util/plain-wording";
import { taskSignal } from "./turn-stream";

const ENVELOPE_BYTES = 1024;

/** Holds the tool's name while a tool executes, so that a run can tell that a tool started it. */
export const runningTool = new AsyncLocalStorage<string>();

export interface ToolContext {
  sessionId: string;
  callId: string;
  /** Aborts when the turn is stopped. */
  signal: AbortSignal;
}

export interface Tool<Schema extends z.ZodType = z.ZodType> {
  name: string;
  description: string;
  /** A zod 4 object. */
  inputSchema: Schema;
  /** Declares that the tool changes nothing, so that it may run in plan mode too. */
  readOnly?: boolean;
  /** The model gets a returned string as it is, any other value as JSON, and a thrown error's message. */
  execute(input: z.output<Schema>, context: ToolContext): unknown;
}

export function tool<Schema extends z.ZodType>(definition: Tool<Schema>): Tool<Schema>;
export function tool<Schema extends z.ZodType>(
  definition: Omit<Tool<Schema>, "execute">,
  execute: Tool<Schema>["execute"],
): Tool<Schema>;
export function tool(definition: Omit<Tool, "execute">, execute?: Tool["execute"]): Tool {
  return { execute, ...definition } as Tool;
}

export interface Skill {
  name: string;
  description: string;
  /** The instructions, in which `$ARGUMENTS` is replaced. */
  prompt: string;
}

export interface NamedAgent extends Omit<AgentDefinition, "instructions" | "description" | "standsAlone"> {
  description?: string;
  /** Added to Tiller's own instructions, unless `promptMode` is `replace`. */
  systemPrompt?: string;
}

export interface ClientToolOptions {
  tools?: Tool[];
  /** Either an object keyed by name, as in a settings file, or a list whose entries have a `name`. */
  mcpServers?: Record<string, McpServerSettings> | (McpServerSettings & { name: string })[];
  skills?: Skill[];
  agents?: NamedAgent[];
}

/** Registers a program's tools with sessions, and runs them when the server calls them. */
export class ClientTools {
  private readonly toolsBySession = new Map<string, Tool[]>();
  private readonly running = new Map<string, AbortController>();

  constructor(private readonly client: Client) {
    client.answerToolCalls((request) => this.run(request));
    client.on("tool/cancel", ({ sessionId, callId }) => this.running.get(`${sessionId} ${callId}`)?.abort());
  }

  async register(sessionId: string, options: ClientToolOptions): Promise<void> {
    await this.client.request("session/equip", { sessionId, ...toClientToolset(options) });
    this.toolsBySession.set(sessionId, options.tools ?? []);
  }

  private async run({ sessionId, lentTo, callId, name, input }: ToolRequest): Promise<ToolAnswer> {
    const key = `${sessionId} ${callId}`;
    const stop = new AbortController();
    this.running.set(key, stop);
    try {
      const called = this.toolsBySession.get(lentTo)?.find((candidate) => candidate.name === name);
      if (!called) throw new Error(`There is no tool ${name} any more.`);
      const parsed = await called.inputSchema.safeParseAsync(input, PLAIN_WORDING);
      if (!parsed.success) throw new Error(`${name} was not run. ${describeIssues(parsed.error)}`);
      const result = await runningTool.run(name, () =>
        taskSignal.run(stop.signal, () => called.execute(parsed.data, { sessionId, callId, signal: stop.signal })),
      );
      const output = typeof result === "string" ? result : (JSON.stringify(result) ?? "");
      if (Buffer.byteLength(JSON.stringify(output)) < MAX_FRAME_BYTES - ENVELOPE_BYTES) return { output };
      throw new Error(`${name} ran, but its result is over 8 MiB.`);
    } catch (error) {
      return { output: messageOf(error), isError: true };
    } finally {
      this.running.delete(key);
    }
  }
}

export function toClientToolset({ tools = [], mcpServers, skills, agents }: ClientToolOptions): ClientToolset {
  const duplicate = tools.find(({ name }, index) => tools.findIndex((other) => other.name === name) !== index);
  if (duplicate) throw new TillerError("invalidParams", `Two tools are named ${duplicate.name}.`);
  return {
    tools: tools.map((one) => ({
      name: one.name,
      description: one.description,
      readOnly: one.readOnly,
      inputSchema: jsonSchemaOf(one),
    })),
    mcpServers: Array.isArray(mcpServers)
      ? Object.fromEntries(mcpServers.map((server) => [server.name, server]))
      : mcpServers,
    agents: agents?.map(({ systemPrompt: instructions = "", description = "", ...rest }) => ({
      ...rest,
      description,
      instructions,
    })),
    skills: skills?.map(({ name, description, prompt }) => ({ name, description, body: prompt })),
  };
}

function jsonSchemaOf({ name, inputSchema }: Tool): { type: "object" } {
  const { $schema: _, ...schema } =
    "_zod" in Object(inputSchema) ? z.toJSONSchema(inputSchema, { io: "input", unrepresentable: "any" }) : {};
  if ("type" in schema && schema.type === "object") return { ...schema, type: "object" };
  throw new TillerError("invalidParams", `The inputSchema of ${name} must be a z.object of zod 4.`);
}
