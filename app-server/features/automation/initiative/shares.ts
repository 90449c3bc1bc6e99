// A share is something that initiative wants to tell or ask the user.

import type { Intent } from "../../../../shared/features/initiative/coordinators/initiative-config";
import type { InitiativeAction, Share, Suggestion } from "../../../../shared/features/initiative/protocol";
import type { Services } from "../../../core/services";
import { holdsSecret } from "../../../platform/secrets/formats";
import type { Store } from "../../../platform/store/store";
import { ensureRouter, appendToRouter } from "../../agents/router";
import { recordOf, saveRecord } from "./records";

const KEPT_SHARES = 200;
const MAX_CHARACTERS = 1500;

export function violationsIn({ title, text }: Intent): string[] {
  return [
    ...(holdsSecret(`${title}\n${text}`)
      ? ["It seems to hold a secret. Say where that is kept, and not what it is."]
      : []),
    ...(text.length > MAX_CHARACTERS ? [`It is over ${MAX_CHARACTERS} characters.`] : []),
  ];
}

/**
 * A share of the level `chat` or `notification` goes to the Router's conversation. Any other waits in the project's
 * list until it is read.
 */
export async function deliverShare(services: Services, share: Share, suggestion?: Suggestion): Promise<void> {
  const { project, level } = share;
  const goesToRouter = level === "chat" || level === "notification";
  if (goesToRouter) await ensureRouter(services);
  await services.log.transact(async (batch) => {
    if (suggestion) await saveSuggestion(batch.store, project, suggestion);
    if (goesToRouter) return appendToRouter(batch, [{ type: "initiative.shared", share }]);
    const inbox = [
      { ...share, at: Date.now(), isRead: false },
      ...((await recordOf(batch.store, project, "inbox")) ?? []),
    ];
    await saveRecord(batch.store, project, "inbox", inbox.slice(0, KEPT_SHARES));
  });
}

export function suggestionOf({ id, kind, title, text, level, reason, at }: InitiativeAction): Suggestion {
  return { id, kind: kind === "learn" ? "share" : kind, title, text, level, reason, at };
}

/** Open questions are kept beyond the limit, because they wait in Needs You. */
export async function saveSuggestion(locked: Store, project: string, suggestion: Suggestion): Promise<void> {
  const others = ((await recordOf(locked, project, "suggestions")) ?? []).filter(({ id }) => id !== suggestion.id);
  const kept = [suggestion, ...others].filter((one, index) => index < KEPT_SHARES || isOpenQuestion(one));
  await saveRecord(locked, project, "suggestions", kept);
}

export function isOpenQuestion({ kind, response }: Suggestion): boolean {
  return kind === "ask" && !response;
}

export function markRead({ store }: Services, project: string, shareIds: string[] | undefined): Promise<void> {
  return store.write(async (locked) => {
    const inbox = await recordOf(locked, project, "inbox");
    const marked = inbox?.map((item) =>
      shareIds?.includes(item.shareId) === false ? item : { ...item, isRead: true },
    );
    if (marked) await saveRecord(locked, project, "inbox", marked);
  });
}
