import type { setupMethods } from "../../../../shared/features/setup/protocol";
import type { Params } from "../../../../shared/protocol/methods";
import { tiers } from "../../../../shared/protocol/model";
import type { Handlers } from "../../../core/server";
import type { Services } from "../../../core/services";
import type { ProviderSettings, Settings } from "../../../platform/settings/schema";
import { ask, testConnection } from "./ask";
import { wakeTurnsWaitingForKeys } from "./waiting-turns";

export function handlers(services: Services): Pick<Handlers, keyof typeof setupMethods> {
  const { settings, models } = services;
  return {
    async "model/list"() {
      const user = (await settings.user()).settings;
      const model = models.main(user);
      const providers = models.providers(user).map((provider) => {
        const { name, api, baseUrl, suggestions, models: own = {} } = provider;
        const named = [model, ...Object.values(user.tiers ?? {})].flatMap((ref) => {
          return ref?.startsWith(`${name}/`) ? [ref.slice(name.length + 1)] : [];
        });
        const ready = models.keys.isReady(provider);
        return { name, api, baseUrl, ready, models: [...new Set([...named, ...Object.keys(own), ...suggestions])] };
      });
      return {
        model,
        ready: providers.some(({ name, ready }) => ready && model?.toLowerCase().startsWith(`${name.toLowerCase()}/`)),
        tiers: model ? Object.fromEntries(tiers.map((tier) => [tier, user.tiers?.[tier] ?? model])) : {},
        providers,
      };
    },

    async "provider/test"({ apiKey, ...choice }) {
      const user = (await settings.user()).settings;
      const chosen = withChoice(user, choice);
      const ref = `${choice.name}/${choice.model}`;
      const found = models.find(chosen, ref);
      const saved = models.providers(user).find(({ name }) => name === found.provider.name);
      // A saved key belongs to the saved address, and is never sent to another.
      const isElsewhere = saved?.baseUrl !== found.provider.baseUrl;
      await testConnection(services, await models.endpoint(chosen, ref, apiKey ?? (isElsewhere ? "" : undefined)));
      return {};
    },

    "model/ask": (params, peer) => ask(services, params, peer),

    async "model/abort"({ askId }, peer) {
      peer.release(`ask ${askId}`);
      return {};
    },

    async "provider/save"(choice) {
      const { name, model, ...fields } = choice;
      const ref = `${name}/${model}`;
      await settings.edit((user) => {
        models.find(withChoice(user, choice), ref);
        const given = Object.entries(fields as ProviderSettings).filter(([, value]) => value !== undefined);
        return [
          { path: ["model"], value: ref },
          ...given.map(([key, value]) => ({ path: ["providers", name, key], value })),
          ...editsToKeepModel(user, name),
        ];
      });
      await wakeTurnsWaitingForKeys(services);
      return {};
    },

    async "credentials/set"({ provider, apiKey }) {
      models.keys.set(provider, apiKey);
      if (apiKey) await wakeTurnsWaitingForKeys(services, provider);
      return {};
    },

    "server/doctor": async (params) => ({ checks: await (await import("./doctor")).runChecks(services, params) }),
  };
}

/**
 * When the user switches provider, the previous main model is added to its own server's `models`. Otherwise that server
 * could be left with no model to pick.
 */
function editsToKeepModel({ model = "", providers = {} }: Settings, next: string): { path: string[]; value: object }[] {
  const [, name = next, id = ""] = /^([^/]+)\/(.+)$/.exec(model) ?? [];
  const isUnlisted = name !== next && providers[name]?.baseUrl && !providers[name].models?.[id];
  return isUnlisted ? [{ path: ["providers", name, "models", id], value: {} }] : [];
}

function withChoice(settings: Settings, { name, api, baseUrl }: Params<"provider/save">): Settings {
  if (!api && !baseUrl) return settings;
  const provider = { ...settings.providers?.[name], ...(api && { api }), ...(baseUrl && { baseUrl }) };
  return { ...settings, providers: { ...settings.providers, [name]: provider } };
}
