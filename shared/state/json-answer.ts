import type * as z from "zod";

/** The object that a model was asked for. They put a code fence or a sentence around it. */
export function jsonIn<T>(answer: string, schema: z.ZodType<T>): T | undefined {
  try {
    return schema.parse(JSON.parse(answer.slice(answer.indexOf("{"), answer.lastIndexOf("}") + 1)));
  } catch {
    return undefined;
  }
}
