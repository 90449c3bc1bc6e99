// The calls of one reply ask together, and each has an approval of its own. They still run in order.

import type { Approval } from "../protocol/approval";
import type { SessionEvent } from "../protocol/events";
import type { OpenCall, SessionState } from "../protocol/session";
import { ownCalls } from "./calls";

const ASKED_TOGETHER: Approval["access"][] = ["read", "write", "execute", "fetch", "call"];

/** Whether such an approval can share a card. A question, a plan and a host cannot. */
export function isAskedTogether({ access }: Pick<Approval, "access">): boolean {
  return ASKED_TOGETHER.includes(access);
}

/** The open approvals of the reply that `approval` belongs to, in the order of their calls. */
export function askedWith(approval: Approval, approvals: Approval[]): Approval[] {
  if (!isAskedTogether(approval)) return [approval];
  return approvals.filter((other) => isAskedTogether(other) && other.asker?.sessionId === approval.asker?.sessionId);
}

/**
 * The approval that the turn's next call waits for. One for a later call does not park the turn yet, and neither does one
 * for a host, because its command is still running.
 */
export function blockingApproval({ approvals, turn }: SessionState): Approval | undefined {
  const next = turn && ownCalls(turn)[0];
  if (!next || next.started) return undefined;
  return approvals.find(({ asker, callId }) => !asker && callId === next.call.callId);
}

/** The approvals for a client that asks about one call at a time, and only once the calls before it are done. */
export function dueApprovals(state: SessionState): Approval[] {
  const { approvals } = state;
  return approvals.filter((approval) => {
    if (!isAskedTogether(approval)) return true;
    return approval === (approval.asker ? askedWith(approval, approvals)[0] : blockingApproval(state));
  });
}

/** It has a line for each file. */
export function filesBinding(paths: string[], versions: Record<string, string | undefined> = {}): string {
  return paths.map((path) => `${path}@${versions[path] ?? ""}`).join("\n");
}

/**
 * An edit's approval is bound to the file's version. When an approved edit has written the file, the approvals that were
 * bound to the same version move on to the new one. Anyone else's change leaves them behind, so they ask again.
 */
export function afterOwnEdit(
  { approvals, turn }: SessionState,
  { callId, diff, file, otherFiles = [] }: SessionEvent<"tool.finished">,
): { approvals: Approval[]; calls: OpenCall[] } {
  const calls = turn?.calls ?? [];
  const before = calls.find(({ call }) => call.callId === callId)?.answer?.binding;
  if (!before || !diff || !file) return { approvals, calls };
  const written = new Map(
    [file, ...otherFiles].map((known) => [known.path, known.writtenVersion ?? known.version] as const),
  );
  const shown = before.split("\n");
  function movedLine(line: string): string {
    const path = line.slice(0, line.lastIndexOf("@"));
    const version = shown.includes(line) && written.get(path);
    return version ? filesBinding([path], { [path]: version }) : line;
  }
  const moved = <Bound extends { binding: string }>(bound: Bound): Bound => ({
    ...bound,
    binding: bound.binding.split("\n").map(movedLine).join("\n"),
  });
  return {
    approvals: approvals.map((approval) => (approval.asker ? approval : moved(approval))),
    calls: calls.map((open) => ({ ...open, answer: open.answer && moved(open.answer) })),
  };
}
