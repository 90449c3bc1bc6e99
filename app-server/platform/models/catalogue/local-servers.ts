// Asks a server on the user's own hardware for its models, and for the windows that they are loaded with.

import * as z from "zod";
import { HttpError } from "../errors/http-error";
import type { Server } from "../request";
import { isOllamaCloud } from "./addresses";
import { askServer } from "./download";
import type { ListedModel } from "./facts";
import { fetchProviderList } from "./fetch-list";
import { Flag, lenient, listOf, Name, Names, readList, TokenLimit } from "./fields";

/** Ollama takes one request for each model's details. */
const MAX_OLLAMA_MODELS = 100;

/** With `only`, the result may leave out the other models. It throws if there is no list. */
export function fetchLocalList(server: Server, signal: AbortSignal, only?: string): Promise<ListedModel[]> {
  // A server's own API is beside `/v1`, whichever API the requests use.
  const root: Server = { ...server, api: "openai-chat", baseUrl: server.baseUrl.replace(/(\/v1)?\/*$/, "") };
  if (server.profile === "ollama") return fetchFromOllama(root, signal, only);
  if (server.profile === "lmstudio") return fetchFromLmStudio(root, signal);
  const compatible = { ...root, baseUrl: `${root.baseUrl}/v1` };
  if (server.profile === "llamacpp") return fetchFromLlamaCpp(root, compatible, signal, only);
  return fetchProviderList(compatible, signal);
}

const OllamaList = z.object({ models: listOf(z.object({ name: Name, context_length: TokenLimit })) });
const OllamaDetails = z.object({
  capabilities: Names,
  parameters: lenient(z.string()),
  model_info: lenient(z.record(z.string(), z.unknown())),
});

async function fetchFromOllama(root: Server, signal: AbortSignal, only?: string): Promise<ListedModel[]> {
  const list = async (path: string): Promise<z.infer<typeof OllamaList>["models"]> =>
    readList(OllamaList, await askServer(root, path, signal)).models;
  const ids = only ? [only] : (await list("api/tags")).slice(0, MAX_OLLAMA_MODELS).map(({ name }) => name);
  // Ollama's hosted service has no list of loaded models.
  const loaded = await list("api/ps").catch(() => []);
  const tagged = (name: string): string => name.toLowerCase().replace(/:latest$/, "");

  const describe = async (id: string): Promise<ListedModel[]> => {
    const answer = await askServer(root, "api/show", signal, { model: id }).catch(() => undefined);
    const { capabilities, parameters = "", model_info: info = {} } = OllamaDetails.safeParse(answer).data ?? {};
    if (capabilities && !capabilities.includes("completion")) return [];
    const trained = TokenLimit.parse(info[`${String(info["general.architecture"])}.context_length`]);
    const configured = TokenLimit.parse(Number(/^num_ctx\s+(\d+)/m.exec(parameters)?.[1]));
    // Ollama chooses a window by the free memory as it loads a model, so there is no telling before that.
    const expected = isOllamaCloud(root, id) ? trained : configured && Math.min(configured, trained ?? configured);
    const contextWindow = loaded.find(({ name }) => tagged(name) === tagged(id))?.context_length ?? expected;
    return [
      { id, contextWindow, takesImages: capabilities?.includes("vision"), callsTools: capabilities?.includes("tools") },
    ];
  };
  return (await Promise.all(ids.map(describe))).flat();
}

const LmStudioList = z.object({
  models: listOf(
    z.object({
      key: Name,
      type: z.enum(["llm", "vlm"]),
      display_name: lenient(Name),
      loaded_instances: listOf(z.object({ id: Name, config: z.object({ context_length: TokenLimit }) })),
      capabilities: lenient(z.object({ vision: Flag, trained_for_tool_use: Flag })),
    }),
  ),
});
const OldLmStudioList = z.object({
  data: listOf(
    z.object({ id: Name, type: z.enum(["llm", "vlm"]), loaded_context_length: TokenLimit, capabilities: Names }),
  ),
});

async function fetchFromLmStudio(root: Server, signal: AbortSignal): Promise<ListedModel[]> {
  const answer = await askServer(root, "api/v1/models", signal).catch((error: unknown) => {
    if (!(error instanceof HttpError) || error.status !== 404) throw error;
  });
  const current = LmStudioList.safeParse(answer).data;
  if (current) {
    // A request names a loaded instance by its id, and a model that is not loaded by its key.
    return current.models.flatMap(({ key, display_name: name, loaded_instances: instances, capabilities }) => {
      const model = {
        id: key,
        name,
        takesImages: capabilities?.vision,
        callsTools: capabilities?.trained_for_tool_use,
      };
      const loaded = instances.map(({ id, config }) => ({
        ...model,
        id,
        aliases: [key],
        contextWindow: config.context_length,
      }));
      return loaded.length ? loaded : [model];
    });
  }
  // Before 0.4, LM Studio has only this API.
  return readList(OldLmStudioList, await askServer(root, "api/v0/models", signal)).data.map((entry) => ({
    id: entry.id,
    contextWindow: entry.loaded_context_length,
    takesImages: entry.type === "vlm",
    callsTools: entry.capabilities?.includes("tool_use"),
  }));
}

const LlamaProperties = z.object({
  default_generation_settings: z.object({ n_ctx: TokenLimit }),
  modalities: lenient(z.object({ vision: Flag })),
});

/** A server with one model answers to any name. One that routes between models must not load one just to describe it. */
async function fetchFromLlamaCpp(
  root: Server,
  compatible: Server,
  signal: AbortSignal,
  only?: string,
): Promise<ListedModel[]> {
  const models: ListedModel[] = only ? [{ id: only }] : await fetchProviderList(compatible, signal);
  const [model] = models;
  if (!model || models.length > 1) return models;
  const query = new URLSearchParams({ model: model.id, autoload: "false" });
  const answer = await askServer(root, `props?${query.toString()}`, signal).catch(() => undefined);
  const properties = LlamaProperties.safeParse(answer).data;
  const contextWindow = properties?.default_generation_settings.n_ctx ?? model.contextWindow;
  return [{ ...model, contextWindow, takesImages: properties?.modalities?.vision }];
}
