// Messages from one agent to another.

import type { Draft } from "../../../../shared/protocol/events";
import type { SessionState } from "../../../../shared/protocol/session";
import type { Message } from "../../../../shared/protocol/turn";
import { rootOf } from "../../../../shared/state/session";
import type { Services } from "../../../core/services";
import { postMessage } from "../../../core/sessions/post";
import { ToolError } from "../../../core/tools/tool";
import { nameOf, tasksUnder } from "./tasks";

/**
 * Keeps agents from answering each other forever. Each message adds to a score, which the user's next message resets.
 * The limit allows ten answers in a row with no work between them, or fifty with work.
 */
const CHATTER = { limit: 50, afterWork: 1, idle: 5 };

/** The message and the tool call's result are logged in one transaction, so the message is sent exactly once. */
export async function sendMessage(
  { log, hosts }: Services,
  senderId: string,
  callId: string,
  to: string,
  text: string,
): Promise<void> {
  await log.append(senderId, async (sender, store, batch) => {
    const finished = (status: "ok" | "error", output: string): Draft[] => [
      { type: "tool.finished", callId, status, output },
    ];
    if (!sender.turn?.calls.some(({ call }) => call.callId === callId)) return [];
    const parent = sender.lineage ? await batch.state(sender.lineage.parentId) : undefined;
    const childrenAndSiblings = (await tasksUnder(store, rootOf(sender))).filter(
      ({ sessionId, lineage }) => sessionId !== senderId && [senderId, parent?.sessionId].includes(lineage?.parentId),
    );
    const recipients = [...childrenAndSiblings.toReversed(), ...(parent ? [parent] : [])];
    const wanted = to.trim().replace(/^@/, "").toLowerCase();
    const receiver =
      wanted === "parent"
        ? parent
        : recipients.find((one) => [nameOf(one).toLowerCase(), one.sessionId].includes(wanted));
    if (!receiver)
      throw new ToolError(
        `There is no agent "${to}". You can write to: ${recipients.map(nameOf).join(", ") || "nobody"}.`,
      );

    const chatter = sender.chatter + (sender.turn.hasWorked ? CHATTER.afterWork : CHATTER.idle);
    if (chatter > CHATTER.limit) {
      const notice = `${nameOf(sender)} and ${nameOf(receiver)} kept answering each other, so their messages were stopped.`;
      await batch.append(rootOf(sender), () => [{ type: "notice.added", text: notice }]);
      return finished(
        "error",
        "Not sent: agents have been answering each other for too long. End your turn with what you have.",
      );
    }
    const leader = receiver.lineage && (await batch.state(receiver.lineage.parentId));
    const from = { id: senderId, name: nameOf(sender) };
    const delivery = deliveryTo(receiver, leader);
    const { state } = await batch.append(receiver.sessionId, () => [
      postMessage(hosts, { source: "agent", from, text, chatter, delivery }),
    ]);
    return finished(
      "ok",
      state.inboxHeld ? "Sent, but it has been stopped, and will not read this until it is resumed." : "Sent.",
    );
  });
}

/** A message is read at the receiver's next step, unless the settings of its team keep it for a later turn. */
export function deliveryTo({ team }: SessionState, leader: SessionState | null): Message["delivery"] {
  const isImmediate = leader ? leader.team?.continuous : team?.wakesLeader;
  return isImmediate === false ? "later" : "steer";
}
