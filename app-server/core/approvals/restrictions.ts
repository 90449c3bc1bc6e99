// Nobody watches a speculation or a run of `tiller eval`, so neither may reach beyond its own folder.

import type { SessionState } from "../../../shared/protocol/session";
import type { Layer } from "../../platform/settings/workspace-settings";

export const NOBODY_TO_ASK = "Nobody can be asked here. Stay within the working folder and the sandbox, or give up.";

export function isSealed({ kind, trial }: SessionState): boolean {
  return kind === "speculation" || Boolean(trial);
}

/** What would be asked is refused. A speculation that has been offered has the user's attention. */
export function isUnattended(state: SessionState): boolean {
  return Boolean(state.trial) || (isSealed(state) && state.speculation !== "offered");
}

export function sealed(layer: Layer, { trial }: SessionState): Layer {
  const permissions = layer.settings.permissions?.filter(({ behavior }) => behavior !== "allow");
  return { ...layer, settings: { ...layer.settings, permissions, sandbox: trial?.isSandboxed ?? true } };
}
