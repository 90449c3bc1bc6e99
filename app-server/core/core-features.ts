// The core's own methods, which are registered as any feature's are.

import type { approvalMethods } from "../../shared/protocol/approval";
import type { commandMethods } from "../../shared/protocol/command";
import type { contextMethods } from "../../shared/protocol/context";
import type { proposalMethods } from "../../shared/protocol/proposal";
import type { sessionMethods } from "../../shared/protocol/session-methods";
import type { terminalMethods } from "../../shared/protocol/terminal";
import type { turnMethods } from "../../shared/protocol/turn-methods";
import type { Feature } from "./feature";
import type { FeatureHost } from "./feature-host";
import type { Handlers } from "./server";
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

type TurnHandlers = Pick<Handlers, keyof typeof turnMethods>;

interface Inbox extends Feature<keyof typeof turnMethods> {
  startTurn: Handlers["turn/start"];
}

export function inbox(services: Services, host: FeatureHost, readAttachments: ReadAttachments): Inbox {
  let loading: Promise<TurnHandlers> | undefined;
  const handlers = (): Promise<TurnHandlers> =>
    (loading ??= import("./sessions/inbox").then(({ inboxHandlers }) =>
      inboxHandlers(services, host, readAttachments),
    ));
  return {
    name: "inbox",
    methods: {
      routes: ["turn/*", "message/*"],
      table: async () => (await import("../../shared/protocol/turn-methods")).turnMethods,
      handlers,
    },
    startTurn: async (params, peer) => (await handlers())["turn/start"](params, peer),
  };
}

export function compaction(services: Services, { startTurn }: Inbox): Feature<keyof typeof contextMethods> {
  return {
    name: "compaction",
    methods: {
      routes: ["session/compact", "session/compactions"],
      table: async () => (await import("../../shared/protocol/context")).contextMethods,
      handlers: async () => (await import("./context/compact-methods")).contextHandlers(services, startTurn),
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

export function terminals(services: Services): Feature<keyof typeof terminalMethods> {
  return {
    name: "terminals",
    methods: {
      routes: ["terminal/*"],
      table: async () => (await import("../../shared/protocol/terminal")).terminalMethods,
      handlers: async () => (await import("./agent/terminal-methods")).terminalHandlers(services),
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
