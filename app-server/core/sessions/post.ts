import { randomUUID } from "node:crypto";
import type { Draft } from "../../../shared/protocol/events";
import type { Message } from "../../../shared/protocol/turn";
import type { Hosts } from "../../platform/store/hosts";

export function newMessage({ self }: Hosts, fields: Pick<Message, "text" | "attachments"> & Partial<Message>): Message {
  return {
    messageId: randomUUID(),
    turnId: randomUUID(),
    source: "user",
    delivery: "queue",
    acceptedBy: self,
    ...fields,
  };
}

/** A message that Tiller or an agent writes. It joins a running turn, or starts one. */
export function postMessage(hosts: Hosts, fields: Pick<Message, "source" | "text"> & Partial<Message>): Draft {
  return { type: "message.queued", message: newMessage(hosts, { attachments: [], delivery: "steer", ...fields }) };
}
