import type { SessionState } from "../../../shared/protocol/session";
import { foldersOf } from "../../../shared/state/session";
import { rulesOf, type Layer } from "../../platform/settings/workspace-settings";
import type { Services } from "../services";
import type { PolicyContext } from "./rules";
import { loadSecrecy } from "./secrets";

/** A folder's settings come from the user's own copy, which the agent in a worktree cannot change. */
export async function layersOf({ workspaces, environments }: Services, state: SessionState): Promise<Layer[]> {
  const layers = await workspaces.layers(environments[state.environment], foldersOf(state));
  return state.kind === "speculation" ? layers.map(sealed) : layers;
}

/** Nobody asked for a speculation, so no rule lets it reach beyond its worktree. */
function sealed(layer: Layer): Layer {
  const permissions = layer.settings.permissions?.filter(({ behavior }) => behavior !== "allow");
  return { ...layer, settings: { ...layer.settings, permissions, sandbox: true } };
}

export async function policyContextOf(
  services: Services,
  state: SessionState,
  layers: Layer[],
): Promise<PolicyContext> {
  const { cwd, workDir, worktree, roots, permissionMode, permissions } = state;
  const { workspaces, files, settings } = services;
  const environment = services.environments[state.environment];
  return {
    ...{ cwd, workDir, worktree, roots, permissionMode, workspaceAccess: state.agent?.workspaceAccess },
    rules: [...rulesOf(layers), ...permissions.map((rule) => ({ ...rule, source: "this session" }))],
    own: await settings.realPaths(),
    secrecyOf: await loadSecrecy(environment, files, await workspaces.folders(environment, foldersOf(state))),
  };
}
