import { randomUUID } from "node:crypto";
import { TillerError } from "../../../shared/protocol/errors";
import type { Params, Result } from "../../../shared/protocol/methods";
import type { SessionState } from "../../../shared/protocol/session";
import type { Attachment, Message, turnMethods } from "../../../shared/protocol/turn";
import { hasWork } from "../../../shared/state/status";
import type { Handlers } from "../server";
import type { Services } from "../services";
import { nextMessage, startTurn } from "./bookkeeping";

/** Turns what the user typed and attached into what the model gets. */
export type Compose = (
  state: SessionState,
  text: string,
  attachments: Attachment[],
) => Promise<Pick<Message, "attachments" | "expansion" | "command">>;

export function inboxHandlers(
  { log, hosts }: Pick<Services, "log" | "hosts">,
  compose: Compose,
): Pick<Handlers, keyof typeof turnMethods> {
  async function say(params: Params<"turn/start">, delivery: Message["delivery"]): Promise<Result<"turn/start">> {
    const { sessionId, text, attachments: attached = [], messageId = randomUUID() } = params;
    const isPlain = !attached.length && !text.trimStart().startsWith("/");
    const composed = isPlain ? { attachments: [] } : await compose(await log.state(sessionId), text, attached);
    let turnId: string = randomUUID();
    await log.append(sessionId, async ({ turn }, store) => {
      const earlier = await store.turnOfMessage(sessionId, messageId);
      const joined = delivery === "steer" && !turn?.cancelRequested ? turn?.turnId : undefined;
      const message = {
        messageId,
        turnId,
        source: "user" as const,
        delivery,
        text,
        ...composed,
        acceptedBy: hosts.self,
      };
      turnId = earlier ?? joined ?? turnId;
      return earlier ? [] : [{ type: "message.queued", message }];
    });
    return { turnId, messageId };
  }

  return {
    "turn/start": (params) => say(params, "queue"),
    "turn/steer": (params) => say(params, "steer"),

    async "turn/cancel"({ sessionId, text: reason }) {
      let turnId: string | null = null;
      await log.append(sessionId, (state) => {
        turnId = (state.turn ?? (hasWork(state) ? nextMessage(state) : undefined))?.turnId ?? null;
        if (turnId === null) return [];
        return [...(state.turn ? [] : startTurn(state)), { type: "turn.cancelRequested", turnId, reason }];
      });
      return { turnId };
    },

    async "message/withdraw"({ sessionId, messageId }) {
      await log.append(sessionId, ({ inbox }) => {
        if (inbox.some((message) => message.messageId === messageId)) return [{ type: "message.withdrawn", messageId }];
        throw new TillerError("notFound", "That message is not waiting: the model may have it already.");
      });
      return {};
    },
  };
}
