import type { SessionState } from "../../../shared/protocol/session";
import { foldersOf } from "../../../shared/state/session";
import { rulesOf, type Layer } from "../../platform/settings/workspace-settings";
import type { Services } from "../services";
import { modeInForce } from "./mode";
import { restrictionsOf, restrictLayer } from "./restrictions";
import type { PolicyContext } from "./rules";
import { loadSecrecy } from "./secrets";

/**
 * The settings that apply to a session. They are read from the user's own checkout, which an agent in a worktree cannot
 * change.
 */
export async function layersOf(services: Services, state: SessionState): Promise<Layer[]> {
  const { workspaces, environment } = services;
  const layers = await workspaces.layers(environment, foldersOf(state));
  const restrictions = restrictionsOf(services, state);
  return restrictions ? layers.map((layer) => restrictLayer(layer, restrictions)) : layers;
}

export async function policyContextOf(
  services: Services,
  state: SessionState,
  layers: Layer[],
): Promise<PolicyContext> {
  const { cwd, workDir, worktree, roots, permissions } = state;
  const { workspaces, files, settings, environment } = services;
  const own = await settings.realPaths();
  // In a pattern, a star would be a wildcard.
  const ownCommands = services.features.turn
    .ownCommands(state)
    .filter((command) => !command.includes("*"))
    .map((pattern) => ({ toolName: "Bash", pattern, behavior: "allow" as const, source: "this session's check" }));
  return {
    cwd,
    workDir,
    worktree,
    roots,
    permissionMode: await modeInForce(services, state),
    workspaceAccess: state.agent?.workspaceAccess,
    rules: [...rulesOf(layers), ...permissions.map((rule) => ({ ...rule, source: "this session" })), ...ownCommands],
    own,
    hidden: services.features.hiddenPaths(state, own.home),
    secrecyOf: await loadSecrecy(environment, files, await workspaces.folders(environment, foldersOf(state))),
  };
}

/** Tells whether the session's tool of this name may show a file. */
export async function readableIn(
  services: Services,
  state: SessionState,
  toolName: string,
): Promise<(path: string) => boolean> {
  const { readableFilter } = await import("./policy");
  return readableFilter(toolName, await policyContextOf(services, state, await layersOf(services, state)));
}
