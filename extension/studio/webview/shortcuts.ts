import { save } from "./actions";
import { redo, undo } from "./history";
import { attempt, canSave, getPage } from "./store";

export function listenForShortcuts(): void {
  document.addEventListener("keydown", (event) => {
    if (!(event.ctrlKey || event.metaKey) || event.altKey) return;
    const key = event.key.toLowerCase();
    // Text that is not yet part of the draft has the browser's own undo.
    const hasOwnUndo = (event.target as Element).matches("[data-own-undo]");
    if (key === "s" && !event.shiftKey) saveIfPossible();
    else if (key === "z" && !event.shiftKey && !hasOwnUndo) undo();
    else if ((key === "z" || key === "y") && !hasOwnUndo) redo();
    else return;
    event.preventDefault();
    // Otherwise the editor would also run its own command for this key.
    event.stopPropagation();
  });
}

function saveIfPossible(): void {
  const { draft } = getPage();
  if (draft && canSave(draft)) attempt(save());
}
