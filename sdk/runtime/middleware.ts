// Middleware only configures a run's session and answers its approvals. The server's policy still decides, and a deny
// rule wins.

import type { WorkspaceAccess } from "../../shared/protocol/agent";
import type { SpendCap } from "../../shared/protocol/model";
import type { Approver } from "../approver";
import type { SessionSettings } from "../session";

export interface Middleware {
  readonly name: string;
  readonly settings?: Pick<SessionSettings, "permissionMode" | "permissions" | "spendCap">;
  readonly workspaceAccess?: WorkspaceAccess;
  /**
   * Middleware is asked in order, before the run's own approver. Returning undefined passes the approval to the next.
   */
  readonly approve?: Approver;
}

export function policy(settings: Pick<SessionSettings, "permissionMode" | "permissions"> = {}): Middleware {
  return { name: "policy", settings };
}

/** Keeps the file tools in the workspace. A command is not confined by it. */
export function workspaceBoundary(): Middleware {
  return { name: "workspace-boundary", workspaceAccess: "workspace" };
}

/** Caps the spend of the whole session, and not of each run. */
export function budget(spendCap: SpendCap): Middleware {
  return { name: "budget", settings: { spendCap } };
}
