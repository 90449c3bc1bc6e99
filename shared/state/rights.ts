import { WorkspaceAccess } from "../protocol/agent";
import type { PermissionMode } from "../protocol/permissions";

const MODES_BY_WIDTH: PermissionMode[] = ["plan", "default", "acceptEdits", "auto", "bypassPermissions"];

export function narrowestMode(first: PermissionMode, ...limits: (PermissionMode | undefined)[]): PermissionMode {
  return MODES_BY_WIDTH.find((mode) => mode === first || limits.includes(mode)) ?? first;
}

export function narrowestAccess(...limits: (WorkspaceAccess | undefined)[]): WorkspaceAccess | undefined {
  return WorkspaceAccess.options.find((access) => limits.includes(access));
}
