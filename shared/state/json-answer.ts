import type * as z from "zod";

/** Parses the JSON object in a model's answer, or returns undefined. Models often wrap it in a code fence or a sentence. */
export function parseJsonAnswer<T>(answer: string, schema: z.ZodType<T>): T | undefined {
  try {
    return schema.parse(JSON.parse(answer.slice(answer.indexOf("{"), answer.lastIndexOf("}") + 1)));
  } catch {
    return undefined;
  }
}
