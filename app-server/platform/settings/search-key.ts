import type { Settings } from "./schema";

/** The variable that holds the search service's key, if it takes one. */
export function keyVariableOf(settings: Settings["webSearch"]): string | undefined {
  if (!settings) return undefined;
  const { service, apiKeyEnv } = settings;
  return apiKeyEnv ?? (service === "searxng" ? undefined : `${service.toUpperCase()}_API_KEY`);
}
