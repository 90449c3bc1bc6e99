import type { Message } from "../../protocol/turn";
import { ROUTER_ID } from "./ids";

/** The user's own word, or the Router's, which acts only when the user has spoken to it. */
export function isInstruction({ source, from }: Message): boolean {
  return source === "user" || (source === "agent" && from?.id === ROUTER_ID);
}
