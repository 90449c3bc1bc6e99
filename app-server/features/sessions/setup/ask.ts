// Requests to a model that belong to no session.

import type { Params, Result } from "../../../../shared/protocol/methods";
import { askWithoutSession } from "../../../core/agent/call-model";
import type { Peer } from "../../../core/server";
import type { Services } from "../../../core/services";
import { readAddress } from "../../../platform/models/address";
import { cancellable } from "./cancel";

export function ask(services: Services, params: Params<"model/ask">, peer: Peer): Promise<Result<"model/ask">> {
  const { askId, model = null, apiKey, baseUrl, ...question } = params;
  const { models, settings } = services;
  return cancellable(peer, askId, async (signal) => {
    const user = (await settings.user()).settings;
    const { provider } = models.find(user, model);
    const address = baseUrl ? (readAddress(baseUrl, provider.api) ?? { baseUrl }) : undefined;
    // A saved key belongs to the saved address, and is never sent to another.
    const isElsewhere = address && address.baseUrl !== provider.baseUrl;
    const found = await models.endpoint(user, model, apiKey ?? (isElsewhere ? "" : undefined));
    const endpoint = isElsewhere ? { ...found, headers: {}, query: undefined, ...address } : found;
    return askWithoutSession({ services, signal }, endpoint, question);
  });
}
