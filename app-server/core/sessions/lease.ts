import { randomUUID } from "node:crypto";
import type { Draft, SessionEvent } from "../../../shared/protocol/events";
import type { SessionState } from "../../../shared/protocol/session";
import { hasWork } from "../../../shared/state/status";
import { startOf } from "../../../shared/state/wording";
import { isDaemon, type Hosts } from "../../platform/store/hosts";
import type { Lease } from "../../platform/store/session-index";
import type { StoredSession } from "../../platform/store/store";
import { postMessage } from "./post";
import { endTurn, nextMessage } from "./turn-transitions";

/** Holds a session of a cluster until a node claims it. */
export const QUEUED = "daemon-queue";
export const ENDED_WITH_SERVER = "Ended with the server";

/** Thrown to a writer whose lease has moved to another holder. The writer stops, and writes nothing. */
export class LeaseLost extends Error {}

/**
 * Who holds a session after an append. The lease moves in the append's own transaction, so a session has a
 * holder exactly while it has work: a parked turn holds nothing, and no wake-up can be lost.
 */
export function nextLease(state: SessionState, lease: Lease, hosts: Hosts): Lease {
  if (hosts.queue && hasWork(state)) return lease.queueEntryId ? lease : queuedAfter(lease);
  const holder = nextHolder(state, lease.holder, hosts);
  return holder === lease.holder ? lease : { holder, epoch: lease.epoch + 1 };
}

export function queuedAfter({ epoch }: Lease): Lease {
  return { holder: QUEUED, epoch: epoch + 1, queueEntryId: randomUUID() };
}

function nextHolder(state: SessionState, holder: string | null, hosts: Hosts): string | null {
  if (!hasWork(state)) return null;
  // A turn starts in the process that was asked for it, which has the asker's keys and variables.
  const asked = state.turn ? undefined : nextMessage(state)?.acceptedBy;
  if (asked && hosts.isAlive(asked)) return asked;
  if (holder === null) return hosts.self;
  if (hosts.isAlive(holder)) return holder;
  const isAsked = state.turn?.cancelRequested || state.inbox.some(({ acceptedBy }) => acceptedBy === hosts.self);
  return isDaemon(hosts.self) || isAsked ? hosts.self : holder;
}

/** Ends the turn of a one-shot process that died. Nobody is left waiting for it, so it is not resumed. */
export function endOrphanedTurn({ state, lease: { holder } }: StoredSession, hosts: Hosts): Draft[] {
  if (holder === null || isDaemon(holder) || hosts.isAlive(holder)) return [];
  return endTurn(state, state.turn?.cancelRequested ? "cancelled" : "interrupted");
}

/** A command does not outlive the process that started it. */
export function endOrphanedCommands({ background }: SessionState, hosts: Hosts): Draft[] {
  const orphans = background.filter(({ host }) => !hosts.isAlive(host));
  const outcome = ENDED_WITH_SERVER;
  return orphans.flatMap(({ callId, command }) => [
    postMessage(hosts, {
      source: "task",
      from: { id: callId, name: startOf(command) },
      outcome,
      delivery: "later",
      text: "It was cut short.",
    }),
    { type: "background.ended", callId, outcome },
  ]);
}

/**
 * The lease for a session whose index row was lost. It goes to the process that accepted the last message, at an epoch
 * above any earlier holder's.
 */
export function lostLease(state: SessionState, events: SessionEvent[]): Lease {
  const asked = events.findLast((event) => event.type === "message.queued")?.message.acceptedBy ?? "lost";
  return { holder: hasWork(state) ? asked : null, epoch: 1_000_000 + state.seq };
}
