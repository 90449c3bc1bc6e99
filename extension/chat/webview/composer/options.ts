// The mode, model and effort: those of the chat's session, or those with which a new chat will start.

import type { PermissionMode } from "../../../../shared/protocol/permissions";
import { isCoordinator } from "../../../../shared/state/view";
import type { Options } from "../../messages";
import { host } from "../host";
import { focusComposer, getChat, setChat, type ChatState } from "../store";

/** Bypass is left out, so that a slip of the finger cannot turn the approvals off. */
const CYCLED_MODES: PermissionMode[] = ["default", "acceptEdits", "plan", "auto"];

/** The mode that is on its way to the server, from which a quick second key press goes on. */
let requested: PermissionMode | undefined;

export function modeOf({ view, options, chatMode }: ChatState): PermissionMode {
  return view?.state.permissionMode ?? options.permissionMode ?? chatMode ?? "default";
}

export function modelOf({ view, options, defaults }: ChatState): string {
  return (view ? view.state.model : options.model) ?? defaults?.model ?? "";
}

/** The Router's mode is that of its workers. Any other conversation that only directs others has none. */
export function hasMode({ view }: ChatState): boolean {
  return !view || view.state.kind === "router" || !isCoordinator(view.state);
}

export async function choose(changes: Options): Promise<void> {
  const { view, options } = getChat();
  if (view) await host.request("session/update", { sessionId: view.state.sessionId, ...changes });
  else setChat({ options: { ...options, ...changes } });
}

export async function chooseModel(typed = ""): Promise<void> {
  const choice = await host.pickModel(modelOf(getChat()), typed);
  if (choice === "setUp") return setChat({ isSettingUp: true });
  if (choice) await choose(choice);
  focusComposer();
}

export async function cycleMode(): Promise<void> {
  const chat = getChat();
  const modes = CYCLED_MODES.filter((mode) => mode !== "auto" || chat.isTrusted);
  const permissionMode = modes[(modes.indexOf(requested ?? modeOf(chat)) + 1) % modes.length];
  requested = permissionMode;
  await choose({ permissionMode }).finally(() => {
    if (requested === permissionMode) requested = undefined;
  });
}
