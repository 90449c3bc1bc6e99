// After each change to the draft, this has the extension store it and the server validate it.

import { messageOf } from "../../../shared/protocol/errors";
import type { Draft } from "../messages";
import { host } from "./host";
import { attempt, getPage, isUnsaved, setPage, subscribe } from "./store";

const DEBOUNCE_MS = 200;

export function previousNameOf({ base }: Draft): string | undefined {
  return base && base.scope !== "builtIn" ? base.name : undefined;
}

export function validateAfterChanges(): void {
  let seen = getPage();
  let timer: number | undefined;
  subscribe(() => {
    const before = seen;
    seen = getPage();
    const { draft, list, openCount, cwd } = seen;
    if (draft === before.draft && list === before.list) return;
    if (openCount !== before.openCount && before.draft && isUnsaved(before.draft))
      attempt(host.request("definition/check", { cwd, definition: before.draft.original, isUnsaved: false }));
    if (draft !== before.draft) attempt(host.storeDraft(isUnsaved(draft) ? draft : null));
    window.clearTimeout(timer);
    timer = window.setTimeout(() => void check(), openCount === before.openCount ? DEBOUNCE_MS : 0);
  });
}

async function check(): Promise<void> {
  const { cwd, draft, proposal } = getPage();
  if (!draft || proposal) return;
  const params = {
    cwd,
    definition: draft.definition,
    previousName: previousNameOf(draft),
    isUnsaved: isUnsaved(draft),
  };
  const result = await host
    .request("definition/check", params)
    .catch((error: unknown) => ({ problems: [{ kind: "invalidDefinition" as const, message: messageOf(error) }] }));
  if (getPage().draft === draft) setPage(result);
}
