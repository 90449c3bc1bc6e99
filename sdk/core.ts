// The entry point `tiller/core`, with the types that describe the runtime's agents and runs.

import type { TurnResult } from "../shared/client/turn-collector";
import type { Effort, Usage } from "../shared/protocol/model";
import type { ApprovalRequest } from "./approver";
import type { Tool } from "./tools";

export { TillerError } from "../shared/protocol/errors";
export type { ApprovalRequest, Approver, Decision } from "./approver";
export { tool, type Tool, type ToolContext } from "./tools";
export type { RunEvent } from "./turn-stream";

export interface ModelChoice {
  /** The `id` of a provider in the registry. */
  provider: string;
  model: string;
}

export interface AgentSpec {
  readonly id: string;
  readonly name: string;
  /** The whole system prompt. */
  readonly instructions: string;
  readonly model?: ModelChoice;
  readonly effort?: Effort;
  /** The agent's own tools, or the names of the runtime's tools. Default: none. */
  readonly tools?: readonly (Tool | string)[];
}

/** Plain JSON, from which an interrupted run can be resumed in any process that has the same store. */
export interface RunState {
  status: "pending" | "running" | "interrupted" | "completed" | "cancelled" | "failed";
  tenantId: string;
  /** Null until the run has a session. */
  sessionId: string | null;
  turnId: string | null;
  workspaceId: string | null;
  /** The approvals that the run waits for. */
  interruptions: ApprovalRequest[];
}

export interface RunResult {
  status: "completed" | "interrupted" | "cancelled";
  /** The last reply. */
  output: string;
  toolCalls: TurnResult["toolCalls"];
  usage: Usage;
  sessionId: string;
  /** Pass this to the next run, which is then refused if the session has changed meanwhile. */
  revision: number;
  interruptions: ApprovalRequest[];
  state: RunState;
}
