// The SDK's main entry point, which programs import as "tiller".

import type { Client } from "../shared/client/client";
import { Link } from "./link";

export { Client } from "../shared/client/client";
export { followSession } from "../shared/client/follow";
export { runGoal, runTurn } from "../shared/client/run-turn";
export type { TurnResult } from "../shared/client/turn-collector";
export type { Approval } from "../shared/protocol/approval";
export type { PermissionMode, Rule } from "../shared/protocol/permissions";
export { TillerError, type ErrorKind } from "../shared/protocol/errors";
export type { SessionEvent } from "../shared/protocol/events";
export type { Method, Params, Result } from "../shared/protocol/methods";
export { createAgentSdk, type AgentSdk, type AgentSdkOptions, type SessionInfo } from "./agent-sdk";
export { InitiativeCoordinator, type InitiativeOptions } from "./coordinators";
export {
  EvolutionCoordinator,
  type EvolutionOptions,
  type EvolutionState,
} from "../shared/features/initiative/coordinators/evolution";
export type { InitiativePolicy, InitiativeState } from "../shared/features/initiative/coordinators/initiative-config";
export {
  LearningCoordinator,
  type LearningOptions,
  type LearningState,
} from "../shared/features/initiative/coordinators/learning";
export type { Candidate, InitiativeAction, InitiativeDecision } from "../shared/features/initiative/protocol";
export type { ApprovalRequest, Approver, Decision } from "./approver";
export type { AgentSession, SendOptions } from "./session";
export type { Goal } from "../shared/features/goals/protocol";
export type { TaskInfo, TaskResult } from "./tasks";
export type { Memory } from "../shared/features/memory/protocol";
export type { Proposal } from "../shared/protocol/proposal";
export type { DreamResult } from "./memory";
export type { Team } from "./swarm";
export { tool, type NamedAgent, type Skill, type Tool, type ToolContext } from "./tools";
export type { RunEvent, TurnStream } from "./turn-stream";
export { createGitWorktreeWorkspace, createTempWorkspace, createWorkspace, type Workspace } from "./workspaces";

export interface OpenClient {
  client: Client;
  /** Resolves when the turns that this server runs have ended or parked. */
  idle(): Promise<void>;
  /** Rejects when the server has gone. */
  lost: Promise<never>;
  close(): Promise<void>;
}

/**
 * Opens a plain protocol client on the user's store. `variables` override the process's environment. Call `close` when
 * done.
 */
export async function connect(variables: Record<string, string | undefined> = {}): Promise<OpenClient> {
  const link = await Link.open({ variables });
  const { client, lost } = link;
  // This keeps the process alive until the client is closed.
  link.during(() => lost).catch(() => undefined);
  return {
    client,
    lost,
    idle: async () => {
      await client.request("server/idle", {});
    },
    close: () => link.close(),
  };
}
