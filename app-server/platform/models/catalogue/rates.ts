// The arithmetic of prices. The price library can do it too, but loading that takes longer than a step should.

import type { Usage } from "../../../../shared/protocol/model";
import type { Price, Rate, Rates, TimedRates } from "./facts";

const MILLION = 1_000_000;
const DAY_MS = 24 * 60 * 60_000;

export const FREE: Price = [{ input: 0, output: 0 }];

type Tokens = Pick<Usage, "inputTokens" | "cacheReadTokens" | "cacheWriteTokens" | "outputTokens">;

export function costOf(price: Price, tokens: Tokens, at = Date.now()): number {
  const { cacheReadTokens, cacheWriteTokens, outputTokens } = tokens;
  // Some servers report counts that do not add up.
  const inputTokens = Math.max(tokens.inputTokens, cacheReadTokens + cacheWriteTokens);
  const { input, output, cacheRead, cacheWrite } = ratesOf(price, inputTokens, at);
  const total =
    (inputTokens - cacheReadTokens - cacheWriteTokens) * input +
    cacheReadTokens * cacheRead +
    cacheWriteTokens * cacheWrite +
    outputTokens * output;
  return total / MILLION;
}

/** The rates for a request of this size at this time. */
export function ratesOf(price: Price, inputTokens = 0, at = Date.now()): Record<keyof Rates, number> {
  const {
    input = 0,
    output = 0,
    cacheRead,
    cacheWrite,
  } = price.findLast((rates) => holds(rates, at)) ?? price[0] ?? {};
  const forSize = (rate: Rate): number =>
    typeof rate === "number" ? rate : (rate.tiers.findLast(({ start }) => inputTokens > start)?.price ?? rate.base);
  return {
    input: forSize(input),
    output: forSize(output),
    cacheRead: forSize(cacheRead ?? input),
    cacheWrite: forSize(cacheWrite ?? input),
  };
}

function holds({ from, hours }: TimedRates, at: number): boolean {
  if (from) return at >= Date.parse(from);
  if (!hours) return true;
  const start = Date.parse(`1970-01-01T${hours.start}`);
  const sinceStart = (time: number): number => (((time - start) % DAY_MS) + DAY_MS) % DAY_MS;
  return sinceStart(at) < sinceStart(Date.parse(`1970-01-01T${hours.end}`));
}
