// A kind of session that runs with nobody watching can be confined to its own folder. See `KindSpec.restrictions`.

import type { SessionState } from "../../../shared/protocol/session";
import type { Layer } from "../../platform/settings/workspace-settings";
import type { Restrictions } from "../feature-rules";
import type { Services } from "../services";

export const NOBODY_TO_ASK = "Nobody can be asked here. Stay within the working folder and the sandbox, or give up.";

export function restrictionsOf({ features }: Services, state: SessionState): Restrictions | undefined {
  return features.kindOf(state).restrictions?.(state);
}

/** A restricted session gets none of the user's allow rules. */
export function restrictLayer(layer: Layer, { isSandboxed }: Restrictions): Layer {
  const permissions = layer.settings.permissions?.filter(({ behavior }) => behavior !== "allow");
  return { ...layer, settings: { ...layer.settings, permissions, sandbox: isSandboxed } };
}
