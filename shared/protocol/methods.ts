import type * as z from "zod";
import { agentMethods } from "./agent";
import { approvalMethods } from "./approval";
import { centerMethods } from "./center";
import { checkpointMethods } from "./checkpoint";
import { commandMethods } from "./command";
import { contextMethods } from "./context";
import { assistantMethods, definitionMethods } from "./definition";
import { diffMethods } from "./diff";
import { editorMethods } from "./editor";
import { evalMethods } from "./eval";
import { fileMethods } from "./file";
import { goalMethods } from "./goal";
import { initiativeMethods } from "./initiative";
import { jobMethods } from "./job";
import { loanMethods } from "./loan";
import { machineMethods } from "./machine";
import { mcpMethods } from "./mcp";
import { buddyMethods, dreamMethods, memoryMethods, ruleMethods } from "./memory";
import { modelMethods } from "./model";
import { proposalMethods } from "./proposal";
import { routerMethods, watchdogMethods } from "./router";
import { runMethods } from "./run";
import { serverMethods } from "./server";
import { sessionMethods, type notifications } from "./session";
import { spendMethods } from "./spend";
import { taskMethods } from "./task";
import { treeMethods } from "./tree";
import { triggerMethods } from "./trigger";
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
