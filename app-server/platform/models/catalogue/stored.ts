import type { Documents } from "../../store/side-tables";

/** After a failure, the last good copy stays, and the next attempt waits this long. */
const RETRY_MS = 60 * 60_000;
const LIFETIME_MS = 24 * 60 * 60_000;

interface Copy<T> {
  value?: T;
  fetchedAt?: number;
  triedAt: number;
}

/** Something from the network that is kept in the store, and fetched again once a day. */
export class Stored<T> {
  private copy: Copy<T> | undefined;
  private loading: Promise<void> | undefined;
  private isRefreshing = false;

  constructor(
    private readonly documents: Documents,
    private readonly key: string,
  ) {}

  /** Undefined until it has been loaded. */
  get value(): T | undefined {
    return this.copy?.value;
  }

  async load(): Promise<T | undefined> {
    await (this.loading ??= this.read().catch((error: unknown) => {
      this.loading = undefined;
      throw error;
    }));
    return this.value;
  }

  async set(value: T): Promise<void> {
    await this.write({ value, fetchedAt: Date.now(), triedAt: Date.now() });
  }

  /** Does nothing while the copy is fresh. */
  async refresh(fetch: () => Promise<T>): Promise<void> {
    if (this.isRefreshing || !this.isDue()) return;
    this.isRefreshing = true;
    try {
      // Another process may have fetched it.
      await this.read();
      if (!this.isDue()) return;
      const value = await fetch().catch(() => undefined);
      await (value === undefined ? this.write({ ...this.copy, triedAt: Date.now() }) : this.set(value));
    } finally {
      this.isRefreshing = false;
    }
  }

  private isDue(): boolean {
    const { fetchedAt = 0, triedAt = 0 } = this.copy ?? {};
    return Date.now() - fetchedAt > LIFETIME_MS && Date.now() - triedAt > RETRY_MS;
  }

  private async read(): Promise<void> {
    this.copy = (await this.documents.get<Copy<T>>(this.key)) ?? this.copy;
  }

  private async write(copy: Copy<T>): Promise<void> {
    this.copy = copy;
    await this.documents.put(this.key, copy);
  }
}
