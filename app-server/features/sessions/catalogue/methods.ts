import type { catalogueMethods, ModelInfo } from "../../../../shared/features/catalogue/protocol";
import type { Params, Result } from "../../../../shared/protocol/methods";
import type { Handlers } from "../../../core/server";
import type { Services } from "../../../core/services";
import {
  isLocal,
  priceFrom,
  suggestionsAmong,
  warningOf,
  windowFrom,
} from "../../../platform/models/catalogue/catalogue";
import type { ListedModel, PricedModel } from "../../../platform/models/catalogue/facts";
import { findLocalServers } from "../../../platform/models/catalogue/find-servers";
import { undated } from "../../../platform/models/catalogue/names";
import { ratesOf } from "../../../platform/models/catalogue/rates";
import { reportOf } from "../../../platform/models/errors/report";
import type { Models } from "../../../platform/models/models";
import { profileNamed, rulesOf } from "../../../platform/models/profiles";
import type { Provider } from "../../../platform/models/providers";
import type { Server } from "../../../platform/models/request";
import { mergeRules } from "../../../platform/models/rules";
import { placeProvider } from "../setup";

export function handlers(services: Services): Pick<Handlers, keyof typeof catalogueMethods> {
  const { settings, models } = services;
  return {
    async "provider/discover"() {
      const items = [];
      for (const { provider, server, list } of await findLocalServers(models, (await settings.user()).settings)) {
        const { name, baseUrl } = provider;
        const title = profileNamed(name)?.title ?? name;
        items.push({ name, title, baseUrl, models: await describeAll(models, provider, server, list) });
      }
      return { items };
    },
    "provider/models": (params) => listModels(services, params),
  };
}

async function listModels(
  { settings, models }: Services,
  { apiKey, ...choice }: Params<"provider/models">,
): Promise<Result<"provider/models">> {
  const user = (await settings.user()).settings;
  const { provider, isElsewhere } = await placeProvider(models, user, { ...choice, model: "-" });
  // A saved key belongs to the saved address, and is never sent to another.
  const hasKey = Boolean(apiKey) || (!isElsewhere && models.keys.hasKey(provider));
  const server = await models.serverAt(user, provider, hasKey ? apiKey : "");
  const stored = models.catalogue.listAt(server);
  let list: ListedModel[] | undefined;
  let problem: string | undefined;
  try {
    if (!hasKey && !isElsewhere && provider.needsKey) throw new Error("there is no API key");
    list = await models.catalogue.fetchList(server);
  } catch (error) {
    problem = problemOf(error, server);
  }
  if (list?.length && !isLocal(server)) await stored.set(list);
  list ??= (await stored.load()) ?? provider.suggestions.map((id) => ({ id }));

  const suggested = provider.suggestions.length ? suggestionsAmong(provider.suggestions, list) : [];
  const rankOf = ({ id }: ListedModel): number => {
    const rank = suggested.findIndex((name) => name === id || name === undated(id));
    return rank < 0 ? suggested.length : rank;
  };
  const usable = list.filter(({ callsTools }) => callsTools !== false).sort((a, b) => rankOf(a) - rankOf(b));
  return { items: await describeAll(models, provider, server, usable), problem };
}

function problemOf(error: unknown, { provider, apiKey }: Server): string {
  const { status, reason } = reportOf(error);
  const isKey = status === 401 || status === 403;
  const cause = isKey ? "it refused the key" : status ? `it answered with HTTP ${status}` : reason;
  return `${provider} gave no list of models: ${apiKey ? cause.replaceAll(apiKey, "[key]") : cause}.`;
}

async function describeAll(
  { catalogue, learned }: Models,
  provider: Provider,
  server: Server,
  list: ListedModel[],
): Promise<ModelInfo[]> {
  let searcher: ReturnType<typeof catalogue.prices.searcher> | undefined;
  const infos: ModelInfo[] = [];
  for (const listed of list) {
    const { id } = listed;
    const served = { ...server, model: id };
    const own = provider.models?.[id];
    const rules = mergeRules(rulesOf(server.profile, id), listed.rules, await learned.get(served));
    const sources = { own, listed, learnedWindow: rules.contextWindow };
    let priced: PricedModel | undefined;
    const lookUp = async (): Promise<PricedModel | undefined> =>
      (priced ??= await (await (searcher ??= catalogue.prices.searcher(server)))(id));
    const window = await windowFrom(served, sources, lookUp);
    const price = await priceFrom(served, sources, lookUp);
    infos.push({
      id,
      name: listed.name ?? priced?.name ?? id,
      contextWindow: window?.value ?? null,
      isWindowEstimate: Boolean(window?.isEstimate),
      maxOutputTokens: own?.maxOutputTokens ?? rules.outputLimit ?? null,
      efforts: rules.efforts ? [...rules.efforts] : null,
      takesImages: own?.images ?? listed.takesImages ?? null,
      price: price ? ratesOf(price.value) : null,
      isPriceEstimate: Boolean(price?.isEstimate),
      warning: warningOf(served, listed),
    });
  }
  return infos;
}
