import type { treeMethods } from "../../../../shared/features/tree/protocol";
import type { Handlers } from "../../../core/server";
import type { Services } from "../../../core/services";
import type { CreateWorktree } from "../../../core/sessions/create";
import { branchesOf, summariseBranches } from "./branches";
import { copySession, stableMessages } from "./fork";

export function handlers(services: Services, createWorktree: CreateWorktree): Pick<Handlers, keyof typeof treeMethods> {
  return {
    "session/messages": async ({ sessionId }) => ({ items: await stableMessages(services, sessionId) }),
    "session/fork": (params) => copySession(services, createWorktree, "fork", params),
    "session/clone": (params) => copySession(services, createWorktree, "clone", params),
    "session/tree": async ({ sessionId }) => ({ branches: await branchesOf(services, sessionId) }),
    "session/summarise": async ({ sessionId }) => ({ branches: await summariseBranches(services, sessionId) }),
  };
}
