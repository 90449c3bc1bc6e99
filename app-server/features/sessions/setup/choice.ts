// What a user's choice in the form means: which provider it is, and whether that provider's key may go with it.

import { TillerError } from "../../../../shared/protocol/errors";
import type { Params } from "../../../../shared/protocol/methods";
import { isSameOrigin, readAddress, type Address } from "../../../platform/models/address";
import type { Models } from "../../../platform/models/models";
import { profileAt, profileNamed, type ProfileName } from "../../../platform/models/profiles";
import { findModel, providersOf, type Provider } from "../../../platform/models/providers";
import type { ProviderSettings, Settings } from "../../../platform/settings/schema";

export type Choice = Omit<Params<"provider/save">, "needsKey">;

export interface Placement {
  /** The provider as it is now, if there is one of that name. */
  saved: Provider | undefined;
  /** The provider as it would be. */
  provider: Provider;
  /** The settings that the choice changes. */
  changes: ProviderSettings;
  /** The name has no key yet, or has one for another origin. */
  isElsewhere: boolean;
}

export function place(models: Models, user: Settings, choice: Choice): Placement {
  const saved = providerNamed(models.providers(user), choice.name);
  const name = saved?.name ?? choice.name;
  const changes = changesOf(choice, saved);
  const isMoved = Boolean(saved?.baseUrl && changes.baseUrl && !isSameOrigin(saved.baseUrl, changes.baseUrl));
  const settings = { providers: { [name]: { ...user.providers?.[name], ...changes } } };
  // A variable would replace the address that is to be tried.
  const providers = changes.baseUrl && saved?.baseUrlEnv ? providersOf(settings, {}) : models.providers(settings);
  const found = findModel(`${name}/${choice.model}`, providers).provider;
  const provider = isMoved
    ? { ...found, headers: {}, query: addressIn(changes)?.query, workspaceId: changes.workspaceId }
    : { ...found, apiKeyEnv: saved?.apiKeyEnv, workspaceId: changes.workspaceId ?? saved?.workspaceId };
  return { saved, provider, changes, isElsewhere: isMoved || !saved };
}

function changesOf(choice: Choice, saved: Provider | undefined): ProviderSettings {
  const { baseUrl, profile, workspaceId } = choice;
  if (profile && !profileNamed(profile))
    throw new TillerError("invalidParams", `"${profile}" is not the name of a built-in provider.`);
  // A new provider of a known kind gets the API and the key's header that the built-in one has.
  const kind = saved ? undefined : profileNamed(profile ?? profileAt(addressIn(choice)?.baseUrl ?? "") ?? "");
  const usualApi = saved?.api ?? kind?.api;
  const address = addressIn({ baseUrl, api: choice.api ?? usualApi });
  const isDeployment = address?.baseUrl.includes("/openai/deployments/");
  const api = choice.api ?? address?.api ?? (isDeployment ? "openai-chat" : kind?.api);
  const isNewAddress = address && (address.baseUrl !== saved?.baseUrl || address.query);
  return {
    ...(api && api !== (saved?.api ?? "openai-chat") && { api }),
    ...(isNewAddress && { baseUrl: textOfAddress(address) }),
    ...(!saved && profile && { profile: profile as ProfileName }),
    ...(kind?.apiKeyHeader && { apiKeyHeader: kind.apiKeyHeader }),
    ...(workspaceId && { workspaceId }),
    ...Object.fromEntries(Object.entries(choice.cloud ?? {}).map(([field, value]) => [field, value || undefined])),
  };
}

export function addressIn({ baseUrl, api }: Pick<Choice, "baseUrl" | "api">): Address | undefined {
  if (baseUrl === undefined) return undefined;
  const address = readAddress(baseUrl, api);
  // The text is not quoted, because it may be a key in the wrong field.
  if (!address) throw new TillerError("invalidParams", "That is no address. Write one such as https://example.com/v1.");
  if (Object.keys(address.query ?? {}).some((name) => /^(api[-_]?)?key$/i.test(name)))
    throw new TillerError("invalidParams", "The address has a key in it. Take that out, and give it as the API key.");
  return address;
}

export function textOfAddress({ baseUrl, query }: Address): string {
  return query ? `${baseUrl}?${new URLSearchParams(query).toString()}` : baseUrl;
}

/** The name under which a server is set up, so that it replaces no other unless the client means it to. */
export function nameFor(models: Models, user: Settings, params: Params<"provider/test">): string {
  const { name, ifNameTaken = "move" } = params;
  const all = models.providers(user);
  const holder = providerNamed(all, name);
  const address = addressIn({ baseUrl: params.baseUrl, api: params.api ?? holder?.api });
  if (!address || ifNameTaken === "move") return holder?.name ?? name;

  const withoutVersion = (baseUrl: string): string => baseUrl.replace(/(\/api)?\/v1$/, "");
  const isThere = ({ baseUrl }: Provider): boolean => withoutVersion(baseUrl) === withoutVersion(address.baseUrl);
  if (holder && (isThere(holder) || !holder.baseUrl)) return holder.name;
  const own = all.find((provider) => !profileNamed(provider.name) && isThere(provider));
  if (own && ifNameTaken === "rename") return own.name;

  const isInUse = models.available(user).some((provider) => provider.name === holder?.name);
  if (!holder || (!isInUse && profileNamed(holder.name)?.isLocal)) return holder?.name ?? name;
  if (ifNameTaken === "refuse")
    throw new TillerError("alreadyExists", `A provider at another address is named ${holder.name}. Pick another name.`);

  const stem = new URL(address.baseUrl).host.replace(/[^\w.-]+/g, "-").slice(0, 60);
  let free = stem;
  for (let number = 2; providerNamed(all, free); number++) free = `${stem}-${number}`;
  return free;
}

export function providerNamed(providers: Provider[], name: string): Provider | undefined {
  return providers.findLast((provider) => provider.name.toLowerCase() === name.toLowerCase());
}
