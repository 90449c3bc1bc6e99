// Every change to the draft, with undo and redo.

import type { Definition } from "../../../shared/features/graphs/definitions";
import { getPage, setPage } from "./store";

const MAX_UNDO_STEPS = 200;

let lastTyped: { field: Element | null; result: Definition } | undefined;

export function edit(definition: Definition): void {
  const { draft, past, proposal } = getPage();
  if (!draft || proposal) return;
  const field = document.activeElement?.matches("input, textarea") ? document.activeElement : null;
  // Consecutive keystrokes in one field make one undo step.
  const isSameStep = field !== null && lastTyped?.field === field && lastTyped.result === draft.definition;
  lastTyped = { field, result: definition };
  setPage({
    draft: { ...draft, definition },
    past: isSameStep ? past : [...past, draft.definition].slice(-MAX_UNDO_STEPS),
    future: [],
  });
}

export function undo(): void {
  const { draft, past, future } = getPage();
  const definition = past.at(-1);
  if (draft && definition)
    setPage({ draft: { ...draft, definition }, past: past.slice(0, -1), future: [draft.definition, ...future] });
}

export function redo(): void {
  const { draft, past, future } = getPage();
  const [definition, ...later] = future;
  if (draft && definition)
    setPage({ draft: { ...draft, definition }, past: [...past, draft.definition], future: later });
}
