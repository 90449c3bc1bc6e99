import type { ChangesPanel, CHAT_COMMANDS } from "../../messages";
import { host } from "../host";
import { attempt } from "../store";

/** Runs a command on this chat's own session, whichever chat is the current one by then. */
export function run(
  { sessionId }: Pick<ChangesPanel, "sessionId">,
  command: (typeof CHAT_COMMANDS)[number],
  more?: object,
): void {
  attempt(host.run(command, { sessionId, ...more }));
}
