import type { OpenCall, Turn } from "../protocol/session";

/** Returns the open calls that the turn must make itself, which are those that no task is answering. */
export function ownCalls({ calls }: Turn): OpenCall[] {
  return calls.filter(({ taskId }) => !taskId);
}

/**
 * Whether the turn can do nothing until a task ends. Consecutive calls that start agents run in parallel, but any other
 * call waits for the calls before it.
 */
export function waitsForTasks(turn: Turn): boolean {
  const waiting = turn.calls.find(({ taskId }) => taskId);
  const own = ownCalls(turn);
  return Boolean(waiting) && !own.some(({ started }) => started) && own[0]?.call.name !== waiting?.call.name;
}
