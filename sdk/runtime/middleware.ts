// Middleware only shapes a run's session and answers its approvals. The one policy still decides, and deny wins.

import type { WorkspaceAccess } from "../../shared/protocol/agent";
import type { SpendCap } from "../../shared/protocol/model";
import type { Approver } from "../approver";
import type { SessionSettings } from "../session";

export interface Middleware {
  readonly name: string;
  readonly settings?: Pick<SessionSettings, "permissionMode" | "permissions" | "spendCap">;
  readonly workspaceAccess?: WorkspaceAccess;
  /** Asked in order, before the run's own approver. Nothing passes the question on. */
  readonly approve?: Approver;
}

export function policy(settings: Pick<SessionSettings, "permissionMode" | "permissions"> = {}): Middleware {
  return { name: "policy", settings };
}

/** Keeps the file tools in the workspace. A command is not confined by it. */
export function workspaceBoundary(): Middleware {
  return { name: "workspace-boundary", workspaceAccess: "workspace" };
}

/** For the session as a whole. */
export function budget(spendCap: SpendCap): Middleware {
  return { name: "budget", settings: { spendCap } };
}
