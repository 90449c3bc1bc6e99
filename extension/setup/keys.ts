import type * as vscode from "vscode";
import type { Client } from "../../shared/client/client";
import { isKind } from "../../shared/protocol/errors";

const SECRET = "apiKeys";

/**
 * The providers' API keys, in the editor's SecretStorage. The daemon holds them only in memory, so they are sent on
 * each connection.
 */
export class Keys {
  constructor(private readonly secrets: vscode.SecretStorage) {}

  async sendAllTo(client: Client): Promise<void> {
    for (const [provider, apiKey] of await this.all()) await sendKey(client, provider, apiKey);
  }

  /** Null forgets the key. */
  async set(client: Client, provider: string, apiKey: string | null): Promise<void> {
    const others = (await this.all()).filter(([name]) => name !== provider);
    await this.secrets.store(SECRET, JSON.stringify(apiKey ? [...others, [provider, apiKey]] : others));
    // A refusal to accept a key is reported, because the key will not be used. A refusal to forget one is harmless.
    await (apiKey ? client.request("credentials/set", { provider, apiKey }) : sendKey(client, provider, null));
  }

  async providers(): Promise<string[]> {
    return (await this.all()).map(([provider]) => provider);
  }

  private async all(): Promise<[provider: string, apiKey: string][]> {
    return JSON.parse((await this.secrets.get(SECRET)) ?? "[]") as [string, string][];
  }
}

/**
 * Ignores "forbidden". With TILLER_DATABASE_URL set, the daemon belongs to a team server, whose worker nodes have their
 * own keys.
 */
async function sendKey(client: Client, provider: string, apiKey: string | null): Promise<void> {
  await client.request("credentials/set", { provider, apiKey }).catch((error: unknown) => {
    if (!isKind(error, "forbidden")) throw error;
  });
}
