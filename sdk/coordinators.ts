// The SDK's `InitiativeCoordinator`. The coordinators need no server, except for initiative's own request to a model.

import { randomUUID } from "node:crypto";
import { Initiative } from "../shared/features/initiative/coordinators/initiative";
import type { AskModel, InitiativeHost } from "../shared/features/initiative/coordinators/initiative-config";
import { TillerError } from "../shared/protocol/errors";
import { Link } from "./link";

export interface InitiativeOptions extends InitiativeHost {
  /** `anthropic`, `openai`, `openai-chat`, or one of the user's settings. Without it, `model` is `PROVIDER/MODEL` or a tier. */
  provider?: string;
  /** Default: the main model. */
  model?: string;
  /** `apiKey` and `baseUrl` default to the values in the environment and the user's settings. */
  apiKey?: string;
  baseUrl?: string;
}

export class InitiativeCoordinator extends Initiative {
  constructor(options: InitiativeOptions) {
    super(options, createAskModel(options));
  }
}

function createAskModel({ provider, model: name, apiKey, baseUrl }: InitiativeOptions): AskModel {
  if (provider && !name) throw new TillerError("invalidParams", `Name a model of the provider ${provider}.`);
  const model = provider && !name?.startsWith(`${provider}/`) ? `${provider}/${name}` : name;
  let opening: Promise<Link> | undefined;

  return async ({ signal, ...question }) => {
    opening ??= Link.open({});
    const link = await opening.catch((error: unknown) => {
      opening = undefined;
      throw error;
    });
    link.lost.catch(() => {
      opening = undefined;
    });
    signal.throwIfAborted();
    const askId = randomUUID();
    signal.addEventListener("abort", () => void link.client.request("model/abort", { askId }).catch(() => undefined));
    return link.during((client) => client.request("model/ask", { ...question, askId, model, apiKey, baseUrl }));
  };
}
