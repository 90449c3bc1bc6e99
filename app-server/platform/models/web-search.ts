// A provider's own web search, which its model uses within one side request.

import { profileAt, profileNamed } from "./profiles";
import type { Provider } from "./providers";

/** One query may take a second search, and each is charged. */
export const MAX_SEARCHES = 3;
/** The results of a search count as input. This is what a budget reserves for them. */
export const TOKENS_PER_SEARCH = 20_000;
/** For a provider that the user has said can search. */
const USUAL_PRICE_USD = 0.01;

/** What a reply's searches have found. Both maps give a page's title by its address. */
export interface SearchOutcome {
  cited: Map<string, string>;
  found: Map<string, string>;
  failure?: string;
}

/** A gateway is not assumed to search, unless it stands in for the provider itself and serves that provider's models. */
export function canSearch({ webSearch, profile, api, baseUrl }: Provider, model: string): boolean {
  if (api === "bedrock" || api === "editor") return false;
  if (webSearch !== undefined) return webSearch;
  const own = profile && profileNamed(profile);
  if (!own?.webSearch || own.api !== api) return false;
  return profileAt(baseUrl) === profile || own.webSearch.models.test(model.toLowerCase());
}

export function priceOfSearch(profile: string | undefined): number {
  return profileNamed(profile ?? "")?.webSearch?.priceUsd ?? USUAL_PRICE_USD;
}
