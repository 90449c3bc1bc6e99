// The relay's messages. They carry calls between two processes over a channel that may lose any message, so the caller
// repeats a call until it has an answer.

import * as z from "zod";
import { Problem } from "../../../shared/protocol/errors";

const call = { id: z.string().max(100), from: z.string().max(100) };

/** The lease under which a step makes a call. A machine refuses a call whose epoch has been superseded. */
export const Fence = z.object({ sessionId: z.string().max(300), epoch: z.number() });
export type Fence = z.infer<typeof Fence>;

export const ToCallee = z.discriminatedUnion("type", [
  z.object({
    type: z.literal("call"),
    ...call,
    method: z.string(),
    args: z.unknown().optional(),
    fence: Fence.optional(),
  }),
  z.object({ type: z.literal("poll"), ...call, isAborted: z.boolean(), isDetached: z.boolean() }),
  z.object({ type: z.literal("received"), ids: z.array(call.id) }),
]);
export type ToCallee = z.infer<typeof ToCallee>;

const answer = { id: call.id, to: call.from };

export const ToCaller = z.discriminatedUnion("type", [
  z.object({ type: z.literal("result"), ...answer, value: z.unknown().optional() }),
  z.object({ type: z.literal("error"), ...answer, problem: Problem }),
  z.object({ type: z.literal("output"), ...answer, text: z.string() }),
  z.object({ type: z.enum(["running", "unknown"]), ...answer }),
]);
export type ToCaller = z.infer<typeof ToCaller>;

/** Encodes a message as JSON, with bytes in base64. */
export function encode(message: unknown): string {
  return JSON.stringify(withBase64(message));
}

export function decode(text: string): unknown {
  if (!text.includes('"$bytes"')) return JSON.parse(text);
  return JSON.parse(text, (_, value: { $bytes?: unknown } | null) => {
    // A folder's stamps are keyed by file name, and a file may be named "$bytes". A stamp has spaces, and base64 has
    // none.
    const isBytes = typeof value?.$bytes === "string" && Object.keys(value).length === 1 && !value.$bytes.includes(" ");
    return isBytes ? Buffer.from(value.$bytes as string, "base64") : value;
  });
}

/**
 * This is not a `JSON.stringify` replacer, which would see a Buffer only after `toJSON` had made an array of all its
 * bytes.
 */
function withBase64(value: unknown): unknown {
  if (!value || typeof value !== "object") return value;
  if (value instanceof Uint8Array)
    return { $bytes: Buffer.from(value.buffer, value.byteOffset, value.length).toString("base64") };
  if (Array.isArray(value)) return value.map(withBase64);
  if (value instanceof Date) return value;
  return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, withBase64(inner)]));
}
