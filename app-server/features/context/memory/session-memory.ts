// Notes on a long session, taken in the background, so that a compaction has less to read and finishes sooner.

import type { Result } from "../../../../shared/protocol/methods";
import type { SessionState } from "../../../../shared/protocol/session";
import { askCheapModel } from "../../../core/agent/call-model";
import { summaryEntry, type Conversation } from "../../../core/agent/conversation";
import { summaryRequest } from "../../../core/context/summarise";
import type { Services } from "../../../core/services";
import { withoutSecrets } from "../../../platform/secrets/masker";

const MAX_MATERIAL_TOKENS = 60_000;

export async function describeNotes(services: Services, sessionId: string): Promise<Result<"session/memory">> {
  const { conversation, prompt } = await read(services, sessionId);
  const memory = memoryOf(conversation);
  return { memory, prompt, summaryMessage: memory && summaryEntry(memory.notes).text };
}

export function extractNotes(services: Services, sessionId: string): Promise<Result<"session/extractMemory">> {
  return services.locks.run(`notes of ${sessionId}`, async () => {
    const { state, conversation, prompt } = await read(services, sessionId);
    const isNew = conversation.messages.some(
      ({ seq, origin }) => origin !== "note" && seq > (conversation.memory?.upToSeq ?? 0),
    );
    if (!isNew) return { extracted: false, memory: memoryOf(conversation) };
    const notes = withoutSecrets(await askCheapModel(services, sessionId, prompt.system, prompt.text));
    const memory = { notes, upToSeq: state.seq };
    // Notes taken before a rewind would describe work that has been undone, so they are dropped.
    const { events } = await services.log.append(sessionId, ({ rewinds }) =>
      rewinds.length === state.rewinds.length ? [{ type: "memory.extracted", ...memory }] : [],
    );
    return events.length ? { extracted: true, memory } : { extracted: false, memory: null };
  });
}

async function read(
  { log, conversations }: Services,
  sessionId: string,
): Promise<{ state: SessionState; conversation: Conversation; prompt: { system: string; text: string } }> {
  const state = await log.state(sessionId);
  const conversation = await conversations.read(state);
  const room = Math.min(MAX_MATERIAL_TOKENS, (state.context.window ?? Infinity) / 2);
  return { state, conversation, prompt: summaryRequest(conversation.withMemory(conversation.messages), room) };
}

function memoryOf({ memory }: Conversation): Result<"session/memory">["memory"] {
  return memory ? { notes: memory.notes, upToSeq: memory.upToSeq } : null;
}
