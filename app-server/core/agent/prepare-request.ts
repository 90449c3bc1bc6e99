import { isDeepStrictEqual } from "node:util";
import type { Draft } from "../../../shared/protocol/events";
import type { ToolDefinition } from "../../../shared/protocol/model";
import { textHead } from "../../../shared/util/truncate";
import type { Endpoint, ModelRequest } from "../../platform/models/request";
import { resultsToClear } from "../context/clear-results";
import { learnSecrets } from "../sessions/learn-secrets";
import { definitionOf } from "../tools/tool";
import type { Prompt } from "./conversation";
import type { ContextNote, Step, Toolset } from "./step";

/** All that a request carries is logged first, so the next one can repeat it byte for byte. */
export async function prepareRequest(step: Step, toolset: Toolset, endpoint: Endpoint): Promise<ModelRequest> {
  const { runner, state, conversation } = step;
  offerRareTools(step, toolset);
  const prompt = promptFor(step, toolset);
  const notes = (await Promise.all(toolset.contextSources.map(async (source) => source(step)))).flat();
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
    cacheKey: textHead(runner.sessionId, 64),
  };
}

/** The log has each note as it was masked, so that is the form to compare. */
async function newNotes({ services, state, conversation }: Step, notes: ContextNote[]): Promise<ContextNote[]> {
  const differing = notes.filter(({ key, text }) => conversation.context.get(key) !== text);
  if (!differing.length) return [];
  const masker = await learnSecrets(services, state, "top");
  return differing.filter(({ key, text }) => conversation.context.get(key) !== masker.mask(text));
}

function offerRareTools({ conversation }: Step, toolset: Toolset): void {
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
      prompt?.tools.some(({ name }) => name === tool.name) || texts.some((text) => tool.offeredAfter?.test(text));
    if (isWanted && toolset.deferred.delete(tool)) toolset.isInPrompt = false;
  }
}

/** A new prompt costs the whole cache, so a tool that has gone stays in it: only a new or changed one is worth that. */
function promptFor({ agent: own, state, conversation: { prompt } }: Step, toolset: Toolset): Prompt {
  if (prompt && toolset.isInPrompt) return prompt;
  toolset.isInPrompt = true;
  const agent = state.agent ?? undefined;
  const tools = toolset.tools.filter((tool) => !toolset.deferred.has(tool)).map(definitionOf);
  const logged = new Map(prompt?.tools.map((tool) => [tool.name, tool]));
  const isKnown = (tool: ToolDefinition): boolean => isDeepStrictEqual(logged.get(tool.name), tool);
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
    for (const map of [images, data]) map.set(blobId, base64);
  }
  return data;
}
