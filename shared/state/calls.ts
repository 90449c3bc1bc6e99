import type { OpenCall, Turn } from "../protocol/session";

/** The calls that are left for the turn itself to make. */
export function ownCalls({ calls }: Turn): OpenCall[] {
  return calls.filter(({ taskId }) => !taskId);
}

/** Agents that are called one after another work side by side. Any other call waits for those before it. */
export function waitsForTasks(turn: Turn): boolean {
  const [waiting, own] = [turn.calls.find(({ taskId }) => taskId), ownCalls(turn)];
  return Boolean(waiting) && !own.some(({ started }) => started) && own[0]?.call.name !== waiting?.call.name;
}
