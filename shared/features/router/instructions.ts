import type { Message } from "../../protocol/turn";
import { ROUTER_ID } from "./ids";

/** Whether a message comes from the user, or from the Router, which acts only on the user's messages. */
export function isInstruction({ source, from }: Message): boolean {
  return source === "user" || (source === "agent" && from?.id === ROUTER_ID);
}
