import type { Client } from "../shared/client/client";
import type { Answer } from "../shared/client/run-turn";
import type { Approval } from "../shared/protocol/approval";
import { messageOf } from "../shared/protocol/errors";
import { inputOf } from "../shared/state/wording";
import { textHead } from "../shared/util/truncate";

export interface ApprovalRequest extends Approval {
  sessionId: string;
  /** The tool's name, as rules and the model know it. */
  publicName: string;
  input: Record<string, unknown>;
}

export interface Decision {
  behavior: "allow" | "deny";
  /** With `deny`, the model is told this reason. */
  reason?: string;
  /** One for each of the request's `questions`. */
  answers?: string[];
}

export type Approver = (request: ApprovalRequest) => Decision | undefined | Promise<Decision | undefined>;

const MAX_NOTE_CHARACTERS = 20_000;

export async function requestOf(client: Client, sessionId: string, approval: Approval): Promise<ApprovalRequest> {
  const { turn } = (await client.request("session/get", { sessionId: approval.asker?.sessionId ?? sessionId })).state;
  const open = turn?.calls.find(({ call }) => call.callId === approval.callId);
  return { ...approval, sessionId, publicName: approval.toolName, input: open ? inputOf(open.call) : {} };
}

/** Only an explicit "allow" allows the call. If the approver throws, the call is denied. */
export async function askApprover(approver: Approver, request: ApprovalRequest): Promise<Answer | undefined> {
  try {
    const decision = await approver(request);
    return decision && answerOf(decision);
  } catch (error) {
    return answerOf({ behavior: "deny", reason: `The approver failed: ${messageOf(error)}` });
  }
}

export function answerOf({ behavior, reason, answers }: Decision): Answer {
  return behavior === "allow"
    ? { decision: "allow", answers }
    : { decision: "deny", note: reason && textHead(reason, MAX_NOTE_CHARACTERS) };
}
