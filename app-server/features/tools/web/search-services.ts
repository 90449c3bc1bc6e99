// The request and the answer of each search service.

import * as z from "zod";
import type { WebSearchSettings } from "../../../../shared/features/web/settings";

export const MAX_RESULTS = 8;

export interface Hit {
  url: string;
  title?: string | null;
  excerpt?: string | null;
}

export interface SearchService {
  title: string;
  /** The setting `url` replaces it. */
  baseUrl: string;
  path: string;
  /** One with a `body` is a POST. */
  requestOf(
    query: string,
    key: string,
  ): { headers: Record<string, string>; query?: Record<string, string>; body?: object };
  /** `failures` are the engines that did not answer. */
  answer: z.ZodType<{ hits: Hit[]; failures?: string[] }>;
}

const text = z.string().nullish();
const Link = z.object({ url: z.string(), title: text });
const WithContent = z.array(Link.extend({ content: text }).transform((hit) => ({ ...hit, excerpt: hit.content })));

export const SEARCH_SERVICES: Record<WebSearchSettings["service"], SearchService> = {
  brave: {
    title: "Brave Search",
    baseUrl: "https://api.search.brave.com",
    path: "/res/v1/web/search",
    requestOf: (q, key) => ({
      headers: { "x-subscription-token": key },
      query: { q, count: String(MAX_RESULTS), text_decorations: "false" },
    }),
    // With no results there is no `web`.
    answer: z
      .object({ web: z.object({ results: z.array(Link.extend({ description: text })) }).nullish() })
      .transform(({ web }) => ({ hits: web?.results.map((hit) => ({ ...hit, excerpt: hit.description })) ?? [] })),
  },
  tavily: {
    title: "Tavily",
    baseUrl: "https://api.tavily.com",
    path: "/search",
    requestOf: (query, key) => ({
      headers: { authorization: `Bearer ${key}` },
      body: { query, max_results: MAX_RESULTS },
    }),
    answer: z.object({ results: WithContent }).transform(({ results }) => ({ hits: results })),
  },
  exa: {
    title: "Exa",
    baseUrl: "https://api.exa.ai",
    path: "/search",
    requestOf: (query, key) => ({
      headers: { "x-api-key": key },
      body: { query, numResults: MAX_RESULTS, contents: { highlights: { maxCharacters: 800 } } },
    }),
    answer: z
      .object({ results: z.array(Link.extend({ highlights: z.array(z.string()).nullish() })) })
      .transform(({ results }) => ({ hits: results.map((hit) => ({ ...hit, excerpt: hit.highlights?.join(" … ") })) })),
  },
  searxng: {
    title: "SearXNG",
    baseUrl: "",
    path: "/search",
    requestOf: (q, key) => ({
      headers: { ...(key && { authorization: `Bearer ${key}` }) },
      query: { q, format: "json" },
    }),
    answer: z
      .object({ results: WithContent, unresponsive_engines: z.array(z.array(z.string())).optional() })
      .transform(({ results, unresponsive_engines: failed }) => ({
        hits: results,
        failures: failed?.map((engine) => engine.join(": ")),
      })),
  },
};
