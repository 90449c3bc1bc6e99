// Finds a model in the price library's list: in the copy that ships with Tiller, and in a newer one if there is any.

import { calcPrice, findProvider, waitForUpdate, type ModelInfo, type Provider } from "@pydantic/genai-prices";
import type { Server } from "../request";
import { isPrivate } from "./addresses";
import type { Price, PricedModel } from "./facts";
import { differInVersion, nearestOf } from "./names";
import { ratesOf } from "./rates";

export type PriceList = Pick<Provider, "id" | "models">[];
export type Seller = Pick<Server, "provider" | "profile" | "baseUrl">;

/** Their prices stand in for those of a gateway or a cloud that the list does not have. */
const MAKERS = ["anthropic", "openai", "google", "x-ai", "deepseek", "mistral", "moonshotai", "zai", "minimax"];
/** Nobody can run these themselves, so a private address that serves one is a gateway. */
const HOSTED_ONLY = /(^|[^a-z])(claude|gemini|grok|gpt-?\d|o\d\b)/i;
/** No real change of a price or a window has been this large. */
const MAX_FACTOR = 10;

export async function bundledList(): Promise<PriceList> {
  return (await waitForUpdate()) ?? [];
}

export async function findPricedModel(
  seller: Seller,
  model: string,
  downloaded?: PriceList,
): Promise<PricedModel | undefined> {
  const bundled = search(await bundledList(), seller, model);
  const newer = downloaded && search(downloaded, seller, model);
  if (!newer || !bundled) return newer ?? bundled;
  const isWorse = newer.isEstimate && !bundled.isEstimate;
  return isWorse || !isPlausible(newer, bundled) ? bundled : newer;
}

type Figures = Pick<PricedModel, "price" | "contextWindow">;

/** A price near zero would switch off the user's caps, and a tiny window would compact at every step. */
export function isPlausible(newer: Figures, known: Figures): boolean {
  const isNear = (a: number, b: number): boolean => !b || (a <= b * MAX_FACTOR && a >= b / MAX_FACTOR);
  const areRatesNear = (inputTokens: number): boolean => {
    const before = ratesOf(known.price, inputTokens);
    // Each period is checked, since one that starts tomorrow will apply then.
    return newer.price.every((period) => {
      const { input, output, cacheRead, cacheWrite } = ratesOf([period], inputTokens);
      const isCacheNear =
        isNear(cacheWrite || input, input) && cacheRead <= input * MAX_FACTOR && (cacheRead > 0 || !before.cacheRead);
      return isNear(input, before.input) && isNear(output, before.output) && isCacheNear;
    });
  };
  const tierStarts = newer.price
    .flatMap(({ input, output }) => [input, output])
    .flatMap((rate) => (typeof rate === "number" ? [] : rate.tiers.map(({ start }) => start + 1)));
  const isWindowNear = !newer.contextWindow || isNear(newer.contextWindow, known.contextWindow ?? 0);
  return isWindowNear && [0, ...tierStarts].every(areRatesNear);
}

function search(list: PriceList, seller: Seller, model: string): PricedModel | undefined {
  const provider = providerOf(seller, model);
  if (!provider && isPrivate(seller.baseUrl) && !HOSTED_ONLY.test(model)) return undefined;
  const modelsOf = (ids: string[]): ModelInfo[] =>
    ids.flatMap((id) => list.find((entry) => entry.id === id)?.models ?? []);
  const sold = provider ? modelsOf([provider.id, ...(provider.fallback_model_providers ?? [])]) : [];
  const made = modelsOf(MAKERS);
  const shortName = model.split("/").at(-1) ?? model;

  const exact = match(sold, model.replace(/^models\//, ""));
  const found = exact ?? match(made, shortName) ?? nearestOf(model, made.sort(dearestFirst));
  if (!found) return undefined;
  // The list lacks the windows of some models.
  const related = made.filter(({ context_window: window }) => window);
  return {
    name: exact?.name ?? model,
    contextWindow: found.context_window ?? nearestOf(model, related)?.context_window,
    price: priceOf(found),
    isEstimate: !exact,
    isWindowEstimate: !exact?.context_window,
  };
}

/** The library's patterns let some later versions pass as an earlier one, whose price is then only a guess. */
function match(models: ModelInfo[], model: string): ModelInfo | undefined {
  const provider = { id: "", name: "", api_pattern: "", models };
  const found = calcPrice({}, model, { provider })?.model;
  const isNamed = JSON.stringify(found?.match ?? "").includes(`"equals":${JSON.stringify(model.toLowerCase())}`);
  return found && (isNamed || !differInVersion(found.id, model)) ? found : undefined;
}

/** An estimate that is too high is safer under a cap than one that is too low. */
function dearestFirst(a: ModelInfo, b: ModelInfo): number {
  return ratesOf(priceOf(b)).output - ratesOf(priceOf(a)).output;
}

/** Providers are always looked up in the bundled list, so that no pattern from a download is ever run. */
function providerOf({ provider, profile, baseUrl }: Seller, model: string): Provider | undefined {
  const byAddress = findProvider({ providerApiUrl: baseUrl });
  // OpenAI's names at another address are how people reach any compatible server.
  const isCompatibleServer = /^openai(-chat)?$/.test(profile ?? "") && !HOSTED_ONLY.test(model);
  if (byAddress ?? isCompatibleServer) return byAddress;
  return findProvider({ providerId: (profile ?? provider).replace(/-chat$/, "") });
}

export function priceOf({ prices }: ModelInfo): Price {
  return (Array.isArray(prices) ? prices : [{ prices }]).map(({ prices: rates, constraint }) => ({
    input: rates.input_mtok ?? 0,
    output: rates.output_mtok ?? 0,
    cacheRead: rates.cache_read_mtok,
    cacheWrite: rates.cache_write_mtok,
    from: constraint?.type === "start_date" ? constraint.start_date : undefined,
    hours: constraint?.type === "time_of_date" ? { start: constraint.start_time, end: constraint.end_time } : undefined,
  }));
}
