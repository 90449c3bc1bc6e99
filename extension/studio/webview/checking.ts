// After each change of the draft: the host keeps it, and the server says what is wrong with it.

import { messageOf } from "../../../shared/protocol/errors";
import type { Draft } from "../messages";
import { host } from "./host";
import { attempt, getPage, isUnsaved, setPage, subscribe } from "./store";

const PAUSE_MS = 200;

export function previousNameOf({ base }: Draft): string | undefined {
  return base && base.scope !== "builtIn" ? base.name : undefined;
}

export function checkAfterChanges(): void {
  let seen = getPage();
  let timer: number | undefined;
  subscribe(() => {
    const before = seen;
    const { draft, list, openings, cwd } = (seen = getPage());
    if (draft === before.draft && list === before.list) return;
    if (openings !== before.openings && before.draft && isUnsaved(before.draft))
      attempt(host.request("definition/check", { cwd, definition: before.draft.original, isUnsaved: false }));
    if (draft !== before.draft) attempt(host.keepDraft(isUnsaved(draft) ? draft : null));
    window.clearTimeout(timer);
    timer = window.setTimeout(() => void check(), openings === before.openings ? PAUSE_MS : 0);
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
