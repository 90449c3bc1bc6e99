import type { ModelSettings, Settings } from "../../settings/schema";
import type { Documents } from "../../store/side-tables";
import { profileNamed } from "../profiles";
import type { Provider } from "../providers";
import type { Endpoint, Server } from "../request";
import { isLoopback, isOllamaCloud, isPrivate, storedAddress } from "./addresses";
import type { Fact, ListedModel, ModelFacts, Price, PricedModel } from "./facts";
import { newestOfFamily, undated } from "./names";
import { PricedModels } from "./priced-models";
import { FREE } from "./rates";
import { smallWindowWarning } from "./small-window";
import { Stored } from "./stored";

/** The next step follows a reply at once, and a refresh must not compete with it. */
const REFRESH_DELAY_MS = 500;
const LIST_TIMEOUT_MS = 15_000;
/** A step waits this long at most for a local server to name its window. */
const LIVE_TIMEOUT_MS = 1000;
const LIVE_LIFETIME_MS = 5000;
/** From GPT-5 on, OpenAI keeps this much of a large window for the reply, however short that is. */
const GPT_REPLY_TOKENS = 128_000;

export type ServedModel = Server & Pick<Endpoint, "model">;

/** All that is known of a model before the price list is asked. */
export interface Sources {
  own: ModelSettings | undefined;
  listed: ListedModel | undefined;
  /** The window that the server named when it rejected a request. */
  learnedWindow?: number;
}

type PriceLookUp = () => Promise<PricedModel | undefined>;

/** Knows each model's limits and price. docs/model-catalogue.md gives the order of its sources. */
export class Catalogue {
  readonly prices: PricedModels;
  private readonly lists = new Map<string, Stored<ListedModel[]>>();
  /** What local servers last said of a model. It is never stored, since a restart changes it. */
  private readonly live = new Map<string, { askedAt: number; model: ListedModel | undefined }>();
  private readonly awaitingRefresh = new Set<string>();

  constructor(private readonly documents: Documents) {
    this.prices = new PricedModels(documents);
  }

  /** The provider's last word on a model. It asks nobody. */
  async listed(served: Pick<ServedModel, "profile" | "baseUrl" | "model">): Promise<ListedModel | undefined> {
    const live = this.live.get(liveKeyOf(served))?.model;
    return isLocal(served) ? live : (live ?? findListed(await this.listAt(served).load(), served.model));
  }

  /** As `listed`, but a local server is asked. */
  async current(served: ServedModel): Promise<ListedModel | undefined> {
    const key = liveKeyOf(served);
    const last = this.live.get(key);
    const known = await this.listed(served);
    const isFresh = Date.now() - (last?.askedAt ?? 0) < LIVE_LIFETIME_MS;
    if (isFresh || !(isLocal(served) || runsOnOwnHardware(served, known))) return known;
    const { fetchLocalList } = await import("./local-servers");
    const model = await fetchLocalList(served, AbortSignal.timeout(LIVE_TIMEOUT_MS), served.model).then(
      (list) => findListed(list, served.model),
      () => known,
    );
    this.live.set(key, { askedAt: Date.now(), model });
    return model;
  }

  factsOf(served: ServedModel, sources: Omit<Sources, "listed">): ModelFacts {
    const lookUp: PriceLookUp = () => this.prices.find(served, served.model);
    return {
      window: async () => windowFrom(served, { ...sources, listed: await this.current(served) }, lookUp),
      price: async () => priceFrom(served, { ...sources, listed: await this.listed(served) }, lookUp),
    };
  }

  /** What to tell the user, if their own server runs the model with too small a window. */
  async warningFor(served: ServedModel): Promise<string | undefined> {
    return warningOf(served, await this.current(served));
  }

  /** Asks a provider for its models now. It throws if there is no list. */
  async fetchList(server: Server, signal = AbortSignal.timeout(LIST_TIMEOUT_MS)): Promise<ListedModel[]> {
    if (isLocal(server)) return (await import("./local-servers")).fetchLocalList(server, signal);
    return (await import("./fetch-list")).fetchProviderList(server, signal);
  }

  listAt({ baseUrl }: Pick<Server, "baseUrl">): Stored<ListedModel[]> {
    const key = `model-list ${storedAddress(baseUrl)}`;
    const list = this.lists.get(key) ?? new Stored(this.documents, key);
    this.lists.set(key, list);
    return list;
  }

  /** A request may have made a local server load the model, or load it anew. */
  afterRequest(served: ServedModel): void {
    const last = this.live.get(liveKeyOf(served));
    if (last) last.askedAt = 0;
  }

  /** Starts to refresh what is out of date. Nothing waits for that, and a failure leaves what is known as it is. */
  afterReply(served: ServedModel, { refresh = true, url }: Settings["priceList"] = {}): void {
    if (served.api === "editor" || (isLocal(served) && !isOllamaCloud(served, served.model))) return;
    if (this.awaitingRefresh.has(served.baseUrl)) return;
    this.awaitingRefresh.add(served.baseUrl);
    setTimeout(() => {
      this.awaitingRefresh.delete(served.baseUrl);
      void Promise.allSettled([
        !isLocal(served) && this.listAt(served).refresh(async () => requireModels(await this.fetchList(served))),
        refresh && !isLoopback(served.baseUrl) && this.prices.refresh(url, served.fetch),
      ]);
    }, REFRESH_DELAY_MS).unref();
  }

  /** If the provider's list has been loaded, a suggestion that it lacks gives way to the newest of its family. */
  suggestionsOf(provider: Provider): string[] {
    const list = provider.suggestions.length ? this.listAt(provider).value : undefined;
    return list ? suggestionsAmong(provider.suggestions, list) : provider.suggestions;
  }
}

export function suggestionsAmong(suggestions: string[], list: ListedModel[]): string[] {
  const ids = list.filter(({ callsTools }) => callsTools !== false).map(({ id }) => id);
  const served = suggestions.flatMap((model) => (findListed(list, model) ? model : (newestOfFamily(model, ids) ?? [])));
  return served.length ? [...new Set(served)] : ids.slice(0, 1);
}

export async function windowFrom(
  served: ServedModel,
  { own, listed, learnedWindow }: Sources,
  lookUp: PriceLookUp,
): Promise<Fact<number> | undefined> {
  const listedWindow = listed?.contextWindow && inputLimitOf(served.model, listed.contextWindow);
  const isOwnHardware = runsOnOwnHardware(served, listed);
  // An account may have a smaller window than its provider lists, whereas a local server's may have been raised since.
  const isLearnedSmaller = !isOwnHardware && learnedWindow && learnedWindow < (listedWindow ?? Infinity);
  const value = own?.contextWindow ?? (isLearnedSmaller ? learnedWindow : (listedWindow ?? learnedWindow));
  if (value) return { value, isEstimate: false };
  const priced = isOwnHardware ? undefined : await lookUp();
  if (!priced?.contextWindow) return undefined;
  return { value: inputLimitOf(served.model, priced.contextWindow), isEstimate: priced.isWindowEstimate };
}

export async function priceFrom(
  served: ServedModel,
  { own, listed }: Sources,
  lookUp: PriceLookUp,
): Promise<Fact<Price> | undefined> {
  const value = own?.price ? [own.price] : runsOnOwnHardware(served, listed) ? FREE : listed?.price;
  if (value) return { value, isEstimate: false };
  const priced = await lookUp();
  if (priced) return { value: priced.price, isEstimate: priced.isEstimate };
  // Ollama's hosted models come with a subscription.
  return isLocal(served) ? { value: FREE, isEstimate: true } : undefined;
}

export function warningOf(served: ServedModel, listed: ListedModel | undefined): string | undefined {
  if (!runsOnOwnHardware(served, listed)) return undefined;
  return smallWindowWarning(listed?.servedBy ?? served.profile, served.model, listed?.contextWindow);
}

export function isLocal({ profile }: Pick<Server, "profile">): boolean {
  return Boolean(profile && profileNamed(profile)?.isLocal);
}

function runsOnOwnHardware(served: ServedModel, listed: ListedModel | undefined): boolean {
  if (isLocal(served)) return !isOllamaCloud(served, served.model);
  return Boolean(listed?.servedBy) && isPrivate(served.baseUrl);
}

function inputLimitOf(model: string, window: number): number {
  const isSplit = /gpt-?[5-9]|codex/i.test(model) && (window === 400_000 || window >= 1_000_000);
  return isSplit ? window - GPT_REPLY_TOKENS : window;
}

/** Anthropic lists some models only under their dated names, and llama.cpp serves its one model under any name. */
function findListed(list: ListedModel[] | undefined = [], model: string): ListedModel | undefined {
  const name = model.toLowerCase().replace(/^models\//, "");
  return (
    list.find(({ id }) => id.toLowerCase() === name) ??
    list.find(({ id, aliases }) => aliases?.includes(model) || undated(id) === name) ??
    (list.length === 1 && list[0]?.servedBy === "llamacpp" ? list[0] : undefined)
  );
}

/** A provider that has just replied has a model, so an empty list is a fault of the list. */
function requireModels(list: ListedModel[]): ListedModel[] {
  if (!list.length) throw new Error("its list is empty");
  return list;
}

function liveKeyOf({ baseUrl, model }: Pick<ServedModel, "baseUrl" | "model">): string {
  return `${baseUrl} ${model}`;
}
