import * as z from "zod";
import type { EditDiff } from "../../../shared/protocol/approval";
import type { Draft } from "../../../shared/protocol/events";
import type { ToolDefinition } from "../../../shared/protocol/model";
import type { Environment } from "../../platform/environment/environment";
import type { Access } from "../approvals/policy";

export interface ToolContext {
  callId: string;
  workDir: string;
  environment: Environment;
  signal: AbortSignal;
  /** Streams output to those who watch. The model sees only the result. */
  onOutput: (text: string) => void;
  /** The version of a file that the model last read or wrote. */
  knownVersion(path: string): string | undefined;
  /** Whether a search may show this file. */
  isReadable(path: string): boolean;
}

export type ToolResult = Omit<Draft<"tool.finished">, "type" | "callId" | "status"> &
  Partial<Pick<Draft<"tool.finished">, "status">>;

/** A call whose target is known, and on which nothing has been read or done. */
export interface PreparedCall {
  access?: Access;
  /** What an approval shows. `run` then does exactly that, or fails. */
  preview?(): Promise<{ diff: EditDiff; version: string | null }>;
  run(): Promise<ToolResult>;
}

/** A tool is a plain object. One runner validates, asks and logs for all of them. */
export interface Tool<Input = unknown> {
  name: string;
  description: string;
  input: z.ZodType<Input>;
  prepare(input: Input, context: ToolContext): PreparedCall | Promise<PreparedCall>;
}

export function defineTool<Input>(tool: Tool<Input>): Tool {
  return tool;
}

/** A failure that the model reads, and can act on. */
export class ToolError extends Error {}

export function definitionOf({ name, description, input }: Tool): ToolDefinition {
  const inputSchema = z.toJSONSchema(input, {
    io: "input",
    override({ jsonSchema }) {
      if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
    },
  });
  delete inputSchema.$schema;
  return { name, description: description.trim(), inputSchema: { ...inputSchema } };
}
