// Auto mode runs a project's code unasked, so it holds only in folders that the user trusts.

import type { PermissionMode } from "../../../shared/protocol/permissions";
import type { SessionState } from "../../../shared/protocol/session";
import { foldersOf } from "../../../shared/state/session";
import type { Services } from "../services";

/** The mode that the policy goes by. Where Auto does not hold, that is Ask. */
export async function modeInForce({ workspaces }: Services, state: SessionState): Promise<PermissionMode> {
  const { permissionMode } = state;
  return permissionMode === "auto" && !(await workspaces.areTrusted(foldersOf(state))) ? "default" : permissionMode;
}

/** The mode in which a person's new chat starts. A script's session starts in Ask, wherever it is. */
export async function modeOfNewChat({ settings, workspaces }: Services, folders: string[]): Promise<PermissionMode> {
  const chosen = (await settings.user()).settings.permissionMode;
  return chosen ?? (folders.length && (await workspaces.areTrusted(folders)) ? "auto" : "default");
}
