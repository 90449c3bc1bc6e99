import type { BackgroundCommand } from "../protocol/background";
import type { SessionEvent } from "../protocol/events";
import type { SessionState } from "../protocol/session";

/** Whether a command that a message moved to the background is still running. If so, the user has something to stop. */
export function hasMovedCommand({ background }: SessionState): boolean {
  return background.some(({ isMoved }) => isMoved);
}

export function isStoppingCommands({ background }: SessionState): boolean {
  return background.some(({ isStopping }) => isStopping);
}

export function reduceBackground({ background, turn }: SessionState, event: SessionEvent): BackgroundCommand[] {
  const stopped = (command: BackgroundCommand): BackgroundCommand =>
    command.isMoved || (turn && command.foregroundTurnId === turn.turnId) ? { ...command, isStopping: true } : command;
  switch (event.type) {
    case "background.started": {
      const { type: _, seq: _seq, id: _id, parentId: _parent, version: _version, at: _at, ...command } = event;
      return [...background, turn?.cancelRequested ? stopped(command) : command];
    }
    case "background.prompted":
      return background.map((one) =>
        one.callId === event.callId ? { ...one, wantsPassword: event.wantsPassword } : one,
      );
    case "background.ended":
      return background.filter(({ callId }) => callId !== event.callId);
    case "turn.cancelRequested":
      return background.map(stopped);
    case "turn.ended":
      // A goal or an agent that has run out of time or budget is stopped as well.
      return event.error?.kind === "goalBudget" || event.error?.kind === "limit" ? background.map(stopped) : background;
    default:
      return background;
  }
}
