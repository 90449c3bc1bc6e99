import { messageOf } from "../../../../shared/protocol/errors";
import type { SessionState } from "../../../../shared/protocol/session";
import type { Message } from "../../../../shared/protocol/turn";
import type { Attachment } from "../../../../shared/protocol/turn-methods";
import { describeRange } from "../../../../shared/state/wording";
import { locate } from "../../../core/approvals/access";
import { layersOf, policyContextOf } from "../../../core/approvals/context";
import { decide } from "../../../core/approvals/policy";
import type { Services } from "../../../core/services";
import { storeImage } from "../../../core/tools/images";
import { maskerFor } from "../../../core/tools/masks";
import { readForModel } from "../../../core/tools/read";
import { spill } from "../../../core/tools/spill";
import { displayPath } from "../../../platform/environment/paths";

type Attached = Message["attachments"][number];

/** Attaching a file is the user's own act, so it needs no approval. A deny rule still holds. */
export async function readAttachments(
  services: Services,
  state: SessionState,
  attachments: Attachment[],
): Promise<Attached[]> {
  const { blobs } = services.store;
  const { environment } = services;
  const masker = services.secrets.masker(state.revealed);

  async function read({ path: given, selection, text, image }: Attachment): Promise<Attached> {
    if (image !== undefined) return { path: given, ...(await storeImage(blobs, given, Buffer.from(image, "base64"))) };
    if (text !== undefined) return { path: given, text: await spill(blobs, masker.mask(text)) };

    const own = await locate(environment, state.cwd, given);
    const path = displayPath(state.cwd, own.path);
    // The agent edits the worktree's copy, so that is the one to show, where there is one.
    const inWorktree = await environment.resolve({ from: state.workDir, path });
    const source = inWorktree.kind === "missing" ? own.path : inWorktree.path;
    const layers = await layersOf(services, state);
    const verdict = decide(
      "Read",
      { kind: "read", path: source, alias: own.alias },
      await policyContextOf(services, state, layers),
    );
    if (verdict.behavior === "deny") throw new Error(verdict.reason);
    const workspace = { services, state, environment, layers };
    if (selection) {
      const selected = maskerFor(workspace, own.path, selection.text).mask(selection.text);
      return { path, lines: describeRange(selection), text: await spill(blobs, selected) };
    }
    const { output, images, file } = await readForModel(workspace, source);
    return { path, text: output, image: images?.[0], file };
  }

  // The message still goes: a file that cannot be read must not cost the user their prompt.
  const refused = (path: string, error: unknown): Attached => ({
    path,
    text: `(Not attached: ${messageOf(error)})`,
    isRefused: true,
  });
  return Promise.all(
    attachments.map((attachment) => read(attachment).catch((error: unknown) => refused(attachment.path, error))),
  );
}
