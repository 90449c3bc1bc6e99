// What each feature adds to the protocol.

import { boardMethods, boardNotifications } from "./board/protocol";
import { buddyMethods } from "./buddy/protocol";
import { centerMethods } from "./center/protocol";
import { catalogueMethods } from "./catalogue/protocol";
import { checkpointEvents, checkpointMethods } from "./checkpoints/protocol";
import { checkEvents, checkMethods, checkStateFields } from "./checks/protocol";
import { clientToolMethods } from "./client-tools/protocol";
import { collisionEvents, collisionStateFields } from "./collisions/protocol";
import { delegationEvents, delegationMethods, delegationStateFields } from "./delegation/protocol";
import { dreamMethods } from "./dream/protocol";
import { editorMethods } from "./editor/protocol";
import { evalMethods, evalNotifications } from "./eval/protocol";
import { findMethods } from "./find/protocol";
import { findingEvents, findingMethods, findingStateFields } from "./findings/protocol";
import { goalEvents, goalMethods, goalStateFields } from "./goals/protocol";
import { graphEvents, graphMethods } from "./graphs/protocol";
import { initiativeEvents, initiativeMethods, initiativeNotifications } from "./initiative/protocol";
import { inlineEditMethods } from "./inline-edit/protocol";
import { landingEvents, landingMethods, landingStateFields } from "./landing/protocol";
import { machineMethods } from "./machines/protocol";
import { mcpMethods, mcpNotifications } from "./mcp/protocol";
import { memoryEvents, memoryMethods } from "./memory/protocol";
import { mentionMethods } from "./mentions/protocol";
import { jobEvents, jobMethods } from "./remote-jobs/protocol";
import { revealEvents, revealMethods } from "./reveal/protocol";
import { reviewEvents, reviewMethods, reviewStateFields } from "./review/protocol";
import { routerEvents, routerMethods, routerStateFields } from "./router/protocol";
import { ruleMethods } from "./rules/protocol";
import { setupMethods } from "./setup/protocol";
import { speculationEvents, speculationStateFields } from "./speculation/protocol";
import { spendEvents, spendMethods, spendStateFields } from "./spend/protocol";
import { treeEvents, treeMethods } from "./tree/protocol";
import { triggerEvents, triggerMethods, triggerNotifications, triggerStateFields } from "./triggers/protocol";
import { watchdogEvents, watchdogMethods, watchdogStateFields } from "./watchdog/protocol";
import { worktreeEvents, worktreeMethods } from "./worktrees/protocol";

export const featureMethods = {
  ...reviewMethods,
  ...findingMethods,
  ...inlineEditMethods,
  ...worktreeMethods,
  ...checkMethods,
  ...landingMethods,
  ...checkpointMethods,
  ...jobMethods,
  ...revealMethods,
  ...centerMethods,
  ...treeMethods,
  ...goalMethods,
  ...setupMethods,
  ...catalogueMethods,
  ...memoryMethods,
  ...ruleMethods,
  ...dreamMethods,
  ...buddyMethods,
  ...mentionMethods,
  ...findMethods,
  ...mcpMethods,
  ...editorMethods,
  ...clientToolMethods,
  ...delegationMethods,
  ...graphMethods,
  ...routerMethods,
  ...boardMethods,
  ...watchdogMethods,
  ...triggerMethods,
  ...initiativeMethods,
  ...evalMethods,
  ...spendMethods,
  ...machineMethods,
};

export const featureEvents = {
  ...reviewEvents,
  ...findingEvents,
  ...worktreeEvents,
  ...checkEvents,
  ...landingEvents,
  ...checkpointEvents,
  ...jobEvents,
  ...revealEvents,
  ...treeEvents,
  ...goalEvents,
  ...memoryEvents,
  ...delegationEvents,
  ...graphEvents,
  ...routerEvents,
  ...collisionEvents,
  ...watchdogEvents,
  ...triggerEvents,
  ...speculationEvents,
  ...initiativeEvents,
  ...spendEvents,
};

/** The fields that features add to `SessionState`. Their folds, listed in `folds.ts`, keep them up to date. */
export const featureStateFields = {
  ...reviewStateFields,
  ...findingStateFields,
  ...checkStateFields,
  ...landingStateFields,
  ...goalStateFields,
  ...delegationStateFields,
  ...routerStateFields,
  ...collisionStateFields,
  ...watchdogStateFields,
  ...triggerStateFields,
  ...speculationStateFields,
  ...spendStateFields,
};

export const featureNotifications = {
  ...boardNotifications,
  ...mcpNotifications,
  ...triggerNotifications,
  ...initiativeNotifications,
  ...evalNotifications,
};
