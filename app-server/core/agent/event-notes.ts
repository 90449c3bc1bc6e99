import type { SessionEvent } from "../../../shared/protocol/events";
import { firstOf } from "../../../shared/state/wording";

const MAX_PATHS = 50;
const REREAD = "Read a file again before you rely on it.";

/** What the model is told of what happens between its steps, such as the user's changes to its work. */
export function newsOf(event: SessionEvent): string | undefined {
  const paths = "paths" in event ? firstOf(event.paths, MAX_PATHS).join(", ") : "";
  switch (event.type) {
    case "changes.discarded":
      return event.dropped
        ? `The user dropped these changes of yours. Do not make them again unless asked. ${REREAD}\n${event.dropped}`
        : `The user discarded your changes to: ${paths}. ${REREAD}`;
    case "changes.undone":
      return event.what === "discard" ? `The user brought back your discarded changes to: ${paths}.` : undefined;
    case "checkpoint.restored":
      if (event.scope === "files")
        return paths ? `The user put these files back to a checkpoint: ${paths}. ${REREAD}` : undefined;
      return event.scope === "conversation"
        ? `The user rewound this conversation and left the files alone, so they may hold later changes. ${REREAD}`
        : undefined;
    case "file.revealed":
      return `The user has revealed ${event.name} to you. Read it again to see the values behind its masks.`;
    case "initiative.shared":
      return `On its own initiative, Tiller has told the user about ${event.share.project}: ${event.share.text}`;
    default:
      return undefined;
  }
}
