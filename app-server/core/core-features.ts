// The core's own methods, which are registered as any feature's are.

import type { approvalMethods } from "../../shared/protocol/approval";
import type { commandMethods } from "../../shared/protocol/command";
import type { contextMethods } from "../../shared/protocol/context";
import type { proposalMethods } from "../../shared/protocol/proposal";
import type { sessionMethods } from "../../shared/protocol/session-methods";
import type { turnMethods } from "../../shared/protocol/turn";
import type { Feature } from "./feature";
import type { FeatureHost } from "./feature-host";
import type { Services } from "./services";
import type { CreateWorktree } from "./sessions/create";
import type { ReadAttachments } from "./sessions/inbox";
import { sessionHandlers } from "./sessions/session-methods";

/** `archiveStale` is called whenever a session is created or the sessions are listed. */
export function sessions(
  services: Services,
  createWorktree: CreateWorktree,
  archiveStale: () => Promise<void>,
): Feature<keyof typeof sessionMethods> {
  return {
    name: "sessions",
    methods: {
      routes: ["session/*", "blob/*"],
      table: async () => (await import("../../shared/protocol/session-methods")).sessionMethods,
      handlers: () => sessionHandlers(services, createWorktree, archiveStale),
    },
  };
}

/** Compaction is among these methods because `session/compact` sends `/compact` through the inbox. */
export function inbox(
  services: Services,
  host: FeatureHost,
  readAttachments: ReadAttachments,
): Feature<keyof typeof turnMethods | keyof typeof contextMethods> {
  return {
    name: "inbox",
    methods: {
      routes: ["turn/*", "message/*", "session/compact", "session/compactions"],
      table: async () => ({
        ...(await import("../../shared/protocol/turn")).turnMethods,
        ...(await import("../../shared/protocol/context")).contextMethods,
      }),
      async handlers() {
        const handlers = (await import("./sessions/inbox")).inboxHandlers(services, host, readAttachments);
        const { contextHandlers } = await import("./context/compact-methods");
        return { ...handlers, ...contextHandlers(services, handlers["turn/start"]) };
      },
    },
  };
}

export function commands(services: Services, host: FeatureHost): Feature<keyof typeof commandMethods> {
  return {
    name: "commands",
    methods: {
      routes: ["command/*", "background/*"],
      table: async () => (await import("../../shared/protocol/command")).commandMethods,
      handlers: async () => (await import("./agent/command-methods")).commandHandlers(services, host),
    },
  };
}

export function approvals(services: Services): Feature<keyof typeof approvalMethods> {
  return {
    name: "approvals",
    methods: {
      routes: ["approval/*", "folder/*"],
      table: async () => (await import("../../shared/protocol/approval")).approvalMethods,
      handlers: async () => (await import("./approvals/approval-methods")).approvalHandlers(services),
    },
  };
}

export function proposals(services: Services): Feature<keyof typeof proposalMethods> {
  return {
    name: "proposals",
    methods: {
      routes: ["proposal/*"],
      table: async () => (await import("../../shared/protocol/proposal")).proposalMethods,
      handlers: async () => (await import("./proposals/methods")).proposalHandlers(services),
    },
  };
}
