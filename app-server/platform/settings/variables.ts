import { TillerError } from "../../../shared/protocol/errors";
import { PermissionMode } from "../../../shared/protocol/permissions";
import type { Settings } from "./schema";

export function settingsFromVariables(variables: NodeJS.ProcessEnv): Pick<Settings, "model" | "permissionMode"> {
  const { TILLER_MODEL: model, TILLER_PERMISSION_MODE: mode } = variables;
  const permissionMode = PermissionMode.options.find((name) => name.toLowerCase() === mode?.toLowerCase());
  if (mode && !permissionMode) {
    const choices = PermissionMode.options.join(", ");
    throw new TillerError("invalidSettings", `TILLER_PERMISSION_MODE is "${mode}". Use one of ${choices}.`);
  }
  return { ...(model && { model }), ...(permissionMode && { permissionMode }) };
}
