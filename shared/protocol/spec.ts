import * as z from "zod";
import type { ErrorKind } from "./errors";

/** A method is declared once. Handler and client types, validation, JSON Schema and the reference follow from it. */
export interface MethodSpec {
  summary: string;
  params: z.ZodType;
  /** The server never needs a result's schema, so a function can put off loading a large one. */
  result: z.ZodType | (() => Promise<z.ZodType>);
  errors: readonly ErrorKind[];
}

export type MethodTable = Record<string, MethodSpec>;

export async function resultSchemaOf({ result }: MethodSpec): Promise<z.ZodType> {
  return typeof result === "function" ? result() : result;
}

export const MAX_FRAME_BYTES = 8 * 1024 * 1024;
export const MAX_MESSAGE_CHARACTERS = 1_000_000;

export const Id = z.string().min(1).max(200);
export const Path = z
  .string()
  .min(1)
  .max(4096)
  .refine((path) => !path.includes("\0"), "a path cannot contain a NUL character");
export const Seconds = z.number().positive().max(86_400);
export const Nothing = z.strictObject({});
export const OfSession = z.strictObject({ sessionId: Id });
export const OfWorkspace = z.strictObject({
  cwd: Path.optional(),
  roots: z.array(Path).max(100).optional().describe("The workspace's other folders."),
});
export type OfWorkspace = z.infer<typeof OfWorkspace>;
export const confirm = z.boolean().optional().describe("This must be true.");
