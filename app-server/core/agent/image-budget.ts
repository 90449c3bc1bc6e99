import type { ModelMessage } from "../../platform/models/request";

/** Anthropic takes 100 images in a request, and Gemini 20 MB in all, which 14 MB fill in base64. */
const MAX_IMAGES = 100;
const MAX_BYTES = 14_000_000;

export const IMAGES_DROPPED = "(Its images are no longer shown, to make room for newer ones.)";

/**
 * The oldest messages, whose images a request has no room for. Dropping any costs the prompt cache, so half of the room
 * is freed at once.
 */
export function messagesOverImageBudget(messages: readonly ModelMessage[]): Set<ModelMessage> {
  const older = new Set<ModelMessage>();
  let count = 0;
  let bytes = 0;
  for (const message of messages.toReversed()) {
    if (message.role === "assistant" || !message.images?.length) continue;
    const isNewest = count === 0;
    count += message.images.length;
    bytes += message.images.reduce((sum, image) => sum + (image.bytes ?? 0), 0);
    if (!isNewest && (count > MAX_IMAGES / 2 || bytes > MAX_BYTES / 2)) older.add(message);
  }
  return count > MAX_IMAGES || bytes > MAX_BYTES ? older : new Set();
}
