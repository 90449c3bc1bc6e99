// Testing a provider and saving it.

import { TillerError } from "../../../../shared/protocol/errors";
import type { Params, Result } from "../../../../shared/protocol/methods";
import type { Services } from "../../../core/services";
import { profileNamed } from "../../../platform/models/profiles";
import type { Provider } from "../../../platform/models/providers";
import type { SettingsEdit } from "../../../platform/settings/edit";
import type { ProviderSettings, Settings } from "../../../platform/settings/schema";
import { addressIn, nameFor, place, providerNamed, textOfAddress } from "./choice";
import { addressesNear, findWorkingAddress, TEST_TIMEOUT_MS } from "./connection-test";
import { wakeTurnsWaitingForKeys } from "./waiting-turns";

/** These settings carry a key, or may. */
const CREDENTIAL_SETTINGS = ["apiKeyEnv", "apiKeyCommand", "headers", "query"] as const;

export class Connections {
  /** What the last test of each name found, for a client that saves the address as it was typed. */
  private readonly tested = new Map<string, { typed: string; working: string }>();

  constructor(private readonly services: Services) {}

  async test(params: Params<"provider/test">, signal: AbortSignal): Promise<Result<"provider/test">> {
    const { services } = this;
    const { models } = services;
    const { apiKey, askId, baseUrl: typed } = params;
    const user = (await services.settings.user()).settings;
    const name = nameFor(models, user, params);
    const { provider, isElsewhere } = place(models, user, { ...params, name });
    // A saved key belongs to the saved address, and is never sent to another.
    const key = apiKey ?? (isElsewhere ? "" : undefined);
    const endpoint = await models.endpointAt(user, provider, params.model.trim(), key);

    const prober = { services, signal, timeoutMs: askId ? undefined : TEST_TIMEOUT_MS };
    const found = await findWorkingAddress(prober, endpoint, typed ? addressesNear(endpoint) : []);
    const baseUrl = textOfAddress({ baseUrl: found.baseUrl, query: addressIn(params)?.query });
    if (typed && found.baseUrl !== endpoint.baseUrl) this.tested.set(name, { typed, working: baseUrl });
    else this.tested.delete(name);
    // The test has made a local server load the model, so its window is known now.
    const smallWindow = await models.catalogue.warningFor({ ...endpoint, baseUrl: found.baseUrl });
    const warnings = [...(smallWindow ? [smallWindow] : []), ...found.warnings];
    return { name, api: provider.api, baseUrl, isElsewhere, warnings };
  }

  async save({ needsKey, ...choice }: Params<"provider/save">): Promise<void> {
    const { models, settings } = this.services;
    const tested = this.tested.get(choice.name);
    const baseUrl = tested && tested.typed === choice.baseUrl ? tested.working : choice.baseUrl;
    await settings.edit((user) => {
      const { saved, provider, changes, isElsewhere } = place(models, user, { ...choice, baseUrl });
      const { name } = provider;
      const detached = saved && isElsewhere ? this.detachKey(user, saved, provider.baseUrl) : {};
      const fields = { ...detached, ...changes, ...(needsKey !== undefined && { needsKey }) };
      return [
        { path: ["model"], value: `${name}/${choice.model.trim()}` },
        ...Object.entries(fields).map(([key, value]) => ({ path: ["providers", name, key], value })),
        ...this.editsToKeepModel(user, name),
      ];
    });
    await wakeTurnsWaitingForKeys(this.services);
  }

  /** Forgets the key of a provider that moves to another origin, and returns the settings that keep it behind. */
  private detachKey(user: Settings, saved: Provider, baseUrl: string): ProviderSettings {
    const { keys } = this.services.models;
    const { name, baseUrlEnv } = saved;
    const own = user.providers?.[name] ?? {};
    const next = "Save this server under another name";
    if (baseUrlEnv) throw new TillerError("invalidSettings", `${baseUrlEnv} sets the address of ${name}. ${next}.`);
    const setting = CREDENTIAL_SETTINGS.find((field) => own[field]);
    if (setting) {
      const risk = `providers.${name}.${setting} would go with ${name} to its new address.`;
      throw new TillerError("invalidSettings", `${risk} ${next}, or change the address in your settings.`);
    }
    keys.set(name, null);
    const builtIn = profileNamed(name);
    const left = own.workspaceId ? { workspaceId: undefined } : {};
    if (!builtIn) return left;
    if (baseUrl === builtIn.baseUrl) return { ...left, ...(own.apiKeyEnv === "" && { apiKeyEnv: undefined }) };
    // A local server's variable that is not set yet can only be meant for the new address.
    return builtIn.isLocal && !keys.hasKey(saved) ? left : { ...left, apiKeyEnv: "" };
  }

  /**
   * When the user switches provider, the previous main model is added to its own server's `models`. Otherwise that
   * server could be left with no model to pick.
   */
  private editsToKeepModel(user: Settings, next: string): SettingsEdit[] {
    const [, name = next, id = ""] = /^([^/]+)\/(.+)$/.exec(user.model ?? "") ?? [];
    const previous = providerNamed(this.services.models.providers(user), name);
    if (!previous || previous.name === next || previous.models?.[id]) return [];
    const isUnlisted = user.providers?.[previous.name]?.baseUrl || !previous.suggestions.length;
    return isUnlisted ? [{ path: ["providers", previous.name, "models", id], value: {} }] : [];
  }
}
