import type { Server } from "../request";
import { askServer } from "./download";
import type { ListedModel } from "./facts";

/**
 * The provider's chat models. It throws if there is no list. This runs beside a turn, so the schemas are built only
 * once there is an answer to read.
 */
export async function fetchProviderList(server: Server, signal: AbortSignal): Promise<ListedModel[]> {
  const { api, profile, baseUrl } = server;
  if (!["anthropic", "openai", "openai-chat"].includes(api)) throw new Error("its API has no list");
  // Azure lists the models that can be deployed, but a request names a deployment.
  if (profile === "azure") throw new Error("it does not list deployments");
  // Only Gemini's own API, which is beside the compatible one, gives the limits.
  if (profile === "gemini" && /\/openai\/*$/.test(baseUrl)) {
    const answer = await askServer({ ...server, apiKeyHeader: "x-goog-api-key" }, "../models?pageSize=1000", signal);
    return (await import("./provider-lists")).readGeminiModels(answer);
  }
  const answer = await askServer(server, api === "anthropic" ? "v1/models?limit=1000" : "models", signal);
  return (await import("./provider-lists")).readModels(answer, server);
}
