import type { Draft } from "../../../../shared/protocol/events";
import type { SessionState } from "../../../../shared/protocol/session";
import type { Message } from "../../../../shared/protocol/turn";
import { rootOf } from "../../../../shared/state/session";
import type { Services } from "../../../core/services";
import { postMessage } from "../../../core/sessions/post";
import { ToolError } from "../../../core/tools/tool";
import { nameOf, tasksUnder } from "./tasks";

/** Since the user last spoke: ten answers in a row with no work between them, or fifty with. */
const CHATTER = { most: 50, afterWork: 1, idle: 5 };

/** The message and the call's result are logged together, so it is sent once. */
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
    const near = (await tasksUnder(store, rootOf(sender))).filter(
      ({ sessionId, lineage }) => sessionId !== senderId && [senderId, parent?.sessionId].includes(lineage?.parentId),
    );
    const known = [...near.toReversed(), ...(parent ? [parent] : [])];
    const wanted = to.trim().replace(/^@/, "").toLowerCase();
    const receiver =
      wanted === "parent" ? parent : known.find((one) => [nameOf(one).toLowerCase(), one.sessionId].includes(wanted));
    if (!receiver)
      throw new ToolError(`There is no agent "${to}". You can write to: ${known.map(nameOf).join(", ") || "nobody"}.`);

    const chatter = sender.chatter + (sender.turn.hasWorked ? CHATTER.afterWork : CHATTER.idle);
    if (chatter > CHATTER.most) {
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

export function deliveryTo({ team }: SessionState, leader: SessionState | null): Message["delivery"] {
  return (leader ? leader.team?.continuous : team?.wakesLeader) === false ? "later" : "steer";
}
