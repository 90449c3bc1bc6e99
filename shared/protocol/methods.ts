import type * as z from "zod";
import { agentMethods } from "./agent";
import { approvalMethods } from "./approval";
import { centerMethods } from "../features/center/protocol";
import { checkpointMethods } from "../features/checkpoints/protocol";
import { commandMethods } from "./command";
import { contextMethods } from "./context";
import { assistantMethods, definitionMethods } from "../features/graphs/definitions";
import { diffMethods } from "../features/review/protocol";
import { editorMethods } from "./editor";
import { evalMethods } from "../features/eval/protocol";
import { fileMethods } from "../features/mentions/protocol";
import { goalMethods } from "../features/goals/protocol";
import { initiativeMethods } from "../features/initiative/protocol";
import { jobMethods } from "../features/remote-jobs/protocol";
import { loanMethods } from "./client-resources";
import { machineMethods } from "../features/machines/protocol";
import { mcpMethods } from "../features/mcp/protocol";
import { buddyMethods, dreamMethods, memoryMethods, ruleMethods } from "../features/memory/protocol";
import { modelMethods } from "./model";
import { proposalMethods } from "./proposal";
import { routerMethods, watchdogMethods } from "../features/router/protocol";
import { runMethods } from "../features/graphs/runs";
import { serverMethods } from "./server";
import { sessionMethods, type notifications } from "./session";
import { spendMethods } from "./spend";
import { taskMethods } from "./task";
import { treeMethods } from "../features/tree/protocol";
import { triggerMethods } from "../features/triggers/protocol";
import { turnMethods } from "./turn";
import { worktreeMethods } from "./worktree";

export const methods = {
  ...serverMethods,
  ...sessionMethods,
  ...turnMethods,
  ...approvalMethods,
  ...diffMethods,
  ...worktreeMethods,
  ...checkpointMethods,
  ...treeMethods,
  ...centerMethods,
  ...modelMethods,
  ...fileMethods,
  ...contextMethods,
  ...commandMethods,
  ...mcpMethods,
  ...editorMethods,
  ...loanMethods,
  ...goalMethods,
  ...spendMethods,
  ...evalMethods,
  ...jobMethods,
  ...agentMethods,
  ...taskMethods,
  ...proposalMethods,
  ...memoryMethods,
  ...ruleMethods,
  ...dreamMethods,
  ...buddyMethods,
  ...initiativeMethods,
  ...definitionMethods,
  ...runMethods,
  ...assistantMethods,
  ...routerMethods,
  ...triggerMethods,
  ...watchdogMethods,
  ...machineMethods,
};

export type Method = keyof typeof methods;
export type Params<M extends Method> = z.infer<(typeof methods)[M]["params"]>;
export type Result<M extends Method> = z.infer<(typeof methods)[M]["result"]>;

export type Notification = keyof typeof notifications;
export type Payload<N extends Notification> = z.infer<(typeof notifications)[N]>;
