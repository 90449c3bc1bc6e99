import type * as vscode from "vscode";
import type { Client } from "../../shared/client/client";

const SECRET = "apiKeys";

/** Providers' keys, in the editor's SecretStorage. The daemon has them in memory alone, so each new one is given them. */
export class Keys {
  constructor(private readonly secrets: vscode.SecretStorage) {}

  async giveTo(client: Client): Promise<void> {
    for (const [provider, apiKey] of await this.all()) await client.request("credentials/set", { provider, apiKey });
  }

  /** Null forgets the key. */
  async set(client: Client, provider: string, apiKey: string | null): Promise<void> {
    const others = (await this.all()).filter(([name]) => name !== provider);
    await this.secrets.store(SECRET, JSON.stringify(apiKey ? [...others, [provider, apiKey]] : others));
    await client.request("credentials/set", { provider, apiKey });
  }

  async providers(): Promise<string[]> {
    return (await this.all()).map(([provider]) => provider);
  }

  private async all(): Promise<[provider: string, apiKey: string][]> {
    return JSON.parse((await this.secrets.get(SECRET)) ?? "[]") as [string, string][];
  }
}
