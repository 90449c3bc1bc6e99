// Downloads the price library's public list, and keeps only what is well formed and believable.

import { REMOTE_DATA_JSON_URL, type MatchLogic, type ModelInfo } from "@pydantic/genai-prices";
import * as z from "zod";
import { downloadJson } from "./download";
import { Dollars, lenient, listOf, Name, readList, TokenLimit } from "./fields";
import { bundledList, isPlausible, priceOf, type PriceList } from "./price-list";

const TIMEOUT_MS = 60_000;
/** A list that agrees with less than this share of the bundled one is damaged, or is some other list. */
const MIN_AGREEMENT = 0.5;

const Rate = z.union([
  Dollars,
  z.object({ base: Dollars, tiers: z.array(z.object({ start: z.int().min(0), price: Dollars })).max(10) }),
]);
const Rates = z.object({
  input_mtok: Rate,
  output_mtok: Rate,
  cache_read_mtok: Rate.optional(),
  cache_write_mtok: Rate.optional(),
});
const Time = z.string().regex(/^([01]\d|2[0-3]):[0-5]\d:[0-5]\d(Z|[+-](0\d|1[0-4]):[0-5]\d)$/);
const Constraint = z.union([
  z.object({ start_date: z.iso.date().startsWith("2"), type: z.literal("start_date").default("start_date") }),
  z.object({ start_time: Time, end_time: Time, type: z.literal("time_of_date").default("time_of_date") }),
]);
const Periods = z.array(z.object({ constraint: Constraint.optional(), prices: Rates }));

/** A regular expression can take for ever, so only those that the bundled list has too are kept. */
function matchSchema(knownPatterns: Set<string>): z.ZodType<MatchLogic> {
  const Match: z.ZodType<MatchLogic> = z.lazy(() =>
    z.union([
      z.object({ equals: Name }),
      z.object({ or: listOf(Match) }),
      z.object({ starts_with: Name }),
      z.object({ contains: Name }),
      z.object({ ends_with: Name }),
      z.object({ and: z.array(Match).min(1) }),
      z.object({ regex: z.string().refine((pattern) => knownPatterns.has(pattern)) }),
    ]),
  );
  return Match;
}

function patternsOf(match: MatchLogic): string[] {
  if ("or" in match) return match.or.flatMap(patternsOf);
  if ("and" in match) return match.and.flatMap(patternsOf);
  return "regex" in match ? [match.regex] : [];
}

/** Throws unless the answer is a whole price list. */
export async function downloadPriceList(url: string | undefined, fetch?: typeof globalThis.fetch): Promise<PriceList> {
  const answer = await downloadJson(url ?? REMOTE_DATA_JSON_URL, { fetch, signal: AbortSignal.timeout(TIMEOUT_MS) });
  const bundled = await bundledList();
  const knownPatterns = new Set(bundled.flatMap(({ models }) => models.flatMap(({ match }) => patternsOf(match))));
  const Model = z.object({
    id: Name,
    name: lenient(Name),
    match: matchSchema(knownPatterns),
    context_window: TokenLimit,
    prices: z.union([Rates, Periods.min(1).max(20)]),
  });
  const list = readList(listOf(z.object({ id: Name, models: listOf(Model) })), answer);
  if (agreementOf(list, bundled) < MIN_AGREEMENT) throw new Error("it lacks or contradicts most known prices");
  return list;
}

function agreementOf(list: PriceList, bundled: PriceList): number {
  const byKey = (providers: PriceList): Map<string, ModelInfo> =>
    new Map(providers.flatMap(({ id, models }) => models.map((model) => [`${id} ${model.id}`, model] as const)));
  const newer = byKey(list);
  const known = [...byKey(bundled)];
  const agreeing = known.filter(([key, model]) => {
    const other = newer.get(key);
    return other && isPlausible({ price: priceOf(other) }, { price: priceOf(model) });
  });
  return agreeing.length / known.length;
}
