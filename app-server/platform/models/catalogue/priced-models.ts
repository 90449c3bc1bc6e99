import { build } from "../../installation";
import type { Documents } from "../../store/side-tables";
import { storedAddress } from "./addresses";
import type { PricedModel } from "./facts";
import type { PriceList, Seller } from "./price-list";
import { Stored } from "./stored";

const LIST_KEY = "price-list";

interface Answer {
  /** The build and the download that it came from. */
  edition: string;
  model?: PricedModel;
}

/** Answers from the price list. Each is kept in the store, so that most processes never load the list. */
export class PricedModels {
  /** The time of the last good download. The list itself is large, and is a document of its own. */
  private readonly downloadedAt: Stored<number>;
  private readonly answers = new Map<string, Answer>();

  constructor(private readonly documents: Documents) {
    this.downloadedAt = new Stored(documents, "price-list-age");
  }

  async find(seller: Seller, model: string): Promise<PricedModel | undefined> {
    // The port has no bearing on a price, and some gateways take a new one at each start.
    const address = storedAddress(seller.baseUrl).replace(/:\d+(?=\/|$)/, "");
    const key = `model-price ${seller.profile ?? seller.provider} ${address} ${model}`;
    const edition = `${build.builtAt} ${(await this.downloadedAt.load()) ?? 0}`;
    let answer = this.answers.get(key) ?? (await this.documents.get<Answer>(key));
    if (answer?.edition !== edition) {
      answer = { edition, model: await (await this.searcher(seller))(model) };
      await this.documents.put(key, answer);
    }
    this.answers.set(key, answer);
    return answer.model;
  }

  /** For looking up many models, whose answers are not kept. */
  async searcher(seller: Seller): Promise<(model: string) => Promise<PricedModel | undefined>> {
    const { findPricedModel } = await import("./price-list");
    const downloaded = await this.documents.get<PriceList>(LIST_KEY);
    return (model) => findPricedModel(seller, model, downloaded);
  }

  refresh(url: string | undefined, fetch: typeof globalThis.fetch | undefined): Promise<void> {
    return this.downloadedAt.refresh(async () => {
      const { downloadPriceList } = await import("./price-download");
      await this.documents.put(LIST_KEY, await downloadPriceList(url, fetch));
      return Date.now();
    });
  }
}
