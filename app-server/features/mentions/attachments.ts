import { messageOf } from "../../../shared/protocol/errors";
import type { SessionState } from "../../../shared/protocol/session";
import type { Attachment, Message } from "../../../shared/protocol/turn";
import { describeRange } from "../../../shared/state/wording";
import { policyContextOf } from "../../core/approvals/context";
import { decide } from "../../core/approvals/policy";
import type { Services } from "../../core/services";
import { pageOf } from "../../core/tools/page";
import { displayPath } from "../../platform/environment/paths";

/** Attaching a file is the user's own act, so it needs no approval. A deny rule still holds. */
export async function readAttachments(
  services: Services,
  state: SessionState,
  attachments: Attachment[],
): Promise<Message["attachments"]> {
  const environment = services.environments[state.environment];
  const policy = await policyContextOf(services, state);

  async function read({ path: given, selection }: Attachment): Promise<Message["attachments"][number]> {
    const own = await environment.resolve({ from: state.cwd, path: given });
    const path = displayPath(state.cwd, own.path);
    // The agent edits the worktree's copy, so that is the one to show, where there is one.
    const twin = await environment.resolve({ from: state.workDir, path });
    const source = twin.kind === "missing" ? own.path : twin.path;
    const verdict = decide("Read", { kind: "read", path: source }, policy);
    if (verdict.behavior === "deny") return { path, text: `(Not attached. ${verdict.reason})` };
    if (selection) return { path, lines: describeRange(selection), text: selection.text };
    try {
      const file = await environment.readFile({ path: source });
      return { path, text: file ? pageOf(path, file.bytes) : "(Not attached: there is no such file.)" };
    } catch (error) {
      // The message still goes: a file that cannot be read must not cost the user their prompt.
      return { path, text: `(Not attached: ${messageOf(error)})` };
    }
  }
  return Promise.all(attachments.map(read));
}
