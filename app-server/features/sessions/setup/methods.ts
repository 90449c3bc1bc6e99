import type { setupMethods } from "../../../../shared/features/setup/protocol";
import { TillerError } from "../../../../shared/protocol/errors";
import type { Handlers, Peer } from "../../../core/server";
import type { Services } from "../../../core/services";
import { ask } from "./ask";
import { cancel, cancellable, onCancel } from "./cancel";
import type { Connections } from "./connect";
import { listModels } from "./list";
import type { SignIn } from "./sign-in";
import { wakeTurnsWaitingForKeys } from "./waiting-turns";

export function handlers(services: Services): Pick<Handlers, keyof typeof setupMethods> {
  const { settings, models } = services;
  /** Only the client that began a sign-in gets its key. */
  const signIns = new WeakMap<Peer, Map<string, SignIn>>();
  let loaded: Promise<Connections> | undefined;
  const connections = (): Promise<Connections> =>
    (loaded ??= import("./connect").then(({ Connections }) => new Connections(services)));

  return {
    async "model/list"() {
      const user = (await settings.user()).settings;
      await models.loadLists(user);
      return listModels(models, user);
    },

    "provider/test": (params, peer) =>
      cancellable(peer, params.askId, async (signal) => (await connections()).test(params, signal)),

    "model/ask": (params, peer) => ask(services, params, peer),

    async "model/abort"({ askId }, peer) {
      cancel(peer, askId);
      return {};
    },

    async "provider/save"(choice) {
      await (await connections()).save(choice);
      return {};
    },

    async "provider/beginSignIn"({ name, askId }, peer) {
      const stop = new AbortController();
      onCancel(peer, askId, () => stop.abort());
      const signIn = await (await import("./sign-in")).beginSignIn(services, name, stop.signal);
      signIns.set(peer, (signIns.get(peer) ?? new Map<string, SignIn>()).set(askId, signIn));
      return { url: signIn.url, redirectUrl: signIn.redirectUrl };
    },

    async "provider/finishSignIn"({ askId }, peer) {
      const signIn = signIns.get(peer)?.get(askId);
      if (!signIn) throw new TillerError("notFound", `This client has begun no sign-in with the id "${askId}".`);
      signIns.get(peer)?.delete(askId);
      return signIn.outcome;
    },

    async "credentials/set"({ provider, apiKey, baseUrl }) {
      models.keys.set(provider, apiKey, baseUrl);
      if (apiKey) await wakeTurnsWaitingForKeys(services, provider);
      return {};
    },

    "server/doctor": (params, peer) =>
      cancellable(peer, params.askId, async (signal) => (await import("./doctor")).runChecks(services, params, signal)),
  };
}
