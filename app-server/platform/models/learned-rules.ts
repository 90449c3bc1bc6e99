import type { Documents } from "../store/side-tables";
import type { Endpoint } from "./request";
import { mergeRules, type ModelRules } from "./rules";

/** Servers are upgraded and accounts are verified, so what was rejected is tried again after a week. */
const LIFETIME_MS = 7 * 24 * 60 * 60_000;

type ServedModel = Pick<Endpoint, "api" | "baseUrl" | "model">;

interface Learned {
  rules: ModelRules;
  at: number;
}

/** The rules that a server's rejections have taught, for each model at each address. */
export class LearnedRules {
  private readonly known = new Map<string, Learned | undefined>();

  constructor(private readonly documents: Documents) {}

  async get(served: ServedModel): Promise<ModelRules | undefined> {
    const key = keyOf(served);
    if (!this.known.has(key)) this.known.set(key, await this.documents.get<Learned>(key));
    const learned = this.known.get(key);
    return learned && Date.now() - learned.at < LIFETIME_MS ? learned.rules : undefined;
  }

  async add(served: ServedModel, rules: ModelRules): Promise<void> {
    const learned = { rules: mergeRules(await this.get(served), rules), at: Date.now() };
    this.known.set(keyOf(served), learned);
    await this.documents.put(keyOf(served), learned);
  }

  async forget(served: ServedModel): Promise<void> {
    this.known.set(keyOf(served), undefined);
    await this.documents.delete(keyOf(served));
  }
}

/** An address may hold a password or a key, so only its origin and path are stored. */
function keyOf({ api, baseUrl, model }: ServedModel): string {
  const { origin, pathname } = new URL(baseUrl);
  return `model-rules ${api} ${origin}${pathname} ${model}`;
}
