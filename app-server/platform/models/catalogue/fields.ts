// Schemas for lists from outside. A field or an entry of the wrong shape is dropped, and the rest is kept.

import * as z from "zod";

const MAX_ENTRIES = 5000;

export function lenient<T extends z.ZodType>(schema: T): z.ZodCatch<z.ZodOptional<T>> {
  return schema.optional().catch(undefined);
}

export function listOf<T extends z.ZodType>(entry: T): z.ZodType<z.output<T>[]> {
  return z
    .array(z.unknown())
    .transform((all) => all.slice(0, MAX_ENTRIES).flatMap((value) => entry.safeParse(value).data ?? []));
}

/** It holds no control character, because it is shown in terminals. */
export const Name = z.string().regex(/^\P{C}{1,200}$/u);
export const Names = lenient(z.array(Name).max(100));
export const Flag = lenient(z.boolean());
export const TokenLimit = lenient(z.int().min(256).max(100_000_000));
/** US dollars for a million tokens. */
export const Dollars = z.number().min(0).max(10_000);

export function readList<T>(schema: z.ZodType<T>, answer: unknown): T {
  const { data } = schema.safeParse(answer);
  if (!data) throw new Error("its answer is not a list of models");
  return data;
}
