// What the model reads for a message or an event. The features' folds supply the wording for their own.

import { featureFolds } from "../../../shared/features/folds";
import type { SessionEvent } from "../../../shared/protocol/events";
import type { Message } from "../../../shared/protocol/turn";
import { tagged } from "../../../shared/state/tagged";

/** Tells the model of an event between its steps, such as the user's changes to its work. */
export function noteForModel(event: SessionEvent): string | undefined {
  return featureFolds.map((fold) => fold.noteForModel?.(event)).find(Boolean);
}

export function messageForModel(message: Message): string {
  const ofFeature = featureFolds.map((fold) => fold.messageForModel?.(message)).find(Boolean);
  if (ofFeature) return ofFeature;
  const { source, from, outcome, text, expansion, attachments } = message;
  if (source === "task") return tagged("notification", { from: from?.name, outcome }, text);
  if (source === "tiller") return tagged("message", { from: "Tiller" }, expansion ?? text);
  const attached = attachments.map(({ path, lines, text, comment }) =>
    [tagged("attachment", { path, lines }, text), ...(comment ? [`My comment on those lines: ${comment}`] : [])].join(
      "\n",
    ),
  );
  const words = source === "agent" ? tagged("message", { from: from?.name }, text) : (expansion ?? text);
  return [...attached, words].filter(Boolean).join("\n\n");
}
