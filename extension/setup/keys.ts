import type * as vscode from "vscode";
import type { Client } from "../../shared/client/client";
import { isKind } from "../../shared/protocol/errors";
import type { Params } from "../../shared/protocol/methods";

const SECRET = "apiKeys";

/** A key that an earlier version saved has no address. */
type SavedKey = [provider: string, apiKey: string, baseUrl?: string];

/**
 * The providers' API keys, in the editor's SecretStorage. The daemon holds them only in memory, so they are sent on
 * each connection.
 */
export class Keys {
  constructor(private readonly secrets: vscode.SecretStorage) {}

  async sendAllTo(client: Client): Promise<void> {
    for (const [provider, apiKey, baseUrl] of await this.all()) await sendKey(client, { provider, apiKey, baseUrl });
  }

  /** Null forgets the key. The server uses it only at the origin of `address`. */
  async set(client: Client, provider: string, apiKey: string | null, address?: string): Promise<void> {
    const baseUrl = address && new URL(address).origin;
    const saved = baseUrl ? [provider, apiKey, baseUrl] : [provider, apiKey];
    const others = (await this.all()).filter(([name]) => name !== provider);
    await this.secrets.store(SECRET, JSON.stringify(apiKey ? [...others, saved] : others));
    // A refusal to accept a key is reported, because the key will not be used. A refusal to forget one is harmless.
    await (apiKey
      ? client.request("credentials/set", { provider, apiKey, baseUrl })
      : sendKey(client, { provider, apiKey }));
  }

  async providers(): Promise<string[]> {
    return (await this.all()).map(([provider]) => provider);
  }

  private async all(): Promise<SavedKey[]> {
    return JSON.parse((await this.secrets.get(SECRET)) ?? "[]") as SavedKey[];
  }
}

/**
 * Ignores "forbidden". With TILLER_DATABASE_URL set, the daemon belongs to a team server, whose worker nodes have their
 * own keys.
 */
async function sendKey(client: Client, params: Params<"credentials/set">): Promise<void> {
  await client.request("credentials/set", params).catch((error: unknown) => {
    if (!isKind(error, "forbidden")) throw error;
  });
}
