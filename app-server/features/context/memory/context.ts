import { foldersOf } from "../../../../shared/state/session";
import { showNotice, type ContextSource } from "../../../core/agent/step";
import type { MemoryLibraries } from "./libraries";

export const DEFAULT_LIMIT = 5;
export const DEFAULT_MAX_TOKENS = 2000;

/**
 * Searches the memories once for each new message. The results are appended to the conversation, so the prompt cache
 * still hits.
 */
export function memoryContext(libraries: MemoryLibraries): ContextSource {
  let searchedUpToSeq = 0;
  return async (step) => {
    const { services, state, conversation, runner } = step;
    const fresh = conversation.requests.filter(({ seq }) => seq > searchedUpToSeq);
    searchedUpToSeq = fresh.at(-1)?.seq ?? searchedUpToSeq;
    const library = fresh.length ? await libraries.of(foldersOf(state), state.agent) : undefined;
    if (!library) return [];
    for (const problem of library.problems.slice(0, DEFAULT_LIMIT)) await showNotice(step, problem);

    const { withinBudget } = await import("./library");
    const { maxTokens = DEFAULT_MAX_TOKENS } = (await services.settings.user()).settings.memory ?? {};
    // A message's own words come after its attachments.
    const query = fresh.map(({ text }) => text.replace(/^[^]*<\/attachment>/, "")).join("\n");
    const found = new Set([...library.all.filter(({ always }) => always), ...library.search(query, DEFAULT_LIMIT)]);
    const used = withinBudget([...found], maxTokens);
    const isUnanswered = conversation.messages.every(({ role, seq }) => role !== "assistant" || seq < searchedUpToSeq);
    if (used.length && isUnanswered)
      await runner.append(() => [
        { type: "memory.used", memories: used.map(({ name, path, title }) => ({ name, path, title })) },
      ]);
    return used.map(({ name, content }) => ({ key: `memory ${name}`, text: content }));
  };
}
