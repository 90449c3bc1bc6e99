// What the three wire formats share.

import type { SeenRequest } from "./script";

/** Every reply reports these counts. The input includes the cached tokens. */
export const TOKENS = { input: 1200, cached: 1000, output: 50 };

export interface Streamed {
  id: string;
  model: string;
  reasoning?: string;
  text?: string;
  calls: { id: string; name: string; json: string }[];
}

/** Where a script may pause or break off: after the text, before the calls. */
export const AFTER_TEXT = Symbol("after text");

export interface Wire {
  path: string;
  keyOf(headers): string | undefined;
  /** Throws at what the real API would refuse. */
  read(body): Omit<SeenRequest, "body">;
  frames(reply: Streamed): Iterable<string | typeof AFTER_TEXT>;
  error(message: string): unknown;
}

export const namedFrame = (type: string, fields = {}) =>
  `event: ${type}\ndata: ${JSON.stringify({ type, ...fields })}\n\n`;
export const wordsOf = (text = "") => text.match(/\s*\S+|\s+/g) ?? [];
export const halvesOf = (text: string) => [text.slice(0, text.length >> 1), text.slice(text.length >> 1)];
export const sealOf = (reasoning: string) => Buffer.from(reasoning).toString("base64");
export const bearerOf = (headers) => headers.authorization?.replace(/^Bearer /, "");
