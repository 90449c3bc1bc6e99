import type { SessionState } from "../../../shared/protocol/session";
import type { Services } from "../services";
import type { PolicyContext } from "./policy";

/** Project rules come from the user's folder, which the agent in a worktree cannot change. */
export async function policyContextOf(
  { settings, environments }: Pick<Services, "settings" | "environments">,
  { cwd, workDir, worktree, permissionMode, permissions, environment }: SessionState,
): Promise<PolicyContext> {
  const [user, project] = await Promise.all([settings.user(), settings.project(environments[environment], cwd)]);
  const rules = [...(user.settings.permissions ?? []), ...project.rules, ...permissions];
  return { cwd, workDir, worktree, permissionMode, rules };
}
