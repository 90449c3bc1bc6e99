// Finds the model servers that are running at the addresses of the built-in local providers.

import type { Settings } from "../../settings/schema";
import type { Models } from "../models";
import { profileNamed } from "../profiles";
import type { Provider } from "../providers";
import type { Server } from "../request";
import type { ListedModel } from "./facts";
import { isTooSmall } from "./small-window";

const TIMEOUT_MS = 2000;

interface FoundServer {
  provider: Provider;
  server: Server;
  /** Its chat models that can call tools, the best to start with first. */
  list: ListedModel[];
}

export async function findLocalServers(models: Models, settings: Settings): Promise<FoundServer[]> {
  const probe = async (provider: Provider): Promise<FoundServer[]> => {
    const server = await models.serverAt(settings, provider);
    const all = await models.catalogue.fetchList(server, AbortSignal.timeout(TIMEOUT_MS));
    // Many other programs use these two servers' ports, and some of them are gateways that cost money.
    const hasCommonPort = provider.name === "llamacpp" || provider.name === "vllm";
    if (hasCommonPort && !all.some(({ servedBy }) => servedBy === provider.name)) return [];
    const list = all.filter(({ callsTools }) => callsTools !== false).sort((a, b) => rankOf(a) - rankOf(b));
    return [{ provider, server, list }];
  };
  const candidates = models
    .providers(settings)
    .filter(({ name, isConfigured }) => profileNamed(name)?.isLocal && (isConfigured || models.probesUsualPorts));
  return (await Promise.all(candidates.map((provider) => probe(provider).catch(() => [])))).flat();
}

/** A model with a known window is usually one that is loaded, and so the one that the user has chosen. */
function rankOf({ id, contextWindow }: ListedModel): number {
  if (/[:-]cloud$/i.test(id)) return 3;
  if (!contextWindow) return 2;
  return isTooSmall(contextWindow) ? 1 : 0;
}

/** A sentence for a user who has no model yet, or undefined if no server runs. */
export async function suggestLocalServer(models: Models, settings: Settings): Promise<string | undefined> {
  const found = await findLocalServers(models, settings);
  const { provider, list } = found.find((server) => server.list.length) ?? found[0] ?? {};
  if (!provider) return undefined;
  const running = `${profileNamed(provider.name)?.title} is running at ${new URL(provider.baseUrl).origin}`;
  return list?.[0]
    ? `${running}. To use it, pass --model ${provider.name}/${list[0].id}`
    : `${running}, but has no model that can call tools.`;
}
