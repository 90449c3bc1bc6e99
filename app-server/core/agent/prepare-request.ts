import type { Draft } from "../../../shared/protocol/events";
import type { ToolDefinition } from "../../../shared/protocol/model";
import { textHead } from "../../../shared/util/truncate";
import type { Endpoint, ModelRequest } from "../../platform/models/request";
import { resultsToClear } from "../context/clear-results";
import { learnSecrets } from "../sessions/learn-secrets";
import { definitionOf } from "../tools/tool";
import type { Prompt } from "./conversation";
import type { ContextNote, Step, Toolset } from "./step";
import { buildToolset } from "./toolset";

/**
 * Everything in a request is logged first, so that the next request can repeat it byte for byte and hit the prompt
 * cache.
 */
export async function prepareRequest(step: Step, toolset: Toolset, endpoint: Endpoint): Promise<ModelRequest> {
  const { runner, state, conversation } = step;
  offerDeferredTools(step, toolset, endpoint);
  const prompt = promptFor(step, toolset);
  const notes = await notesOf(step, toolset);
  const drafts: Draft[] = [
    ...(prompt === conversation.prompt ? [] : [{ type: "prompt.prepared" as const, ...prompt }]),
    ...(await newNotes(step, notes)).map((note) => ({ type: "context.added" as const, ...note })),
    ...(await resultsToClear(step)),
  ];
  if (drafts.length) {
    await runner.append(() => drafts);
    for (const event of await runner.eventsAfter(conversation.seq)) conversation.add(event);
  }
  const { messages } = conversation;
  const imageData = await imagesFor(step, toolset, endpoint);
  return {
    ...(conversation.prompt ?? prompt),
    messages,
    imageData,
    effort: state.effort,
    shellFolder: state.shell?.folder,
    cacheKey: textHead(runner.sessionId, 64),
  };
}

/** The prompt and the notes that the next request would have. It logs neither. */
export async function pendingContext(step: Step): Promise<{ prompt: Prompt; notes: ContextNote[] }> {
  const { prompt, context } = step.conversation;
  if (prompt && context.size) return { prompt, notes: [...context].map(([key, text]) => ({ key, text })) };
  const toolset = await buildToolset(step);
  return { prompt: promptFor(step, toolset), notes: await notesOf(step, toolset) };
}

async function notesOf(step: Step, { contextSources }: Toolset): Promise<ContextNote[]> {
  return (await Promise.all(contextSources.map(async (source) => source(step)))).flat();
}

/** The notes whose text has changed. The log holds them masked, so they are compared in that form. */
async function newNotes({ services, state, conversation }: Step, notes: ContextNote[]): Promise<ContextNote[]> {
  const differing = notes.filter(({ key, text }) => conversation.context.get(key) !== text);
  if (!differing.length) return [];
  const masker = await learnSecrets(services, state, "top");
  return differing.filter(({ key, text }) => conversation.context.get(key) !== masker.mask(text));
}

/**
 * Adds a deferred tool to the prompt once a message or a call matches its `offeredAfter`. A model that would lose its
 * reasoning when a tool joins gets them all from the start.
 */
function offerDeferredTools({ conversation }: Step, toolset: Toolset, { rules }: Endpoint): void {
  const { messages, prompt, seq } = conversation;
  const latest = messages.slice(
    messages.findLastIndex((message) => message.seq <= toolset.checkedAtSeq && message.role === "assistant") + 1,
  );
  const texts = latest.flatMap((message) => {
    if (message.role === "assistant")
      return message.parts.flatMap((part) => (part.type === "toolCall" ? part.call.arguments : []));
    return message.role === "user" && message.origin !== "note" ? message.text : [];
  });
  toolset.checkedAtSeq = seq;
  for (const tool of toolset.deferred) {
    const isWanted =
      (rules.bindsReasoning && !prompt) ||
      prompt?.tools.some(({ name }) => name === tool.name) ||
      texts.some((text) => tool.offeredAfter?.test(text));
    if (isWanted && toolset.deferred.delete(tool)) toolset.isInPrompt = false;
  }
}

/**
 * Changing the prompt invalidates the provider's cache. So a removed tool stays in it, and only a new or changed tool
 * or agent replaces it.
 */
function promptFor({ agent: own, state, conversation: { prompt } }: Step, toolset: Toolset): Prompt {
  if (prompt && toolset.isInPrompt) return prompt;
  toolset.isInPrompt = true;
  const agent = state.agent ?? undefined;
  const tools = toolset.tools.filter((tool) => !toolset.deferred.has(tool)).map(definitionOf);
  const logged = new Map(prompt?.tools.map((tool) => [tool.name, tool]));
  const isKnown = (tool: ToolDefinition): boolean => JSON.stringify(logged.get(tool.name)) === JSON.stringify(tool);
  if (prompt && JSON.stringify(prompt.agent) === JSON.stringify(agent) && tools.every(isKnown)) return prompt;
  const system = [!agent?.standsAlone && agent?.promptMode !== "replace" && own.system.trim(), agent?.instructions]
    .filter(Boolean)
    .join("\n\n");
  return { system, tools, agent };
}

async function imagesFor(
  { services, conversation }: Step,
  { images }: Toolset,
  endpoint: Endpoint,
): Promise<Map<string, string>> {
  const data = new Map<string, string>();
  for (const { blobId } of endpoint.images === false ? [] : conversation.imagesFor(endpoint.ref)) {
    const base64 = images.get(blobId) ?? (await services.store.blobs.get(blobId)).toString("base64");
    images.set(blobId, base64);
    data.set(blobId, base64);
  }
  return data;
}
