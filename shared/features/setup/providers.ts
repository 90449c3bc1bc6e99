import { Api } from "../../protocol/model";
import type { ProviderInfo } from "./protocol";

/** Returns the providers that the user has added. They are identified by their address. */
export function ownProviders(providers: ProviderInfo[]): ProviderInfo[] {
  return providers.filter(({ name }) => !Api.safeParse(name).success);
}

/**
 * Chooses the provider to save a model server as. That is the provider that already has its address, or else a new one.
 * So setting up a server never replaces another, and a saved key never follows a name to another address.
 */
export function providerAt(
  providers: ProviderInfo[],
  wanted: { name: string; baseUrl: string },
): { name: string; baseUrl: string; isNew: boolean } {
  const same = ownProviders(providers).filter(({ baseUrl }) => normalised(baseUrl) === normalised(wanted.baseUrl));
  const known = same.find(({ name }) => name === wanted.name) ?? same[0];
  if (known) return { name: known.name, baseUrl: known.baseUrl, isNew: false };

  const taken = new Set(providers.map(({ name }) => name.toLowerCase()));
  const host = /\/\/(?:[^/]*@)?([^/?#]*)/.exec(wanted.baseUrl)?.[1] ?? "";
  const stem =
    host
      .toLowerCase()
      .replace(/[^\w.-]+/g, "-")
      .slice(0, 60) || wanted.name;
  let name = taken.has(wanted.name.toLowerCase()) ? stem : wanted.name;
  for (let number = 2; taken.has(name.toLowerCase()); number++) name = `${stem}-${number}`;
  return { name, baseUrl: wanted.baseUrl, isNew: true };
}

/** Two addresses are the same if they differ only in the letter case of the host, or in trailing slashes. */
function normalised(address: string): string {
  return address.replace(/^[^/]*\/\/[^/]*/, (origin) => origin.toLowerCase()).replace(/\/+$/, "");
}
