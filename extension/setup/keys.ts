import type * as vscode from "vscode";
import type { Client } from "../../shared/client/client";
import { isKind } from "../../shared/protocol/errors";

const SECRET = "apiKeys";

/** Providers' keys, in the editor's SecretStorage. The daemon has them in memory alone, so each new one is given them. */
export class Keys {
  constructor(private readonly secrets: vscode.SecretStorage) {}

  async giveTo(client: Client): Promise<void> {
    for (const [provider, apiKey] of await this.all()) await tell(client, provider, apiKey);
  }

  /** Null forgets the key. */
  async set(client: Client, provider: string, apiKey: string | null): Promise<void> {
    const others = (await this.all()).filter(([name]) => name !== provider);
    await this.secrets.store(SECRET, JSON.stringify(apiKey ? [...others, [provider, apiKey]] : others));
    // A key that will not be used is worth an error. One that is forgotten is not.
    await (apiKey ? client.request("credentials/set", { provider, apiKey }) : tell(client, provider, null));
  }

  async providers(): Promise<string[]> {
    return (await this.all()).map(([provider]) => provider);
  }

  private async all(): Promise<[provider: string, apiKey: string][]> {
    return JSON.parse((await this.secrets.get(SECRET)) ?? "[]") as [string, string][];
  }
}

/** With TILLER_DATABASE_URL the daemon is a team's operator, whose workers have their own keys. */
async function tell(client: Client, provider: string, apiKey: string | null): Promise<void> {
  await client.request("credentials/set", { provider, apiKey }).catch((error: unknown) => {
    if (!isKind(error, "forbidden")) throw error;
  });
}
